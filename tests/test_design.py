"""Covariates, weights, clusters and known edges."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bgms
from bgms.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

NODES = ["a", "b", "c", "d"]
KINDS = {"discrete": NODES, "continuous": [], "mixed": ["a", "c"]}
every_kind = pytest.mark.parametrize("kind", KINDS)


def fit(data, **options):
    defaults = {"seed": 1, "iter": 500, "chains": 2, "display_progress": False}
    return (bgms.bgm_compare if "group" in options else bgms.bgm)(data, **defaults | options)


def observed(latent, kind):
    table = pd.DataFrame(latent, columns=NODES)
    return table.assign(**{name: np.digitize(table[name], [-0.6, 0.6]) for name in KINDS[kind]})


def chain(rows, rng):
    """Only c and d are related."""
    latent = rng.normal(size=(rows, 4))
    latent[:, 3] = 0.5 * latent[:, 2] + 0.87 * latent[:, 3]
    return latent


def confounded(kind, rows=1500):
    """Age and the site each raise both a and b."""
    rng = np.random.default_rng(1)
    age, site = rng.normal(size=rows), rng.integers(3, size=rows)
    latent = chain(rows, rng)
    latent[:, :2] += (0.5 * age + np.array([0.6, -0.6, 0])[site])[:, None]
    names = np.array(["north", "south", "west"])
    return observed(latent, kind).assign(age=40 + 10 * age, site=names[site])


def verdicts(result):
    return result.edges().set_index(["a", "b"])["verdict"]


def assert_same_posterior(first, second):
    for name in "standardized", "indicator":
        one, other = first.summary()[name], second.summary()[name]
        error = 4.5 * np.hypot(one["mcse"].fillna(0), other["mcse"].fillna(0)) + 1e-3
        column = "mean" if name == "standardized" else "inclusion_probability"
        assert (abs(one[column] - other[column]) < error).all()


@every_kind
@pytest.mark.parametrize("left_out", ["age", "site"])
def test_a_confounder_s_edge_goes_and_the_true_one_stays(kind, left_out):
    table = confounded(kind)
    partly = fit(table.drop(columns=left_out), covariates=list({"age", "site"} - {left_out}))
    assert verdicts(partly)["a", "b"] == "present"
    adjusted = verdicts(fit(table, covariates=["age", "site"]))
    assert adjusted["a", "b"] in ("absent", "negligible")
    assert adjusted["c", "d"] == "present"


@every_kind
def test_the_order_of_levels_and_the_units_of_a_covariate_change_nothing(kind):
    table = confounded(kind, 300)
    first = fit(table, covariates=["age", "site"], iter=50)
    order = pd.Categorical(table.site, ["west", "north", "south"])
    second = fit(table.assign(site=order, age=4 * table.age), covariates=["age", "site"], iter=50)
    assert first.draws("pairwise").equals(second.draws("pairwise"))
    one, other = (
        own.covariate_effects().set_index(["variable", "term"]) for own in (first, second)
    )
    factor = np.where(one["covariate"] == "age", 4, 1)
    np.testing.assert_allclose(one["mean"], factor * other["mean"].reindex(one.index), rtol=1e-9)


def from_the_model(kind, rows, rng):
    """Rows from Gibbs sampling of the model's own conditionals, and the true effects."""
    age, site = rng.normal(size=rows), rng.integers(3, size=rows)
    levels = rng.normal(0, 0.5, (4, 3))
    effects = np.c_[rng.normal(0, 0.5, 4), levels - levels[:, site].mean(axis=1)[:, None]]
    shifts = np.c_[age, np.eye(3)[site]] @ effects.T
    is_discrete = np.isin(NODES, KINDS[kind])
    couplings = 0.3 * (np.eye(4, k=1) + np.eye(4, k=-1))
    values, means = np.zeros((rows, 4)), shifts * ~is_discrete
    for j in np.tile(range(4), 50):
        if is_discrete[j]:
            odds = values @ couplings[j] + shifts[:, j] - 0.3
            values[:, j] = rng.logistic(size=rows) < odds
        else:
            values[:, j] = means[:, j] + (values - means) @ couplings[j] + rng.normal(size=rows)
    table = pd.DataFrame(values, columns=NODES)
    table = table.assign(age=10 * age, site=pd.Categorical(site))
    return table, (effects / [10, 1, 1, 1]).ravel()


