"""Networks whose weights change with moderators."""

import pickle
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from figures import faults

import bgms
from bgms.cli import main
from bgms.plots import Drawing

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

QUICK = {"iter": 300, "warmup": 150, "chains": 2, "seed": 1, "display_progress": False}
BRIEF = QUICK | {"iter": 30, "warmup": 30}
VARIABLES = ["x", "y", "item", "flag"]


def study(rows=1600, seed=0):
    """The correlation of x and y is 0.3 + 0.2 per sd of age. Age also bends and widens both."""
    rng = np.random.default_rng(seed)
    z, noise = rng.uniform(-(3**0.5), 3**0.5, rows), rng.standard_normal((4, rows))
    r = 0.3 + 0.2 * z
    x, y = noise[0], r * noise[0] + np.sqrt(1 - r**2) * noise[1]
    return pd.DataFrame(
        {
            "x": x * np.exp(0.15 * z) + 0.3 * z**2,
            "y": 10 * (y * np.exp(0.15 * z) + 0.5 * z),
            "item": np.digitize(noise[2], [-0.7, 0, 0.7]),
            "flag": (noise[2] + noise[3] > 0).astype(int),
            "age": 50 + 10 * z,
            "arm": rng.choice(["drug", "placebo"], rows),
            "site": rng.choice(["north", "south", "east"], rows),
        }
    )


def fitted(table, moderators, run=QUICK, **options):
    return bgms.bgm(table, columns=VARIABLES, moderators=moderators, **run | options)


@pytest.fixture(scope="module")
def table():
    return study()


@pytest.fixture(scope="module")
def fit(table):
    return fitted(table, "age")


@pytest.fixture(scope="module")
def rich(table):
    return fitted(table, ["site", ("arm", "age")], BRIEF, forbidden_edges=[("x", "flag")])


def assert_agree(first, second, sign=1):
    """Two tables of edges, within four Monte Carlo errors."""
    error = np.hypot(*(edges["sd"] / np.sqrt(edges["ess"]) for edges in (first, second)))
    assert (abs(first["mean"] - sign * second["mean"]) < 4 * error).all()


def test_the_one_change_is_found_at_its_size(fit):
    changes, average = fit.moderation("age").edges(), fit.edges()
    assert list(changes["conclusion"] == "moderated") == [True] + [False] * 5
    assert abs(changes["mean"][0] - 0.4) < 3 * changes["sd"][0] < 0.25
    assert abs(average["mean"][0] - 0.3) < 3 * average["sd"][0]
    overall = fit.moderation("age").overall(display_progress=False)
    assert (overall.conclusion, overall.counts.idxmax()) == ("moderated", 1)


def test_the_network_at_a_value_is_the_average_plus_the_change(fit, table):
    step = (62 - table["age"].mean()) / (2 * table["age"].std())
    wanted = fit.draws("standardized") + step * fit.moderation("age").draws("standardized")
    there = fit.at(age=62)
    np.testing.assert_allclose(there.draws("standardized"), wanted, atol=1e-12)
    np.testing.assert_allclose(there.standardized.loc["x", "y"], wanted[..., 0].mean())
    strength = abs(wanted[..., :3]).sum("edge").mean()
    np.testing.assert_allclose(there.centrality()["mean"]["x"], strength)
    along = fit.moderation("age").along([("y", "x")], points=3)
    for row in along.itertuples():
        edge = fit.at({"age": row.value}).edges().iloc[0]
        np.testing.assert_allclose([row.mean, row.upper], [edge["mean"], edge["upper"]])


def test_a_product_is_the_difference_of_two_differences(rich, table):
    def weights(arm, age):
        return rich.at(arm=arm, age=age).pairwise

    low, high = table["age"].mean() + table["age"].std() * np.array([-1, 1])
    gaps = [weights(arm, high) - weights(arm, low) for arm in ("placebo", "drug")]
    np.testing.assert_allclose(gaps[1] - gaps[0], rich.moderation("age", "arm").pairwise, atol=1e-9)
    assert rich.moderators == ["site", "arm", "age", "arm × age"]
    assert "placebo to drug" in rich.moderation("arm").edges().attrs["scale"]


