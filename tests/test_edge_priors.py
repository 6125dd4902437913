import pickle

import numpy as np
import pandas as pd
import pytest

import bgms
from tests.priors import PLAIN

QUIET = {"seed": 1, "display_progress": False}


@pytest.fixture(scope="module")
def survey():
    """Two scales of six items, whose columns alternate."""
    rng = np.random.default_rng(1)
    traits = rng.normal(size=(1500, 2))
    items = {
        f"{scale}{item}": np.digitize(traits[:, k] + rng.normal(size=1500), [-0.7, 0.7])
        for item in range(6)
        for k, scale in enumerate("ab")
    }
    return pd.DataFrame(items)


@pytest.fixture(scope="module")
def blocks(survey):
    return bgms.bgm(survey, edge_prior=bgms.sbm_prior(), iter=500, **QUIET)


@pytest.fixture(scope="module")
def shared(survey):
    prior = bgms.beta_bernoulli_prior(2, 5)
    return bgms.bgm(survey.iloc[:300, :6], edge_prior=prior, iter=1000, **QUIET)


def test_clusters_name_the_scales(blocks, survey):
    clusters = blocks.clusters()
    wanted = {name: "ab".index(name[0]) for name in survey}
    assert clusters.mean_partition.to_dict() == clusters.modal_partition.to_dict() == wanted
    assert clusters.block_count.idxmax() == 2
    assert clusters.block_count.sum() == pytest.approx(1)
    assert clusters.log_bf_clustering == np.inf
    odds = clusters.block_count[2] / clusters.block_count[3]
    assert clusters.log_bf(2, 3) == pytest.approx(np.log(odds / 2))
    assert "block 1: b0, b1, b2, b3, b4, b5" in repr(clusters)


def test_co_clustering_is_the_share_of_draws(blocks):
    allocation = blocks.draws("allocation")
    assert allocation.dims == ("chain", "draw", "variable")
    labels = allocation.to_numpy().reshape(-1, 12)
    together = (labels[:, :, None] == labels[:, None, :]).mean(axis=0)
    np.testing.assert_allclose(blocks.clusters().co_clustering, together)
    mean = blocks.summary().edge_prior.loc["occupied blocks", "mean"]
    assert mean == pytest.approx(labels.max(axis=1).mean() + 1)


def test_theta_follows_the_graph(shared):
    theta = shared.draws("theta")
    assert theta.dims == ("chain", "draw")
    surprise = (theta - (2 + shared.draws("indicator").sum("edge")) / (2 + 5 + 15)).to_numpy()
    assert abs(surprise.mean()) < 4.5 * surprise.std() / np.sqrt(surprise.size)
    assert shared.summary().edge_prior.loc["theta", "mean"] == pytest.approx(float(theta.mean()))


@pytest.mark.parametrize(
    "prior", [bgms.beta_bernoulli_prior(1, 4), bgms.sbm_prior(alpha=4, beta_between=6, lambda_=2)]
)
def test_bayes_factors_are_one_when_the_data_count_for_nothing(survey, prior):
    options = {"pseudolikelihood_weight": 1e-12, "threshold_prior": bgms.normal_prior(), **QUIET}
    options["interaction_prior"] = bgms.normal_prior()
    fit = bgms.bgm(survey.iloc[:20, :4], edge_prior=prior, iter=5000, **options)
    edges = fit.edges()
    assert (edges["log_bf_mcse"] < 0.05).all()
    assert (edges["log_bf"].abs() < 4.5 * edges["log_bf_mcse"]).all()


def test_fits_survive_pickling(blocks, shared):
    assert pickle.loads(pickle.dumps(shared)).draws("theta").equals(shared.draws("theta"))
    copy = pickle.loads(pickle.dumps(blocks))
    assert copy.clusters().co_clustering.equals(blocks.clusters().co_clustering)


def test_a_fit_says_why_it_lacks_a_result(blocks, shared):
    with pytest.raises(ValueError, match="sbm_prior"):
        shared.clusters()
    with pytest.raises(ValueError, match="sbm_prior"):
        shared.draws("allocation")
    with pytest.raises(ValueError, match="beta_bernoulli_prior"):
        blocks.draws("theta")


