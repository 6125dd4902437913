"""The checks and the power of fits that have moderators or unordered variables."""

import numpy as np
import pandas as pd
import pytest
from figures import faults

import bgms
from bgms.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

SILENT = {"display_progress": False}
QUICK = {"iter": 150, "warmup": 150, "chains": 2, "seed": 1, **SILENT}
TYPES = {"faith": "unordered", "region": "unordered"}


def by_age(correlation, rows=900):
    """x and y have a `correlation` that is a function of age, in its sds."""
    rng = np.random.default_rng(1)
    age, (x, noise, z) = rng.uniform(-(3**0.5), 3**0.5, rows), rng.normal(size=(3, rows))
    y = correlation(age) * x + np.sqrt(1 - correlation(age) ** 2) * noise
    arm = rng.choice(["drug", "placebo"], rows)
    return pd.DataFrame({"x": x, "y": y, "item": np.digitize(z, [-1, 1]), "age": age, "arm": arm})


@pytest.fixture(scope="module")
def table():
    return by_age(lambda age: 0.3 + 0.2 * age)


@pytest.fixture(scope="module")
def moderated(table):
    return bgms.bgm(table, moderators=["age", "arm"], **QUICK)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(2)
    faith = rng.choice(4, 700, p=[0.4, 0.3, 0.2, 0.1])
    region = np.where(rng.random(700) < 0.3, faith % 3, rng.integers(3, size=700))
    score = np.take([0, 0.6, -0.4, 1], faith) + rng.normal(size=700)
    flag = (rng.logistic(size=700) < score).astype(int)
    return pd.DataFrame({"faith": faith, "region": region, "score": score, "flag": flag})


@pytest.fixture(scope="module")
def unordered(survey):
    return bgms.bgm(survey, variable_type=TYPES, **QUICK)


def test_replicates_follow_each_rows_own_moderators(moderated, table):
    check = moderated.posterior_predictive_check(100, **SILENT)
    assert check.passed
    found = check.tables["by_moderator"].xs(("x", "y"), level=["a", "b"]).droplevel("moderator")
    for part, rows in {
        "lowest third": table.nsmallest(300, "age"),
        "highest third": table.nlargest(300, "age"),
        "drug": table[table["arm"] == "drug"],
    }.items():
        in_part, overall = (x[["x", "y"]].corr("spearman").iloc[0, 1] for x in (rows, table))
        assert found["observed"][part] == pytest.approx(in_part - overall)
    assert found["upper"]["lowest third"] < 0 < found["lower"]["highest third"]
    assert faults(check.plot().figure) == []


def test_a_weight_that_rises_and_falls_fails_the_check():
    table = by_age(lambda age: 0.7 - 0.35 * age**2).drop(columns="arm")
    check = bgms.bgm(table, moderators="age", **QUICK).posterior_predictive_check(200, **SILENT)
    assert check.failed == ["by_moderator"]
    assert "x – y" in repr(check)


def test_unordered_pairs_are_checked_by_their_tables(unordered, survey):
    check = unordered.posterior_predictive_check(100, **SILENT)
    assert check.passed
    assert list(check.tables) == ["proportions", "quantiles", "correlations", "associations"]
    assert check.tables["correlations"].index.tolist() == [("score", "flag")]
    found = check.tables["associations"]["observed"]
    cells = pd.crosstab(survey["faith"], survey["region"], normalize=True).to_numpy()
    expected = np.outer(cells.sum(axis=1), cells.sum(axis=0))
    assert found["faith", "region"] ** 2 == pytest.approx(
        ((cells - expected) ** 2 / expected).sum()
    )
    ranks = survey["score"].rank()
    between = ranks.groupby(survey["faith"]).transform("mean")
    assert found["faith", "score"] ** 2 == pytest.approx(between.var() / ranks.var())


def test_an_edge_that_is_left_out_fails_the_check(survey):
    fit = bgms.bgm(survey, variable_type=TYPES, forbidden_edges=[("faith", "region")], **QUICK)
    assert fit.posterior_predictive_check(200, **SILENT).failed == ["associations"]


def test_calibration_tells_rows_of_the_model_from_others(moderated, table, unordered, survey):
    # The noise of a band from few curves can itself put a fifth of a sound curve outside.
    options = {"nrep": 400, "ndraws": 200}
    for fit, name, spoiled in (
        (moderated, "y", table.assign(age=table["age"].to_numpy()[::-1], y=2 * table["y"])),
        (unordered, "faith", survey.assign(faith=3 - survey["faith"])),
    ):
        sound, wrong = (fit.calibration_check(x, **options).summary for x in (None, spoiled))
        assert sound["share_outside_band"].max() < 0.2 < wrong["share_outside_band"][name]


@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
def test_both_checks_take_every_option_at_once(survey):
    rng = np.random.default_rng(3)
    data = survey.mask(rng.random(survey.shape) < 0.03).assign(age=rng.normal(size=700))
    data.loc[5, "faith"] = 9
    design = {"weights": rng.uniform(1, 3, 700), "cluster": np.arange(700) // 2}
    options = {"variable_type": TYPES, "na_action": "impute", **design, **QUICK}
    fit = bgms.bgm(data, moderators="age", **options)
    groups = bgms.bgm_compare(data.assign(age=data["age"] > 0), group="age", **options)
    for checked in (fit, groups.group(True)):
        assert checked.posterior_predictive_check(100, **SILENT).passed
        curves = checked.calibration_check(nrep=20, ndraws=20).curves
        assert curves.notna().all(axis=None)


def test_larger_studies_find_more_changes_and_more_unordered_edges(moderated, unordered):
    options = {"replicates": 6, "iter": 150, **SILENT}
    for judged, sizes in ((moderated.moderation("age"), [40, 1000]), (unordered, [25, 700])):
        small, large = (row for _, row in judged.power(sizes, **options).iterrows())
        assert small["found_large"] < 0.5 < large["found_large"]
        assert large["false_present"] < 0.5


def test_a_size_too_small_for_the_cells_of_a_product_is_named(table):
    table = table.assign(age=table["age"] > 0)
    fit = bgms.bgm(table, moderators=[("arm", "age")], **QUICK | {"iter": 20})
    with pytest.raises(ValueError, match="has 12, but a study so small could not be fitted"):
        fit.power(12, replicates=2, **SILENT)


def test_the_command_plans_for_the_changes_with_a_moderator(moderated, tmp_path):
    moderated.save(tmp_path / "fit.nc")
    options = ["--rows", "300", "--replicates", "2", "--iter", "100", "--moderator", "age"]
    assert main(["power", str(tmp_path / "fit.nc"), "--out", str(tmp_path / "out"), *options]) == 0
    wanted = moderated.moderation("age").power(300, replicates=2, iter=100, **SILENT)
    found = pd.read_csv(tmp_path / "out/power.csv")
    assert found["undecided"][0] == pytest.approx(wanted["undecided"][300])
