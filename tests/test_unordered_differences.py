"""Unordered variables whose edges differ between groups, or change with a moderator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from figures import faults

import bgms
from bgms.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

OPTIONS = {"variable_type": {"faith": "unordered"}, "seed": 1, "display_progress": False}
OPTIONS |= {"iter": 200, "warmup": 150, "chains": 2}
# The shift in the score at each faith. Both arms have an edge of one size, led by other levels.
SHIFTS = pd.DataFrame({"drug": [0, 0.5, -0.5], "placebo": [0.5, -0.5, 0]}, ["a", "b", "c"])
CHANGE = SHIFTS["drug"] - SHIFTS["placebo"]
# So many standard errors are passed by chance once in 150,000.
ERRORS = 4.5


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(1)
    faith, arm = rng.integers(3, size=1200), np.arange(1200) % 2
    return pd.DataFrame(
        {
            "faith": SHIFTS.index[faith],
            "score": SHIFTS.to_numpy()[faith, arm] + rng.normal(size=1200),
            "attend": rng.binomial(2, np.take([0.3, 0.5, 0.7], faith)),
            "arm": SHIFTS.columns[arm],
        }
    )


@pytest.fixture(scope="module")
def compared(trial):
    return bgms.bgm_compare(trial, group="arm", **OPTIONS)


@pytest.fixture(scope="module")
def moderated(trial):
    return bgms.bgm(trial, moderators="arm", **OPTIONS)


def assert_near(table, wanted, error="sd"):
    assert (abs(table["mean"] - wanted) <= ERRORS * table[error]).all(), table.assign(x=wanted)


def test_groups_and_a_moderator_both_find_the_table_that_differs(compared, moderated):
    for changes in (compared, moderated.moderation("arm")):
        edges = changes.edges()
        assert (edges["verdict"] == "present").tolist() == [True, False, False]
        assert edges["signed"].tolist() == [False, False, True]
        assert_near(changes.interaction("faith", "score"), CHANGE)
        # One factor turns shifts with the variance V into a size of √(V/(1 + V)).
        assert_near(edges[:1], CHANGE.std(ddof=0) / np.sqrt(1 + SHIFTS["drug"].var(ddof=0)))
    for arm in SHIFTS:
        for network in (compared.group(arm), moderated.at(arm=arm)):
            assert_near(network.interaction("faith", "score"), SHIFTS[arm])
            assert_near(network.edges()[:1], np.sqrt(1 / 7))


def test_every_view_of_a_size_agrees(compared, moderated):
    for ends in (("drug", "placebo"), ("placebo", "drug")):
        table = compared.difference(*ends)[:2]
        assert table["mean"].tolist() == pytest.approx(compared.edges()["mean"][:2].tolist())
        assert table["p_positive"].isna().all()
        assert not table["signed"].any()
    along = moderated.moderation("arm").along([("faith", "score")]).set_index("value")["mean"]
    assert along["drug"] == pytest.approx(moderated.at(arm="drug").edges()["mean"][0])
    influence = compared.centrality_difference(measure="expected_influence")
    assert influence["mean"].isna().tolist() == [True, False, False]
    drawings = compared.plot(), compared.plot.groups(), moderated.moderation("arm").plot.along()
    assert not [fault for drawing in drawings for fault in faults(drawing.figure)]


def test_a_change_of_units_in_one_group_changes_nothing_but_its_predictions(compared, trial):
    is_drug = trial["arm"] == "drug"
    other = trial.assign(score=trial["score"].mask(is_drug, 500 + 100 * trial["score"]))
    again = bgms.bgm_compare(other, group="arm", **OPTIONS)
    first, second = (x.interaction("faith", "score") for x in (compared, again))
    assert_near(first.assign(mcse=np.hypot(first["mcse"], second["mcse"])), second["mean"], "mcse")
    rows, made = other[is_drug], again.simulate(2000, group="drug", seed=1)
    real, made = (x.groupby(x["faith"].astype(str))["score"] for x in (rows, made))
    assert (abs(real.mean() - made.mean()) < ERRORS * np.hypot(real.sem(), made.sem())).all()


def test_a_moderated_fit_predicts_each_arm_by_its_own_table(moderated, trial):
    shares = moderated.predict(variables="faith")["faith"]
    misses = pd.get_dummies(trial["faith"])[shares.columns] - shares
    cells = misses.groupby([trial["arm"], trial["score"] > 0])
    assert (cells.mean().abs() < ERRORS * cells.sem()).all(axis=None)


@pytest.mark.parametrize("keeps_rows", [True, False])
def test_three_labels_with_every_option_survive_saving(trial, tmp_path, keeps_rows):
    rng = np.random.default_rng(2)
    data = trial[:300].drop(columns="arm").mask(rng.random((300, 3)) < 0.05)
    data = data.assign(site=np.tile(list("xyz"), 100), age=rng.normal(size=300))
    data.loc[0, "faith"] = "only in x"
    options = OPTIONS | {"covariates": "age", "na_action": "impute", "iter": 60}
    options |= {"weights": rng.uniform(1, 2, 300), "cluster": np.arange(300) // 2}
    options |= {"forbidden_edges": [("faith", "attend")]}
    with pytest.warns(bgms.DataWarning, match="never 'only in x'"):
        groups = bgms.bgm_compare(data, group="site", **options)
    for fit, views in (
        (groups, lambda x: (x, x.group("y"))),
        (
            bgms.bgm(data, moderators="site", **options),
            lambda x: (x.moderation("site"), x.at(site="y")),
        ),
    ):
        fit.save(tmp_path / "fit.nc", data=keeps_rows)
        loaded = pickle.loads(pickle.dumps(bgms.load(tmp_path / "fit.nc")))
        pd.testing.assert_frame_equal(loaded.covariate_effects(), fit.covariate_effects())
        for first, second in zip(views(loaded), views(fit), strict=True):
            pd.testing.assert_frame_equal(first.edges(), second.edges())
        changes, at_y = views(loaded)
        assert changes.edges()["verdict"][1] == "forbidden"
        assert len(at_y.interaction("faith", "score")) == 4
        with pytest.raises(ValueError, match="no one table"):
            changes.interaction("faith", "score")


def test_the_command_compares_groups_and_reports_their_tables(trial, tmp_path):
    trial[:600].to_csv(tmp_path / "trial.csv", index=False)
    arguments = ["compare", tmp_path / "trial.csv", "--group", "arm", "--out", tmp_path / "out"]
    arguments += ["--variable-type", "faith=unordered", "--iter", 100, "--chains", 2, "--seed", 1]
    assert not main(list(map(str, arguments)))
    table = pd.read_csv(tmp_path / "out/interactions.csv").query("b == 'score'")
    assert_near(
        table, [SHIFTS[arm][level] for arm, level in table[["group", "a_level"]].to_numpy()]
    )
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Unordered variables" in page
    assert "spherical prior" in page
    assert "faith: b" in page