def test_prior_draws_have_the_stated_moments():
    prior = bgms.sbm_prior(alpha=8, beta=2, alpha_between=1, beta_between=9, lambda_=3)
    draws = bgms.sample_sbm_prior(4, 20_000, edge_prior=prior)
    together = draws.allocations[:, 1] == draws.allocations[:, 3]
    probability = draws.pair_probability[:, 4]
    for values, mean in [
        (together, 2 * (3 - 1 + np.exp(-3)) / 3**2),
        (probability[together], 0.8),
        (probability[~together], 0.1),
    ]:
        assert abs(values.mean() - mean) < 4.5 * values.std() / np.sqrt(len(values))
    assert draws.num_blocks[:50].tolist() == [len(set(row)) for row in draws.allocations[:50]]


def assert_mean(draws, wanted):
    """The standard error comes from the means of 40 batches."""
    means = np.reshape(draws, (40, -1)).mean(axis=1)
    assert abs(means.mean() - wanted) < 4.5 * means.std(ddof=1) / np.sqrt(40)


@pytest.mark.parametrize("spec", ["hierarchical", "joint"])
def test_theta_keeps_its_prior_under_each_precision_prior(spec):
    prior = bgms.beta_bernoulli_prior()
    draws = bgms.sample_ggm_prior(3, 40_000, spec=spec, edge_prior=prior, delta=0)
    assert_mean(draws.theta, 0.5)
    assert_mean(draws.edge_indicators, 0.388 if spec == "joint" else 0.5)


@pytest.mark.parametrize("spec", ["hierarchical", "joint"])
def test_blocks_keep_their_prior_under_each_precision_prior(spec):
    prior = bgms.sbm_prior(alpha=8, beta_between=8)
    draws = bgms.sample_ggm_prior(6, 20_000, spec=spec, edge_prior=prior)
    assert_mean(draws.allocations[:, 0] == draws.allocations[:, 1], 2 / np.e)


def test_mixed_data_have_other_prior_odds_for_continuous_pairs_only(survey):
    noise = np.random.default_rng(2).normal(size=(3, 100))
    table = survey.iloc[:100, :2].assign(x=noise[0], y=noise[1], z=noise[2])
    options = {"precision_graph_prior": "joint", "delta": 0, "iter": 1000, **QUIET}
    order = ["x", "a0", "y", "b0", "z"]
    fit = bgms.bgm(table[order], **{**PLAIN, "edge_prior": bgms.beta_bernoulli_prior()}, **options)
    prior = fit.summary().indicator["prior_probability"]
    continuous = ["x – y", "x – z", "y – z"]
    np.testing.assert_allclose(prior[continuous], 0.388, atol=0.003)
    np.testing.assert_allclose(prior.drop(continuous), 0.5)


def test_the_joint_prior_pulls_an_uncorrected_theta_down():
    options = {"edge_prior": bgms.beta_bernoulli_prior(), "delta": 0, "apply_correction": False}
    draws = bgms.sample_ggm_prior(3, 40_000, spec="joint", **options)
    # k = 0 to 3 edges have the weights Z of their graphs, and then E[θ] = (k + 1)/5.
    assert_mean(draws.theta, np.average([0.2, 0.4, 0.6, 0.8], weights=[1, 0.491, 0.241, 0.132]))


def test_bad_constants_are_refused():
    with pytest.raises(ValueError, match="beta_between must be above 0"):
        bgms.sbm_prior(beta_between=0)
    with pytest.raises(ValueError, match="lambda between"):
        bgms.sample_sbm_prior(5, 10, edge_prior=bgms.sbm_prior(lambda_=1e9))
    with pytest.raises(ValueError, match="sbm_prior"):
        bgms.sample_sbm_prior(5, 10, edge_prior=bgms.beta_bernoulli_prior())
    with pytest.raises(ValueError, match="Lower n_samples"):
        bgms.sample_sbm_prior(5000, 10**6)