@every_kind
@pytest.mark.parametrize("missing", [0, 0.15])
def test_effects_are_recovered_with_a_slope_of_one(kind, missing):
    rng = np.random.default_rng(2)
    table, truth = from_the_model(kind, 4000, rng)
    table[NODES] = table[NODES].mask(rng.random((4000, 4)) < missing)
    options = {"na_action": "impute", "edge_selection": False, "margins": "gaussian", "iter": 200}
    found = fit(table, covariates=["age", "site"], **options).covariate_effects()
    assert (abs(found["mean"] - truth) < 4 * found["sd"]).all()
    signal = truth / found["sd"]
    slope = signal @ (found["mean"] / found["sd"]) / (signal @ signal)
    assert abs(slope - 1) < 4 / np.sqrt(signal @ signal)


@every_kind
def test_equal_weights_and_a_common_factor_change_no_draw(kind):
    rng = np.random.default_rng(3)
    table, weights = observed(chain(200, rng), kind), rng.lognormal(size=200)
    for one, other in [(None, np.full(200, 3.7)), (weights, 1234.5 * weights)]:
        first, second = (fit(table, weights=own, iter=50) for own in (one, other))
        assert first.draws("pairwise").equals(second.draws("pairwise"))
        assert (first.design_effect == 1) == (one is None)


@every_kind
def test_weights_undo_a_selection_that_ties_two_variables(kind):
    rng = np.random.default_rng(4)
    latent = chain(8000, rng)
    table = observed(latent, kind)
    alike = (table.a - table.a.mean()) * (table.b - table.b.mean()) > 0.1
    chance = np.where(alike, 0.6, 0.2)
    sample = table.assign(w=1 / chance)[rng.random(8000) < chance]
    assert verdicts(fit(sample[NODES]))["a", "b"] == "present"
    weighted = fit(sample, weights="w")
    assert verdicts(weighted)["a", "b"] in ("absent", "negligible")
    assert verdicts(weighted)["c", "d"] == "present"
    assert weighted.posterior_predictive_check(100, display_progress=False).passed


def test_unrelated_weights_cost_what_kish_says():
    rng = np.random.default_rng(5)
    weights = rng.uniform(0.1, 2, 20_000)
    found = fit(chain(20_000, rng), weights=weights, iter=10).design_effect
    # Each pair's ratio has a standard error of about 0.4%.
    assert found == pytest.approx(1 + weights.var() / weights.mean() ** 2, rel=0.015)


@every_kind
def test_every_row_three_times_is_every_row_once(kind):
    table = observed(chain(300, np.random.default_rng(6)), kind)
    thrice = fit(pd.concat([table] * 3).rename_axis("id").reset_index(), cluster="id", iter=2000)
    assert thrice.design_effect == pytest.approx(3, rel=2e-3)
    assert_same_posterior(thrice, fit(table, iter=2000))


def test_a_pair_that_clusters_inform_less_is_widened_to_its_own_error():
    rng, schools = np.random.default_rng(7), np.repeat(np.arange(200), 10)
    latent = rng.normal(size=(2000, 4))
    latent[:, :2] = rng.normal(size=(200, 2))[schools]
    result = fit(latent, cluster=schools, edge_selection=False, margins="gaussian", iter=2000)
    # A correlation has a standard error of 1/√n, which 200 clusters give to about 10%.
    assert result.edges(scale="standardized")["sd"][0] == pytest.approx(200**-0.5, rel=0.25)
    assert result.design_effect < 3
    assert "concerned 1 of the pairs" in result.methods()


def test_the_same_people_in_two_groups_tell_more_of_differences_and_less_of_baselines():
    rng = np.random.default_rng(8)
    person = chain(600, rng)
    twice = np.vstack([0.9 * person + 0.44 * chain(600, rng) for _ in range(2)])
    table = observed(twice, "discrete").assign(
        time=np.repeat([1, 2], 600), id=np.tile(range(600), 2)
    )
    options = {"group": "time", "difference_selection": False, "iter": 1000}
    paired, apart = fit(table, cluster="id", **options), fit(table.drop(columns="id"), **options)
    assert paired.design_effect < 0.8
    for name, (low, high) in {"pairwise_diff": (0.7, 0.95), "pairwise": (1.05, 1.4)}.items():
        assert low < (paired.summary()[name]["sd"] / apart.summary()[name]["sd"]).mean() < high
    ratio = paired.group(1).edges()["sd"] / apart.group(1).edges()["sd"]
    assert ratio.mean() == pytest.approx(1, abs=0.1)


def test_groups_that_differ_only_in_a_confounder_are_equal_given_it():
    table = confounded("discrete", 3000)
    table["arm"] = np.where(abs(table.age - 40) > 8, "wide", "narrow")
    assert (
        verdicts(fit(table.drop(columns="age"), group="arm", covariates="site"))["a", "b"]
        == "present"
    )
    adjusted = fit(table, group="arm", covariates=["age", "site"])
    assert "present" not in set(verdicts(adjusted))
    assert list(adjusted.covariate_effects())[:3] == ["group", "variable", "term"]


