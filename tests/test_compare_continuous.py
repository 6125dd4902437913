"""Comparisons of continuous, mixed and paired groups, and the answer for the whole network."""

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from validation.network import Network, symmetric

RUN = {"seed": 1, "display_progress": False, "iter": 500, "chains": 2}
NAMES = list("abcd")
pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def network(discrete, lost):
    """Four variables on a chain. The middle edge, b – c, is the one that can be lost."""
    weights = symmetric(np.array([0.15, 0, 0, 0 if lost else 0.2, 0, -0.15]), 4)
    weights[range(discrete, 4), range(discrete, 4)] = -0.5
    return Network([np.array([-0.2, -0.9])] * discrete, weights, np.zeros(4 - discrete))


def study(discrete, rows=1000, lost=True):
    rng = np.random.default_rng(3)
    parts = [network(discrete, own).simulate(rows, rng) for own in (False, lost)]
    return pd.DataFrame(np.vstack(parts), columns=NAMES).assign(g=np.repeat(["x", "y"], rows))


@pytest.fixture(scope="module", params=[0, 1, 2], ids="{} discrete".format)
def case(request):
    table = study(request.param)
    return request.param, table, bgms.bgm_compare(table, group="g", **RUN)


def assert_alike(first, second, sign=1):
    ours, theirs = first.summary(), second.summary()
    for table, column, factor in [
        ("pairwise_diff", "mean", sign),
        ("indicator", "inclusion_probability", 1),
    ]:
        error = np.hypot(ours[table]["mcse"], theirs[table]["mcse"])
        assert (abs(ours[table][column] - factor * theirs[table][column]) <= 4.5 * error).all()


def test_each_groups_weights_are_recovered_and_the_lost_edge_is_different(case):
    discrete, _, fit = case
    for label, lost in [("x", False), ("y", True)]:
        edges = fit.group(label).edges(scale="weight")
        assert (abs(edges["mean"] - network(discrete, lost).pairwise) < 4 * edges["sd"]).all()
    edges = fit.edges()
    assert list(edges.index[edges["conclusion"] == "different"]) == [3]
    assert list(edges.index[edges["verdict"] == "present"]) == [3]
    assert np.allclose(fit.group("y").pairwise - fit.group("x").pairwise, fit.pairwise)
    assert fit.standardized.loc["c", "d"] == pytest.approx(2 * fit.pairwise.loc["c", "d"])
    assert "1 different" in repr(fit)
    assert "present" not in repr(fit) + fit.methods()


@pytest.mark.parametrize("margins", ["gaussian", "ranks"])
def test_the_units_of_one_group_change_nothing(case, margins):
    _, table, _ = case
    moved = table.copy()
    moved.loc[moved["g"] == "y", ["c", "d"]] = table[["c", "d"]] * [1000, 0.01] + [-50, 7]
    first, second = (bgms.bgm_compare(t, group="g", margins=margins, **RUN) for t in (table, moved))
    assert_alike(first, second)


def test_swapping_the_groups_negates_the_differences(case):
    _, table, fit = case
    assert_alike(fit, bgms.bgm_compare(table, group="g", levels={"g": ["y", "x"]}, **RUN), -1)


def test_a_group_predicts_as_its_own_regression_does(case):
    _, table, _ = case
    table = table.assign(d=np.where(table["g"] == "y", 30 + 5 * table["d"], table["d"]))
    fit = bgms.bgm_compare(table, group="g", difference_selection=False, **RUN)
    rows = table[table["g"] == "y"]
    others = np.column_stack([np.ones(len(rows)), rows[["a", "b", "c"]]])
    fitted = others @ np.linalg.lstsq(others, rows["d"], rcond=None)[0]
    found, spread = fit.group("y").predict(variables="d")["d"], np.std(rows["d"] - fitted)
    # The prior and the other conditionals move the four coefficients by under a standard error.
    assert np.sqrt(np.mean((found["mean"] - fitted) ** 2)) < spread * np.sqrt(4 / len(rows))
    assert found["sd"].iloc[0] == pytest.approx(spread, rel=1 / np.sqrt(2 * len(rows)))


