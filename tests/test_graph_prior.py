"""The hierarchical graph prior, its engine and its gauge, and draws of graphs."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bgms
from bgms.planning import EngineCache
from tests.priors import PLAIN

METHODS = "calibrated", "surface", "additive"


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(40, 6))
    values[:, 1:] += 0.5 * values[:, :-1]
    return pd.DataFrame(values, columns=list("abcdef"))


def fit(data, **options):
    return bgms.bgm(data, **{"seed": 1, "chains": 2, "display_progress": False, **options})


def assert_mean(draws, wanted):
    batches = np.asarray(draws, float).reshape(40, -1).mean(axis=1)
    assert abs(batches.mean() - wanted) < 4.5 * stats.sem(batches)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("slab", "density"), [("normal", stats.norm), ("cauchy", stats.cauchy)])
def test_an_isolated_edge_has_the_ratio_of_its_pair_integrals(method, slab, density):
    delta, eta = 0.7, 1.5
    at_zero = special.gamma(delta + 1) / (2 * eta ** (delta + 1))
    present = integrate.quad(
        lambda c: 2 * c ** (delta + 1) * special.kv(delta + 1, 2 * eta * c) * density.pdf(c), 0, 60
    )[0]
    found = bgms.log_zratio(np.eye(2), [(1, 0)], delta=delta, eta=eta, slab=slab, method=method)
    assert found == pytest.approx([np.log(at_zero / present)], abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([[0, 1], [0, 0]], [(0, 1)]), {}, "adjacency must be symmetric"),
        ((np.zeros((2, 3)), [(0, 1)]), {}, "2 × 2 matrix"),
        ((np.zeros((3, 3)), [(1, 3)]), {}, r"numbered 0 to 2, not \(1, 3\)"),
        ((np.zeros((3, 3)), [(1, 1)]), {}, "two different nodes"),
        ((np.zeros((3, 3)), (0, 1)), {}, "must have rows"),
        ((np.zeros((3, 3)), [(0, 1)]), {"delta": -1}, "delta needs a value between 0"),
        ((np.zeros((3, 3)), [(0, 1)]), {"method": "exact"}, "method must be one of"),
    ],
)
def test_log_zratio_refuses_bad_arguments(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        bgms.log_zratio(*arguments, **options)


def test_the_posterior_matches_an_average_over_each_graphs_own_prior(data):
    """With three variables, each graph's evidence is a mean over independent prior draws."""
    rows = data.iloc[:8, :3]
    centred = ((rows - rows.mean()) / rows.std()).to_numpy()
    rng, (first, second) = np.random.default_rng(2), np.triu_indices(3, 1)
    graphs, batches = np.array(list(itertools.product((0, 1), repeat=3))), []
    for _ in range(20):
        evidence = []
        for graph in graphs:
            theta = np.eye(3) * rng.exponential(2, (20_000, 1, 3))
            theta[:, first, second] = theta[:, second, first] = (
                rng.normal(0, 2, (20_000, 3)) * graph
            )
            determinant = np.linalg.det(theta)
            inside = (determinant > 0) & (np.linalg.det(theta[:, :2, :2]) > 0)
            theta, determinant = theta[inside], determinant[inside]
            trace = (theta * (centred.T @ centred)).sum(axis=(1, 2))
            likelihood = determinant**3.5 * np.exp(-trace / 2)
            evidence.append(np.average(likelihood, weights=determinant ** (np.log(3) / 2)))
        batches.append(np.average(graphs, axis=0, weights=evidence))
    result = fit(rows, variable_type="continuous", iter=10_000, **PLAIN).summary().indicator
    error = np.hypot(stats.sem(batches), result["mcse"])
    assert (abs(result["inclusion_probability"] - np.mean(batches, axis=0)) < 4.5 * error).all()
    assert result["prior_probability"].tolist() == [0.5] * 3


def test_in_mixed_data_only_continuous_pairs_carry_the_ratio(data):
    """With two continuous variables, J is a constant that can be put into their prior odds."""
    mixed = data.iloc[:, :4].assign(a=data["a"] > 0, c=data["c"] > 0)
    probabilities = np.full((4, 4), 0.5)
    probabilities[1, 3] = probabilities[3, 1] = special.expit(
        bgms.log_zratio(np.eye(2), [(0, 1)])[0]
    )
    by_pair = {**PLAIN, "edge_prior": bgms.bernoulli_prior(probabilities)}
    joint, hierarchical = fit(mixed, precision_graph_prior="joint", **by_pair), fit(mixed, **PLAIN)
    first, second = (result.summary().indicator for result in (joint, hierarchical))
    difference = first["inclusion_probability"] - second["inclusion_probability"]
    assert (abs(difference) < 4.5 * np.hypot(first["mcse"], second["mcse"])).all()
    # A decided edge may wait for up to 32 iterations.
    assert hierarchical.zratio_diagnostics["evaluations"].between(2000 // 32, 250 + 2000).all()


def test_a_default_fit_is_hierarchical_and_its_gauge_is_silent(data):
    result = fit(data)
    table = result.zratio_diagnostics
    assert result.settings["precision_graph_prior"] == "hierarchical"
    assert list(table.index) == [0, 1]
    assert not table["flagged"].any()
    assert (table["method"] == "calibrated").all()
    assert table["evaluations"].between(15 * 2000, 15 * (2000 + result.settings["warmup"])).all()
    assert (table["cache_hits"] + table["cache_misses"] == table["evaluations"]).all()
    assert table["block_sizes"].map(len).tolist() == table["moves_audited"].tolist()
    assert "calibrated estimator" in result.methods()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).zratio_diagnostics, table)


