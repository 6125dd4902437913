"""Networks of continuous variables, and the prior of their precision matrix."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bgms
from tests.priors import PLAIN

NAMES = ["a", "b", "c", "d"]
THETA = np.array([[2, -0.8, 0, 0], [-0.8, 2, 0.7, 0], [0, 0.7, 1, 0], [0, 0, 0, 0.5]])
UNITS = np.array([1, 100, 0.01, 5])


def simulate(rows=600):
    values = np.random.default_rng(1).multivariate_normal(np.zeros(4), np.linalg.inv(THETA), rows)
    return pd.DataFrame(values, columns=NAMES)


def run(data, **options):
    options = {"precision_graph_prior": "joint", "seed": 1, "display_progress": False, **options}
    return bgms.bgm(data, **options)


def assert_mean(draws, wanted, error_of_wanted=0.0):
    """Within 4.5 standard errors, from the means of 40 batches."""
    batches = np.asarray(draws).reshape(40, -1).mean(axis=1)
    error = np.hypot(batches.std(ddof=1) / np.sqrt(40), error_of_wanted)
    assert abs(batches.mean() - wanted) < 4.5 * error


@pytest.fixture(scope="module")
def fit():
    return run(simulate() * UNITS + 1000)


def test_the_graph_and_the_precision_are_recovered(fit):
    edges = fit.edges()
    assert list(edges.index[edges["verdict"] == "present"]) == [0, 3]
    assert fit.settings["update_method"] == "gibbs"
    scales = fit.scaling["scale"].to_numpy() / UNITS
    sd = fit.draws("precision").std(("chain", "draw")).to_numpy() / np.outer(scales, scales)
    error = fit.unstandardized_precision.to_numpy() * np.outer(UNITS, UNITS) - THETA
    assert (np.abs(error) < 4.5 * sd).all()
    np.testing.assert_allclose(fit.scaling["center"], (simulate() * UNITS + 1000).mean())


def test_units_matter_only_without_standardisation(fit):
    pd.testing.assert_frame_equal(run(simulate()).edges(), fit.edges(), rtol=1e-5)
    raw = run(simulate() * UNITS, standardize=False)
    assert raw.precision.loc["b", "b"] < 1e-3 < fit.precision.loc["b", "b"]
    assert raw.precision.equals(raw.unstandardized_precision)
    assert "standardised" in repr(fit)
    assert "own units" in repr(raw)
    assert fit.precision.attrs["scale"] != raw.precision.attrs["scale"]


def test_every_draw_is_transformed_before_it_is_summarised(fit):
    theta = fit.draws("precision").to_numpy()
    first, second = np.triu_indices(4, 1)
    diagonal, entries = np.einsum("...jj->...j", theta), theta[..., first, second]
    assert (np.linalg.eigvalsh(theta) > 0).all()
    assert ((entries != 0) == fit.draws("indicator")).all()
    np.testing.assert_array_equal(entries, -2 * fit.draws("pairwise"))

    correlations = -entries / np.sqrt(diagonal[..., first] * diagonal[..., second])
    np.testing.assert_allclose(fit.draws("partial_correlation"), correlations)
    np.testing.assert_allclose(fit.draws("residual_variance"), 1 / diagonal)
    np.testing.assert_allclose(fit.precision, theta.mean((0, 1)))
    np.testing.assert_allclose(fit.residual_variances, (1 / diagonal).mean((0, 1)))
    means = correlations.mean((0, 1))
    np.testing.assert_allclose(fit.partial_correlations.to_numpy()[first, second], means)
    np.testing.assert_allclose(fit.edges(scale="partial_correlation")["mean"], means)

    summary = fit.summary()
    for name, draws in {
        "precision": np.concatenate([diagonal, entries], axis=2),
        "residual_variance": 1 / diagonal,
        "partial_correlation": correlations,
    }.items():
        bounds = np.quantile(draws, [0.025, 0.975], axis=(0, 1))
        wanted = np.array([draws.mean((0, 1)), draws.std((0, 1), ddof=1), *bounds]).T
        np.testing.assert_allclose(summary[name][["mean", "sd", "lower", "upper"]], wanted)
    assert "main" not in summary
    assert "Precision matrix, standardised" in repr(summary)


def test_a_fit_survives_pickle_and_describes_its_priors(fit):
    assert pickle.loads(pickle.dumps(fit)).partial_correlations.equals(fit.partial_correlations)
    assert "Gamma(1, rate 1) on half of each diagonal entry" in fit.methods()


def test_what_a_model_lacks_is_explained(fit):
    with pytest.raises(ValueError, match="no main effects"):
        fit.draws("main")
    with pytest.raises(ValueError, match="two discrete variables"):
        _ = fit.log_odds
    with pytest.raises(ValueError, match="need continuous variables"):
        _ = run(simulate() > 0).precision


@pytest.mark.parametrize(
    ("options", "direction"),
    [
        ({"delta": 30}, 1),
        ({"precision_scale_prior": bgms.gamma_prior(30)}, 1),
        ({"precision_scale_prior": bgms.exponential_prior(rate=30)}, -1),
        ({"precision_scale_prior": bgms.exponential_prior(eta=30)}, -1),
    ],
)
def test_each_prior_option_moves_the_diagonal(options, direction):
    plain, moved = (run(simulate(30), **chosen).precision.loc["d", "d"] for chosen in ({}, options))
    assert direction * np.log(moved / plain) > 0.5


def test_eta_is_the_rate_times_the_scale_of_the_slab():
    priors = bgms.gamma_prior(2, eta=3), bgms.gamma_prior(2, rate=6)
    slab = bgms.cauchy_prior(0.5)
    by_eta, by_rate = (
        run(simulate(30), interaction_prior=slab, precision_scale_prior=p) for p in priors
    )
    assert by_eta.precision.equals(by_rate.precision)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interaction_prior": bgms.beta_prime_prior()}, "a rate of its own"),
        (
            {
                "interaction_prior": bgms.beta_prime_prior(),
                "precision_scale_prior": bgms.exponential_prior(rate=1),
                "update_method": "gibbs",
            },
            "normal or Cauchy",
        ),
        ({"precision_scale_prior": bgms.normal_prior()}, "gamma_prior"),
        ({"interaction_prior": bgms.gamma_prior()}, "normal_prior"),
        ({"delta": -1}, "delta must be between 0"),
        ({"precision_graph_prior": "flat"}, "precision_graph_prior must be one of"),
    ],
)
def test_unsupported_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        run(simulate(30), **options)


def test_a_rate_is_given_once():
    with pytest.raises(ValueError, match="not both"):
        bgms.gamma_prior(2, rate=1, eta=1)


def test_bayes_factors_divide_by_the_true_prior_odds():
    table = run(simulate().iloc[:, :3], **PLAIN).summary().indicator
    # The odds are estimated to 0.01 on the log scale, which is 0.0024 here.
    np.testing.assert_allclose(table["prior_probability"], 0.374, atol=4.5 * 0.0024)
    weak = table.iloc[1]
    odds = weak[["inclusion_probability", "prior_probability"]].map(lambda p: p / (1 - p))
    assert weak["log_bf"] == pytest.approx(np.log(odds.iloc[0] / odds.iloc[1]))


@pytest.mark.parametrize("method", ["gibbs", "nuts", "adaptive-metropolis"])
def test_the_joint_prior_has_its_known_edge_density(method):
    draws = bgms.sample_ggm_prior(3, 20_000, spec="joint", update_method=method)
    assert_mean(draws.edge_indicators, 0.374, 0.001)
    assert ((draws.K_offdiag != 0) == draws.edge_indicators).all()


def test_the_prior_on_a_fixed_graph_matches_rejection_sampling():
    graph = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    draws = bgms.sample_ggm_prior(3, 20_000, edge_indicators=graph, delta=0)
    assert (draws.edge_indicators == [1, 0, 0]).all()
    assert not draws.K_offdiag[:, 1:].any()
    assert draws.offdiag_names[0] == "V1 – V2"
    assert draws.theta is None

    rng = np.random.default_rng(1)
    (a, b), entry = rng.exponential(2, (2, 2_000_000)), rng.normal(0, 2, 2_000_000)
    kept = a * b > entry**2
    assert_mean(draws.K_diag[:, 0], a[kept].mean(), 0.003)
    assert_mean(draws.K_offdiag[:, 0] ** 2, (entry[kept] ** 2).mean(), 0.003)
    assert_mean(draws.K_diag[:, 2], 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edge_indicators": np.ones((2, 2))}, "3 × 3"),
        ({"edge_indicators": np.triu(np.ones((3, 3)))}, "symmetric"),
        ({"edge_indicators": np.ones((3, 3)), "spec": "joint"}, "fixes the graph"),
        ({"edge_prior": bgms.bernoulli_prior(0.2)}, "graph that is drawn"),
        ({"n_samples": 10**9}, "Lower n_samples"),
    ],
)
def test_the_prior_sampler_refuses_what_it_cannot_draw(options, message):
    with pytest.raises(ValueError, match=message):
        bgms.sample_ggm_prior(**{"p": 3, "n_samples": 10, **options})