def test_a_covariate_takes_away_a_difference_that_it_makes(case):
    discrete, rng = case[0], np.random.default_rng(4)
    table = study(discrete, lost=False).assign(z=rng.normal(np.repeat([0, 3], 1000)))
    table.loc[table["g"] == "y", ["c", "d"]] = table[["c", "d"]].add(2 * table["z"], axis=0)
    plain = bgms.bgm_compare(table.drop(columns="z"), group="g", **RUN)
    fit = bgms.bgm_compare(table, group="g", covariates=["z"], **RUN)
    assert plain.edges()["verdict"][5] == "present"
    assert "present" not in set(fit.edges()["verdict"])
    effects = fit.covariate_effects()
    wanted = 2.0 * ((effects["group"] == "y") & effects["variable"].isin(["c", "d"]))
    continuous = effects["variable"].isin(NAMES[discrete:])
    assert (abs(effects["mean"] - wanted) < 4 * effects["sd"])[continuous].all()


def test_imputation_recovers_the_weights_and_survives_saving(case, tmp_path):
    discrete, table, _ = case
    holes = np.random.default_rng(5).random((len(table), 3)) < 0.4 * (table[["d"]] > 0).to_numpy()
    table = table.assign(**table[NAMES[:3]].mask(holes))
    options = {"group": "g", "na_action": "impute", **RUN}
    fit = bgms.bgm_compare(table, **options | {"iter": 300})
    fit.save(tmp_path / "fit.nc")
    fit = bgms.load(tmp_path / "fit.nc").extend(200, display_progress=False)
    assert fit.draws("pairwise").equals(bgms.bgm_compare(table, **options).draws("pairwise"))
    for label, lost in [("x", False), ("y", True)]:
        edges = fit.group(label).edges(scale="weight")
        assert (abs(edges["mean"] - network(discrete, lost).pairwise) < 4 * edges["sd"]).all()


def test_overall_finds_the_one_difference_and_sums_the_strengths(case):
    _, _, fit = case
    whole = fit.overall(iter=500, display_progress=False)
    assert whole.conclusion == "differ"
    assert whole.counts.idxmax() == 1
    for label in fit.groups:
        sums = abs(fit.group(label).draws("standardized")).sum("edge")
        assert whole.strengths.loc[label, "mean"] == pytest.approx(float(sums.mean()))
    assert whole.strength_differences.loc[("y", "x"), "upper"] < 0
    assert "The networks differ" in repr(whole)


def test_overall_is_the_posterior_odds_of_any_difference():
    table = study(0, rows=300, lost=False)
    fit = bgms.bgm_compare(table, group="g", **RUN | {"iter": 5000})
    whole = fit.overall(iter=5000, display_progress=False)
    # Under Bernoulli(½) a graph's share of the draws is its evidence. Beta-Bernoulli(1, 6) gives a
    # graph of k differences B(1 + k, 12 − k)/B(1, 6).
    sizes = fit.draws("indicator").sum("edge").to_numpy().reshape(20, -1)
    prior = np.cumprod([1, *(k / (12 - k) for k in range(1, 7))])
    odds = np.log([prior[own[own > 0]].sum() / (own == 0).sum() for own in sizes])
    error = np.hypot(whole.mcse, odds.std(ddof=1) / np.sqrt(len(odds)))
    assert abs(whole.log_bf - odds.mean()) < 4.5 * error < 0.5


def test_the_figure_of_the_groups_marks_the_difference_in_both_panels(case):
    drawing = case[2].plot.groups()
    by_group = [own[["a", "b", "marked"]] for _, own in drawing.data.groupby("group")]
    assert by_group[0].equals(by_group[1])
    assert by_group[0].query("marked").to_numpy().tolist() == [["b", "c", True]]


def test_the_command_compares_continuous_groups(tmp_path, capsys):
    study(0).to_csv(tmp_path / "study.csv", index=False)
    flags = [
        "--group",
        "g",
        "--iter",
        "300",
        "--seed",
        "1",
        "--no-report",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(["compare", str(tmp_path / "study.csv"), *flags]) == 0
    assert "The networks differ" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out/overall.csv")["conclusion"].item() == "differ"
    assert pd.read_csv(tmp_path / "out/edges.csv")["conclusion"][3] == "different"