@every_kind
@pytest.mark.parametrize("selection", [True, False])
def test_known_edges_never_move(kind, selection):
    known = {"forced_edges": [("b", "a")], "forbidden_edges": [("c", "d")]}
    result = fit(
        observed(chain(500, np.random.default_rng(9)), kind), edge_selection=selection, **known
    )
    edges, draws = result.edges().iloc[[0, -1]], result.draws("pairwise")
    assert list(edges["verdict"]) == ["forced", "forbidden"]
    assert list(edges["inclusion_probability"]) == [1, 0]
    assert edges["log_bf"].isna().all()
    assert (draws[..., 0] != 0).all()
    assert (draws[..., -1] == 0).all()
    assert "taken to be no edges, and not tested: c – d." in result.methods()
    assert ("a", "b") in result.to_networkx().edges


def adjusted_in_every_way(kind, **options):
    table, rng = confounded(kind, 400), np.random.default_rng(10)
    table = table.assign(w=rng.lognormal(0, 0.4, 400), school=rng.integers(40, size=400))
    table.loc[:2, "w"], table.loc[3:4, "age"], table.loc[5:20, "b"] = 0, np.nan, np.nan
    design = {"covariates": ["age", "site"], "weights": "w", "cluster": "school"}
    known = {"forced_edges": [("a", "c")], "forbidden_edges": [("a", "d")]}
    return table, fit(table, na_action="impute", **design | known | options)


@pytest.mark.parametrize(
    ("kind", "options"), [*((kind, {}) for kind in KINDS), ("discrete", {"group": [0, 1] * 200})]
)
def test_an_adjusted_fit_is_saved_extended_repeated_and_shared(kind, options, tmp_path):
    table, whole = adjusted_in_every_way(kind, iter=100, **options)
    adjusted_in_every_way(kind, iter=50, **options)[1].save(tmp_path / "half.nc")
    half = bgms.load(tmp_path / "half.nc")
    others = [pickle.loads(pickle.dumps(half)), half]
    others = [own.extend(50, display_progress=False) for own in others]
    whole.save(tmp_path / "shared.nc", data=False)
    for other in [*others, fit(table, **half.settings), bgms.load(tmp_path / "shared.nc")]:
        assert other.edges().equals(whole.edges())
        assert other.covariate_effects().equals(whole.covariate_effects())
        assert (other.methods(), other.design_effect) == (whole.methods(), whole.design_effect)
    assert "395 of the 400 rows: 2 lacked a covariate and 3 had a weight of 0" in whole.methods()
    record = xr.load_dataset(tmp_path / "shared.nc")
    assert "row" not in record.dims
    assert not isinstance(json.loads(record.settings).get("group"), list)


@every_kind
def test_an_adjusted_fit_predicts_checks_and_plots(kind):
    table, result = adjusted_in_every_way(kind)
    rows = table.dropna()[:1].assign(site="west")
    young, old = (result.predict(rows.assign(age=age), "a").iloc[0] for age in (20, 60))
    assert (
        old.iloc[-1 if kind != "continuous" else 0] > young.iloc[-1 if kind != "continuous" else 0]
    )
    assert result.predictability()["mean"].between(-0.1, 0.7).all()
    assert result.posterior_predictive_check(100, display_progress=False).passed
    assert (result.calibration_check(nrep=50).summary["mean_dev"] < 0.06).all()
    check = result.prior_sensitivity_check([2], iter=2000, display_progress=False)
    assert check.counts["forced"].eq(1).all()
    assert (
        "1 forced"
        in result.plot().figure.axes[0].get_title(loc="left")
        + result.plot().figure.axes[0].get_title()
    )
    assert "Adjusted for age (linear), site (3 levels)" in repr(result)


@every_kind
def test_simulated_rows_refit_to_the_same_effects(kind):
    table, _ = from_the_model(kind, 500, np.random.default_rng(11))
    options = {"covariates": ["age", "site"], "edge_selection": False, "margins": "gaussian"}
    first = fit(table, **options)
    wanted = first.covariate_effects()["mean"]
    found = fit(first.simulate(8000, seed=1), **options, iter=200).covariate_effects()
    # Levels are measured from the average row, whose shares of 8000 draws differ by 0.005.
    assert (abs(found["mean"] - wanted) < 4 * np.hypot(found["sd"], 0.005 * wanted)).all()
    at = first.simulate(newdata=table[:7], seed=1)
    assert at[["age", "site"]].astype(float).equals(table[["age", "site"]][:7].astype(float))


