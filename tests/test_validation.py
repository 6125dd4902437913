"""The quick part of docs/validation.md."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate

from validation import calibration, coverage
from validation.calibration import DEFAULTS, FAULTS, LIMIT, Case
from validation.network import Network
from validation.prior import Prior

DATA_SETS = 80


@pytest.mark.parametrize(
    "case",
    [
        Case(DEFAULTS, "gibbs"),
        Case(replace(DEFAULTS, discrete=1), "nuts"),
        Case(replace(DEFAULTS, discrete=4), "nuts"),
        Case(Prior(scale=0.3, discrete=2), "nuts", imputed=True),
        Case(Prior("normal", "hierarchical", "blocks"), "gibbs", imputed=True),
        Case(Prior("Cauchy", "hierarchical", "Beta-Bernoulli"), "nuts"),
        Case(Prior("normal", "joint"), "adaptive-metropolis"),
        Case(Prior("normal", "hierarchical", discrete=1), "nuts", imputed=True),
    ],
    ids=str,
)
def test_true_parameters_rank_uniformly_among_the_draws(case):
    scores = calibration.z_scores(case, DATA_SETS)
    assert (scores.abs() < LIMIT).all(), scores


@pytest.mark.parametrize("fault", ["doubled odds", "dropped Jacobian"])
def test_a_planted_fault_fails_that_test(fault):
    assert calibration.z_scores(FAULTS[fault], DATA_SETS).abs().max() > LIMIT


@pytest.mark.parametrize("model", ["ordinal", "mixed"])
def test_intervals_cover_at_the_default_weight_and_not_at_weight_one(model):
    design = coverage.Design(model, "dense", 2000)
    share, error = coverage.rate(coverage.outcomes(design, "default", 25), "Edges")
    assert 0.92 - 2 * error < share < 0.97 + 2 * error
    if model == "ordinal":
        share, error = coverage.rate(coverage.outcomes(design, "weight 1", 25), "Edges")
        assert share < 0.92 - 2 * error


def test_simulated_data_have_the_moments_of_the_joint_density():
    weights = np.array([[0, 0.3, -0.2], [0.3, 0, 0.4], [-0.2, 0.4, -0.8]])
    network = Network([np.array([0.5]), np.array([-1.0, -2.0])], weights, np.array([0.7]))
    data = network.simulate(100_000, np.random.default_rng(1))
    standard = np.column_stack([data[:, :2], (data[:, 2] - data[:, 2].mean()) / data[:, 2].std()])

    for rows, model in [(data, network), (standard, network.standardised(data))]:

        def moments(y, model=model):
            total = np.zeros((4, 4))
            for a, b in itertools.product(range(2), range(3)):
                w, main = model.weights, [np.append(0, t) for t in model.thresholds]
                log = (
                    main[0][a]
                    + main[1][b]
                    + 2 * (w[0, 1] * a * b + (w[0, 2] * a + w[1, 2] * b) * y)
                )
                mass = np.exp(log + w[2, 2] * (y - model.means[0]) ** 2)
                total += mass * np.outer([1, a, b, y], [1, a, b, y])
            return total

        exact = integrate.quad_vec(moments, -12, 12)[0]
        padded = np.column_stack([np.ones(len(rows)), rows])
        products = padded[:, :, None] * padded[:, None, :]
        error = products.std(axis=0) / np.sqrt(len(rows))
        assert (abs(products.mean(axis=0) - exact / exact[0, 0]) <= 4 * error).all()