def test_fits_without_zratios_or_without_the_gauge_have_no_diagnostics(data):
    for options in {"precision_graph_prior": "joint"}, {"edge_selection": False}:
        result = fit(data, **options)
        assert result.zratio_diagnostics is None
        assert result.zratio_counters is None
    unaudited = fit(data, zratio_gauge_sweeps=0)
    assert unaudited.zratio_diagnostics is None
    assert len(unaudited.zratio_counters) == 2


@pytest.mark.parametrize("method", METHODS)
def test_draws_ignore_threads_and_what_the_process_has_kept(data, method, monkeypatch):
    results = []
    for cores in 1, 2:
        monkeypatch.setattr("bgms.planning.ENGINE_CACHE", EngineCache())
        results += [fit(data, cores=cores, zratio_method=method) for _ in ("cold", "warm")]
    for result in results:
        assert result.draws("pairwise").equals(results[0].draws("pairwise"))
    misses = [result.zratio_counters["cache_misses"].sum() for result in results]
    assert [count > 0 for count in misses] == [True, False, True, False]


def test_constants_are_built_once_for_a_cell_whatever_the_scale(data, monkeypatch, capsys):
    monkeypatch.setattr("bgms.planning.ENGINE_CACHE", EngineCache())
    for scale in 1, 0.3:
        fit(data, interaction_prior=bgms.normal_prior(scale), display_progress=True)
        assert ("Normalising the graph prior" in capsys.readouterr().err) == (scale == 1)


def test_priors_that_the_engine_lacks_are_refused_with_the_remedy(data):
    diagonal = bgms.exponential_prior(rate=1)
    with pytest.raises(ValueError, match="joint precision_graph_prior"):
        fit(data, interaction_prior=bgms.beta_prime_prior(), precision_scale_prior=diagonal)
    with pytest.raises(ValueError, match="joint precision_graph_prior"):
        fit(data, precision_scale_prior=bgms.gamma_prior(500))


def test_a_prior_chain_returns_the_edge_prior_with_its_gauge():
    draws = bgms.sample_ggm_prior(
        8, 4000, spec="hierarchical", edge_prior=bgms.bernoulli_prior(0.2)
    )
    assert_mean(draws.edge_indicators, 0.2)
    assert not draws.zratio_diagnostics["flagged"].any()
    unaudited = bgms.sample_ggm_prior(3, 5, spec="hierarchical", zratio_diagnostics=False)
    assert unaudited.zratio_diagnostics is None


def test_edges_at_even_odds_do_not_alternate_in_step():
    weak = bgms.exponential_prior(eta=0.01)
    draws = bgms.sample_ggm_prior(6, 8000, spec="hierarchical", precision_scale_prior=weak)
    # The count of 15 independent edges has the variance 15/4.
    assert_mean((draws.edge_indicators.sum(axis=1) - 7.5) ** 2, 3.75)


def test_too_few_draws_of_a_slow_hyperparameter_are_named():
    with pytest.warns(bgms.SamplerWarning, match="Raise n_samples"):
        bgms.sample_graph_prior(20, 500, spec="joint", edge_prior=bgms.beta_bernoulli_prior())


def test_the_gauge_warns_where_the_additive_estimator_fails():
    dense = {"spec": "hierarchical", "delta": 0, "edge_prior": bgms.bernoulli_prior(0.9)}
    with pytest.warns(bgms.SamplerWarning, match="reverse up to .*calibrated zratio_method"):
        draws = bgms.sample_ggm_prior(25, 200, n_warmup=100, zratio_method="additive", **dense)
    assert draws.zratio_diagnostics["flagged"].all()
    sound = bgms.sample_ggm_prior(25, 200, n_warmup=100, **dense)
    assert not sound.zratio_diagnostics["flagged"].any()


def test_exact_graph_draws_follow_their_hyperparameters():
    draws = bgms.sample_graph_prior(5, 8000, edge_prior=bgms.beta_bernoulli_prior(2, 5))
    assert len(draws.pair_names) == 10
    assert_mean(draws.theta, 2 / 7)
    assert_mean(draws.edge_indicators[:, 0] * draws.edge_indicators[:, 9], 2 * 3 / (7 * 8))
    assert_mean(draws.edge_indicators[:, 3] * draws.theta, 2 * 3 / (7 * 8))

    blocks = bgms.sample_graph_prior(3, 8000, edge_prior=bgms.sbm_prior(9, 1, 1, 9))
    together = blocks.allocations[:, 0] == blocks.allocations[:, 1]
    assert_mean(blocks.edge_indicators[:, 0] - np.where(together, 0.9, 0.1), 0)


def test_hyperparameters_can_be_fixed_under_both_specifications():
    assert_mean(bgms.sample_graph_prior(4, 4000, theta=0.3).edge_indicators, 0.3)
    blocks = {"allocations": [1, 0, 1], "block_probs": [[0.5, 0.1], [0.1, 0.8]]}
    draws = bgms.sample_graph_prior(3, 4000, **blocks)
    for indicators, wanted in zip(draws.edge_indicators.T, (0.1, 0.8, 0.1), strict=True):
        assert_mean(indicators, wanted)
    # Two variables have one edge, whose odds the joint prior divides by the isolated constant.
    odds = 0.3 / 0.7 / np.exp(bgms.log_zratio(np.eye(2), [(0, 1)])[0])
    joint = bgms.sample_graph_prior(2, 8000, spec="joint", theta=0.3)
    assert_mean(joint.edge_indicators, odds / (1 + odds))
    with pytest.raises(ValueError, match="numbered 0 to 1"):
        bgms.sample_graph_prior(3, 10, **{**blocks, "allocations": [1, 2, 1]})
    with pytest.raises(ValueError, match="give both"):
        bgms.sample_graph_prior(3, 10, allocations=[0, 0, 0])