def test_the_labels_average_to_the_network(rich, table):
    shares = table["site"].value_counts(normalize=True)
    mean = sum(share * rich.at(site=label).pairwise for label, share in shares.items())
    np.testing.assert_allclose(mean, rich.pairwise, atol=1e-9)
    assert "mean" not in rich.moderation("site").edges()


def test_a_forbidden_pair_is_no_edge_in_any_row(rich):
    assert rich.at(site="east", arm="drug", age=60).pairwise.loc["x", "flag"] == 0
    assert rich.moderation("site").edges()["verdict"][2] == "forbidden"
    assert "x – flag" in rich.methods()


def test_shifting_rescaling_or_reversing_a_moderator_changes_nothing(fit, table):
    moved = fitted(table.assign(age=1e4 - table["age"] / 12), "age", seed=2)
    assert_agree(fit.moderation("age").edges(), moved.moderation("age").edges(), sign=-1)
    assert_agree(fit.at(age=60).edges(), moved.at(age=1e4 - 5).edges())


def test_renaming_or_reordering_labels_changes_nothing(table):
    table = table.assign(site=pd.cut(table["age"], 3, labels=False).map("site {}".format))
    names = {"site 0": "z", "site 1": "a", "site 2": "k"}
    first, second = fitted(table, "site"), fitted(table.replace(names), "site", seed=2)
    assert first.moderation("site").edges()["verdict"][0] == "present"
    for old, new in names.items():
        assert_agree(first.at(site=old).edges(), second.at(site=new).edges())


def test_two_labels_give_the_differences_of_a_comparison(table):
    table = table.assign(old=np.where(table["age"] > 50, "yes", "no"))
    changes = fitted(table, "old", margins="gaussian").moderation("old").edges()
    options = {"columns": VARIABLES, "margins": "gaussian", **QUICK}
    compared = bgms.bgm_compare(table, group="old", **options).edges()
    assert list(changes["verdict"] == "present") == list(compared["verdict"] == "present")
    # The models differ in the priors of their baselines, so more than chance parts them.
    assert (abs(changes["mean"] - compared["mean"]) < 0.5 * compared["sd"]).all()


def test_a_row_is_predicted_and_simulated_by_its_own_network(fit, table):
    for age in (36, 64):
        wanted = fit.at(age=age).standardized.loc["x", "y"]
        rows = fit.simulate(newdata=pd.DataFrame({"age": [age] * 4000}), seed=1)
        precision = np.linalg.inv(rows[VARIABLES].astype(float).corr())
        found = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        assert abs(found - wanted) < 4 / np.sqrt(4000)
        errors = fit.predict(rows, "y")["y"]
        z = (rows["y"] - errors["mean"]) / errors["sd"]
        assert abs(z.std() - 1) < 4 / np.sqrt(8000)
        assert max(abs(z.mean()), abs(z.corr(rows["x"]))) < 4 / np.sqrt(4000)
    with pytest.raises(ValueError, match="known only from"):
        fit.predict(table.assign(age=99))


def test_predictability_is_that_of_the_predictions(fit, table):
    one = {"method": "posterior-sample", "ndraws": 1}
    misses = table["y"] - fit.predict(variables="y", type="response", **one)["y"]
    wanted = 1 - (misses**2).mean() / table["y"].var(ddof=0)
    np.testing.assert_allclose(fit.predictability(ndraws=1)["mean"]["y"], wanted)