BAD = confounded("mixed", 120).assign(w=1.5, id=np.arange(120) // 2)
GOOD = {"columns": NODES}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": [-1.0] + [1.0] * 119}, {"weights": "w"}, "negative weight: -1 in row 0"),
        ({"w": [np.nan] + [1.0] * 119}, {"weights": "w"}, "no weight in 1 of the rows"),
        ({"w": [np.inf] + [1.0] * 119}, {"weights": "w"}, "inf in row 0"),
        ({"w": 0}, {"weights": "w"}, "must be positive, but all are 0"),
        ({}, {"weights": [1, 2, 3]}, "weights= has 3 values, but the data have 120 rows"),
        ({}, {"weights": "wt"}, "Did you mean 'w'"),
        ({"id": BAD.id.mask(BAD.id == 3)}, {"cluster": "id"}, "no cluster label in 2 of the rows"),
        ({}, {"cluster": "site"}, "at least 10 clusters, not 3"),
        ({}, {"covariates": "w"}, "'w' is constant"),
        ({"w": 2 * BAD.age}, {"covariates": ["age", "w"]}, '"w" is collinear'),
        ({"w": BAD.site == "west"}, {"covariates": ["site", "w"]}, '"w" is collinear'),
        ({}, {"covariates": "id"}, "identifier"),
        ({"id": [f"p{k}" for k in range(120)]}, {"covariates": "id"}, "identifier"),
        ({}, {"covariates": "a"}, "'a', which is a variable of the network too"),
        ({"w": BAD.b}, {"covariates": "w"}, "'w' is a copy of 'b'"),
        ({"age": BAD.age.round().mask(BAD.id < 2, 999)}, {"covariates": "age"}, "999"),
        ({}, {"forced_edges": [("a", "e")]}, 'forced_edges names "e"'),
        ({}, {"forbidden_edges": [("a", "a")]}, "with itself"),
        ({}, {"forced_edges": [("a", "b")], "forbidden_edges": [("b", "a")]}, "forced too"),
        ({}, {"forced_edges": [("b", "d")], "precision_graph_prior": "joint"}, "known edges"),
        ({}, {"columns": ["a", "site"]}, "adjust for the column with covariates="),
        ({}, {"columns": ["a", "id"]}, "name the column in cluster="),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, options, message):
    with pytest.raises(ValueError, match=message):
        fit(BAD.assign(**change), **GOOD | options)


def test_rows_that_lack_a_part_of_their_label_are_one_cluster():
    table = BAD.assign(study=BAD.id % 2, id=BAD.id.mask(BAD.id < 6))
    with pytest.warns(bgms.DataWarning, match="'id' has no cluster label in 12 of the rows"):
        assert "56 clusters" in repr(fit(table, **GOOD, cluster=["study", "id"], iter=20))


def test_one_pair_must_be_in_a_list():
    with pytest.raises(TypeError, match="must list pairs"):
        fit(BAD, **GOOD, forced_edges=("a", "b"))


def test_values_for_each_row_are_as_good_as_columns_and_repeat():
    table = BAD.assign(w=1 + BAD.id % 3, half=BAD.id % 2, rest=BAD.id // 2)
    named = fit(
        table, **GOOD, covariates=["age", "site"], weights="w", cluster=["half", "rest"], iter=20
    )
    options = {
        "covariates": table[["age", "site"]],
        "weights": table.w.to_numpy(),
        "cluster": list(table.id),
    }
    given = fit(table[NODES], **options, iter=20)
    assert given.design_effect == pytest.approx(named.design_effect, rel=1e-9)
    assert given.edges().equals(fit(table[NODES], **given.settings).edges())


def test_the_command_adjusts(tmp_path, capsys):
    table, wanted = adjusted_in_every_way("mixed", iter=50)
    table.assign(extra=1).to_csv(tmp_path / "survey.csv", index=False)
    flags = "--exclude extra --covariates age,site --weights w --cluster school --na-action impute"
    flags += " --forced-edges a,c --forbidden-edges a,d --seed 1 --iter 50 --chains 2"
    assert main(["fit", str(tmp_path / "survey.csv"), "--out", str(tmp_path), *flags.split()]) == 0
    assert "a design effect of" in capsys.readouterr().out
    written = pd.read_csv(tmp_path / "covariate_effects.csv")
    np.testing.assert_allclose(written["mean"], wanted.covariate_effects()["mean"], rtol=1e-6)


def test_weights_that_are_all_zero_are_refused_as_such():
    table = bgms.datasets.anes96(discrete=True)
    with pytest.raises(bgms.DataError, match="all are 0"):
        bgms.bgm(table, weights=np.zeros(len(table)))
