"""A heap of ties at a floor or a ceiling is censored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bgms
from validation import overall
from validation.network import Network, symmetric

QUIET = {"seed": 1, "display_progress": False}
BRIEF = {**QUIET, "iter": 400, "chains": 2}
CHAIN = np.eye(4) - 0.4 * (np.eye(4, k=1) + np.eye(4, k=-1))
PARTIAL = -CHAIN[np.triu_indices(4, 1)]

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def chain(rows, seed=1):
    values = np.random.default_rng(seed).multivariate_normal([0] * 4, np.linalg.inv(CHAIN), rows)
    return pd.DataFrame(values).add_prefix("v")


def heaped(data):
    """Most of two columns on a floor, one with a ceiling too, and one as it is."""
    return data.assign(
        v0=data["v0"].clip(lower=0.6),
        v1=np.exp(data["v1"].clip(lower=0.3)),
        v2=data["v2"].clip(-0.5, 1),
    )


def assert_recovered(edges, truth):
    assert (abs(edges["mean"] - truth) < 4 * edges["sd"]).all()


def test_the_posterior_is_that_of_the_censored_likelihood():
    """With one column censored, the likelihood is that of a Tobit regression."""
    data = chain(300)[["v0", "v1"]]
    data["v1"] = data["v1"].clip(lower=0.5)
    flat = {"interaction_prior": bgms.normal_prior(100), "delta": 0, "edge_selection": False}
    flat["precision_scale_prior"] = bgms.exponential_prior(rate=1e-3)
    fit = bgms.bgm(data, iter=4000, **flat, **QUIET)
    found = fit.summary()["standardized"].iloc[0]

    x, is_seen = stats.zscore(data["v0"].to_numpy()), (data["v1"] > 0.5).to_numpy()
    scores = stats.norm.ppf((data["v1"].rank().to_numpy() - 0.5) / 300)[is_seen]
    cut = stats.norm.ppf(1 - is_seen.mean())
    axes = np.linspace(-0.5, 0.5, 31), np.linspace(0, 1.1, 41), np.linspace(0.55, 1.35, 31)
    intercept, slope, sd = (grid[..., None] for grid in np.meshgrid(*axes, indexing="ij"))
    log_mass = stats.norm.logpdf(scores, intercept + slope * x[is_seen], sd).sum(axis=-1)
    log_mass += stats.norm.logcdf(cut, intercept + slope * x[~is_seen], sd).sum(axis=-1)
    slope, sd = slope[..., 0], sd[..., 0]
    # A flat prior on Θ is sd⁻⁵ on the slope and the sd, and gives x a gamma precision.
    mass = np.exp(log_mass - log_mass.max()) * sd**-5
    spreads = stats.gamma(299 / 2 + 1, scale=2 / 300).ppf(np.linspace(0.01, 0.99, 50)) ** -0.5
    correlation = 1 / np.hypot(1, sd[..., None] / np.maximum(slope[..., None] * spreads, 1e-9))
    mean, square = (np.sum(mass * (correlation**k).mean(axis=-1)) / mass.sum() for k in (1, 2))
    assert found["mean"] == pytest.approx(mean, abs=4 * found["mcse"])
    assert found["sd"] == pytest.approx(np.sqrt(square - mean**2), rel=4 / np.sqrt(found["ess"]))


@pytest.mark.parametrize("method", ["gibbs", "nuts", "adaptive-metropolis"])
def test_the_network_is_that_of_the_uncensored_values(method):
    fit = bgms.bgm(heaped(chain(3000)), edge_selection=False, update_method=method, **BRIEF)
    assert_recovered(fit.edges(), PARTIAL)
    assert "censored at a floor or a ceiling): v0, v1, v2" in repr(fit)
    assert "for these variables: v0, v1 and v2." in fit.methods()


@pytest.mark.parametrize("options", [{}, {"likelihood": "exact"}, {"group": np.arange(4000) % 2}])
def test_so_it_is_beside_discrete_variables_and_missing_cells(options):
    weights = symmetric(np.array([0.2, 0.15, 0, 0, 0.1, 0.2]), 4) - np.diag([0, 0, 0.5, 0.5])
    network, rng = (
        Network([np.array([-0.2, -1.0])] * 2, weights, np.zeros(2)),
        np.random.default_rng(1),
    )
    rows = network.simulate(4000, rng)
    rows[:, 2:] = np.maximum(rows[:, 2:], np.quantile(rows[:, 2:], 0.6, axis=0))
    rows[rng.random(rows.shape) < 0.05] = np.nan
    if "group" in options:
        fit = bgms.bgm_compare(rows, na_action="impute", **options, **BRIEF).group(1)
    else:
        fit = bgms.bgm(rows, na_action="impute", edge_selection=False, **options, **BRIEF)
    assert_recovered(fit.edges(), network.standardised_weights(rng))


def test_a_level_at_which_everybody_is_on_the_floor_has_a_finite_effect():
    data = heaped(chain(600)).assign(site=["a", "b", "c"] * 200)
    data.loc[data["site"] == "c", "v0"] = 0.6
    fit = bgms.bgm(data, covariates=["site"], iter=2000, chains=2, **QUIET)
    effect = fit.covariate_effects().query("variable == 'v0' and level == 'c'").iloc[0]
    assert -4.5 < effect["lower"] < effect["upper"] < 0


@pytest.mark.parametrize("compares", [False, True])
def test_simulated_rows_have_the_heaps_and_the_rank_correlations_of_the_data(compares):
    data = heaped(chain(4000))
    if compares:
        both = pd.concat([data, chain(500, seed=2)])
        fit = bgms.bgm_compare(both, group=np.arange(4500) >= 4000, **BRIEF).group(False)
    else:
        fit = bgms.bgm(data, **BRIEF)
    rows = fit.simulate(40_000, seed=1)
    # A share or a correlation of 4000 rows has an error of at most 0.008 or 0.016.
    assert ((rows == data.min()).mean() - (data == data.min()).mean()).abs().max() < 0.008
    assert (rows.corr("spearman") - data.corr("spearman")).abs().max(axis=None) < 0.032


def test_a_prediction_is_the_mean_of_the_censored_value_and_allows_for_a_censored_predictor():
    normal = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 6000)
    data = pd.DataFrame({"x": normal[:, 0], "y": np.maximum(normal[:, 1], 0)})
    fit, x = bgms.bgm(data, **BRIEF), np.array([-1.0, 0.0, 1.0])
    predicted = fit.predict(pd.DataFrame({"x": x}), variables=["y"])["y"]["mean"]
    truth = [integrate.quad(lambda y, m=m: y * stats.norm.pdf(y, m, 0.6), 0, 9)[0] for m in 0.8 * x]
    np.testing.assert_allclose(predicted, truth, atol=4 * 0.6 / np.sqrt(1500))
    on_the_floor = data["x"][data["y"] == 0]
    found = fit.predict(pd.DataFrame({"y": [0.0]}), variables=["x"])["x"].iloc[0]
    assert found["mean"] == pytest.approx(on_the_floor.mean(), abs=4 * on_the_floor.sem())
    assert found["sd"] == pytest.approx(on_the_floor.std(), abs=4 * on_the_floor.sem())
    explained = (
        1 - np.mean((data["x"] - fit.predict(variables="x")["x"]["mean"]) ** 2) / data["x"].var()
    )
    assert explained < fit.predictability().loc["x", "mean"] < 0.8**2 + 0.03


def test_a_censored_fit_is_saved_and_extended_to_the_same_draws(tmp_path):
    data = heaped(chain(200)).assign(item=np.arange(200) % 3)
    bgms.bgm(data, iter=50, **QUIET).save(tmp_path / "fit.nc")
    longer = bgms.load(tmp_path / "fit.nc").extend(50, display_progress=False)
    assert longer.edges().equals(bgms.bgm(data, iter=100, **QUIET).edges())


def test_a_fit_of_0_1_0_keeps_its_mean_ranks():
    fit = bgms.load(Path(__file__).parent / "saved" / "floor-2.nc")
    scores = stats.norm.ppf((pd.DataFrame(fit.data.values).rank() - 0.5) / 60)
    by_hand = bgms.bgm(scores, margins="gaussian", **QUIET).summary()["standardized"]
    found = fit.extend(4000, display_progress=False).summary()["standardized"]
    errors = np.hypot(found["mcse"].to_numpy(), by_hand["mcse"].to_numpy())
    assert (abs(found["mean"].to_numpy() - by_hand["mean"].to_numpy()) < 4 * errors).all()
    assert "censored" not in repr(fit)


@pytest.mark.parametrize(
    "design", [overall.one_group_on_the_floor, overall.paired_with_one_unstable_measure]
)
def test_groups_from_one_network_do_not_differ(design):
    # At a rate of 2%, more than one in ten has a probability of 0.016.
    assert overall.conclusions(design, 10).count("differ") <= 1


@pytest.mark.parametrize("unknown", ["censored", "missing"])
def test_rows_that_are_repeated_in_clusters_give_the_intervals_of_the_rows_alone(unknown):
    data = chain(300)
    data = data.clip(lower=0.7) if unknown == "censored" else data.mask(chain(300, 2) > 0.6)
    options = {"edge_selection": False, "na_action": "impute", "iter": 1500, "chains": 2, **QUIET}
    data = data.dropna(how="all")
    repeated = bgms.bgm(pd.concat([data] * 6), cluster=np.tile(data.index, 6), **options)
    ratio = (repeated.edges()["sd"] / bgms.bgm(data, **options).edges()["sd"]).mean()
    # Without the allowance it is about 0.85. It is a first-order one, and may err on the wide side.
    assert 0.95 < ratio < 1.1


@pytest.mark.filterwarnings("ignore:.*is never:bgms.DataWarning")
def test_a_score_from_0_to_10_is_censored_if_one_group_sits_on_its_floor():
    group = np.repeat([0, 1], 1000)
    scores = (2 * chain(2000).add(2 * group - 1, axis=0)).round().clip(0, 10)
    scores["v3"] = (2 * chain(2000)["v3"] + 5).round().clip(0, 10)
    fit = bgms.bgm_compare(scores, group=group, **BRIEF)
    assert fit.variables["type"].tolist() == ["continuous"] * 3 + ["ordinal"]
    assert "present" not in set(fit.edges()["verdict"])
    assert_recovered(fit.group(0).edges(), PARTIAL)
    typed = bgms.bgm_compare(scores, group=group, variable_type="ordinal", **BRIEF)
    assert set(typed.variables["type"]) == {"ordinal"}