def test_it_works_with_the_whole_design(table):
    rng, rows = np.random.default_rng(1), len(table)
    holes = table[VARIABLES].mask(rng.random((rows, 4)) < 0.1)
    table = table.assign(**holes, w=rng.uniform(0.5, 2, rows), id=np.arange(rows) // 2)
    design = {"covariates": "site", "weights": "w", "cluster": "id", "na_action": "impute"}
    fit = fitted(table, "age", forced_edges=[("item", "flag")], **design)
    changes = fit.moderation("age").edges()
    assert list(changes["verdict"] == "present") == [True] + [False] * 5
    assert fit.design_effect > 1
    assert fit.predictability(ndraws=5)["mean"].notna().all()
    assert fit.simulate(5, seed=1).notna().all(axis=None)


def test_copying_each_row_within_a_cluster_adds_no_evidence(fit, table):
    twice = pd.concat([table.assign(id=table.index)] * 2, ignore_index=True)
    copied = fitted(twice, "age", cluster="id").moderation("age").edges()
    assert 0.85 < copied["sd"][0] / fit.moderation("age").edges()["sd"][0] < 1.25


@pytest.mark.parametrize(
    "options",
    [
        {"edge_selection": False},
        {"moderation_prior": bgms.sbm_prior(), "moderation_scale": 0.3},
        {"update_method": "adaptive-metropolis", "variable_type": {"item": "continuous"}},
    ],
)
def test_its_settings_repeat_it_and_all_can_be_read(table, options):
    fit = fitted(table[:200], ["site", "age"], BRIEF, **options)
    again = bgms.bgm(table[:200], **fit.settings, display_progress=False)
    pd.testing.assert_frame_equal(fit.moderation("age").edges(), again.moderation("age").edges())
    assert all("age" in text for text in (repr(fit), repr(fit.summary()), fit.methods()))
    assert len(fit.moderation("site").plot.along(top=2).axes) == 2


def test_it_is_saved_extended_and_resumed(table, tmp_path):
    def run(**options):
        return fitted(table[:200], [("arm", "age")], BRIEF, **options)

    fit, longer = run(checkpoint=tmp_path / "run.nc"), run(iter=60)
    fit.save(tmp_path / "fit.nc")
    extended = bgms.load(tmp_path / "fit.nc").extend(30, display_progress=False)
    resumed = run(iter=60, checkpoint=tmp_path / "run.nc")
    for other in (extended, resumed, pickle.loads(pickle.dumps(longer))):
        assert other.settings == longer.settings
        pd.testing.assert_frame_equal(other.at(age=40).edges(), longer.at(age=40).edges())


def test_a_shared_fit_keeps_its_results_but_no_extreme_value(fit, table, tmp_path):
    fit.save(tmp_path / "fit.nc", data=False)
    shared, oldest = bgms.load(tmp_path / "fit.nc"), table["age"].max()
    pd.testing.assert_frame_equal(shared.moderation("age").edges(), fit.moderation("age").edges())
    pd.testing.assert_frame_equal(shared.at(age=60).edges(), fit.at(age=60).edges())
    assert repr(float(oldest))[:9].encode() not in (tmp_path / "fit.nc").read_bytes()
    assert fit.moderation("age").along()["value"].max() < oldest
    with pytest.raises(bgms.NoRowsError):
        shared.moderation("age").overall()


def test_the_codebook_names_moderators(table):
    book = {name: {"role": "variable"} for name in VARIABLES} | {"age": {"role": "moderator"}}
    fit = bgms.bgm(table, codebook=book, **BRIEF)
    assert fit.moderators == ["age"]
    assert bgms.bgm(table, codebook=fit.codebook, **BRIEF).moderators == ["age"]
    assert bgms.bgm(table, codebook=book, moderators="arm", **BRIEF).moderators == ["arm"]
    assert type(bgms.bgm(table, codebook=book, moderators=[], **BRIEF)) is bgms.Fit
    with pytest.raises(bgms.DataError, match="role moderator"):
        bgms.bgm_compare(table, codebook=book, group="arm", **BRIEF)


@pytest.mark.parametrize(
    ("moderators", "options", "message"),
    [
        ("aeg", {}, "Did you mean 'age'"),
        ("x", {}, "moderators= has 'x', which is a variable"),
        ("one", {}, "is constant.*out of moderators="),
        (["age", "months"], {}, "months"),
        ([("age", "age")], {}, "two different columns"),
        ([("age", "arm"), ("arm", "age")], {}, "more than once"),
        ([("age", "arm", "site")], {}, "pairs of them"),
        ("age", {"likelihood": "exact"}, "takes no moderators"),
        ("age", {"update_method": "gibbs"}, "update_method"),
        ("age", {"standardize": False}, "no meaning with moderators"),
        ("age", {"moderation_scale": -1}, "moderation_scale"),
        (None, {"moderation_scale": 1}, "no effect without"),
    ],
)
def test_what_has_no_meaning_is_refused(table, moderators, options, message):
    with pytest.raises((ValueError, TypeError), match=f"(?s){message}"):
        fitted(table.assign(one=1, months=12 * table["age"]), moderators, **options)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.at(age=90), "outside the range"),
        (lambda fit: fit.at(age=float("nan")), "age"),
        (lambda fit: fit.at(site="west"), "has the labels"),
        (lambda fit: fit.at(x=1), "The moderators are"),
        (lambda fit: fit.moderation("site", "age"), "The moderators are"),
        (lambda fit: fit.moderation("site").plot.intervals(), "no one change"),
        (lambda fit: fit.precision, "no precision matrix"),
        (lambda fit: fit.moderation("site").power(100), "no one change for power"),
    ],
)
def test_what_a_fit_cannot_say_is_refused(rich, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(rich)


@pytest.mark.parametrize("width", ["one-column", "two-column"])
@pytest.mark.parametrize("name", ["site", "age", "arm × age"])
def test_the_figure_along_a_moderator_is_legible(rich, name, width):
    drawing = rich.moderation(name).plot.along(top=3, width=width)
    assert faults(drawing.figure) == []
    line = drawing.axes[0].lines[1].get_ydata()
    np.testing.assert_array_equal(line, drawing.data["mean"][: len(line)])


def test_the_command_writes_the_changes_and_a_report(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())
    table.rename(columns={"site": "<b>$site$"}).to_csv("study.csv", index=False)
    run = "--iter 60 --warmup 60 --chains 2 --seed 1 --quiet"
    command = f"fit study.csv --out out --moderators '<b>$site$' --product arm,age {run}"
    assert main(shlex.split(command)) == 0
    fit, changes = bgms.load("out/fit.nc"), pd.read_csv("out/moderation.csv")
    of_age = changes[changes["moderator"] == "age"]
    np.testing.assert_allclose(of_age["mean"], fit.moderation("age").edges()["mean"])
    assert list(pd.read_csv("out/moderation_overall.csv")["moderator"]) == fit.moderators
    assert "x" in set(pd.read_csv("out/moderation_along.csv")["a"])
    assert Path("out/moderation_4_along.png").exists()
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Changes with arm × age" in page
    assert "changes with age: the Bayes factor for some change" in page
    assert "<b>$site" not in page
    assert "A figure is missing" not in page


def test_the_values_along_a_moderator_leave_out_four_people_however_many_rows_they_have():
    rng, person = np.random.default_rng(1), np.arange(600) // 6
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    table = table.assign(person=person, age=20.5 + person)
    options = {"iter": 200, "chains": 1, "seed": 1, "display_progress": False}
    with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
        fit = bgms.bgm(table, moderators="age", cluster="person", **options)
    assert list(fit.moderation("age").along(points=2)["value"]) == [24.5, 115.5]


def test_bands_of_variables_that_only_spread_out_are_not_called_moderated(tmp_path):
    """x and y keep their correlation, while that of x and z changes."""
    rng = np.random.default_rng(1)
    arm, (x, y, z) = np.arange(4000) % 2, rng.normal(size=(3, 4000))
    latent = np.array([x, 0.5 * x + 0.87 * y, np.where(arm, 0.4 * x + 0.92 * z, z)])
    items = np.digitize(latent * np.where(arm, 1.4, 0.7), [-1.5, -0.5, 0.5, 1.5])
    fit = bgms.bgm(
        pd.DataFrame(items.T, columns=list("xyz")).assign(arm=arm), moderators="arm", **QUICK
    )
    fit.save(tmp_path / "fit.nc", data=False)
    for found in (fit, bgms.load(tmp_path / "fit.nc")):
        changes = found.moderation("arm").edges()
        assert changes["bf"][0] > 1000
        assert list(changes["conclusion"] == "moderated") == [False, True, False]
