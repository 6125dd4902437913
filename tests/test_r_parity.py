"""Our posterior for the bundled survey, against the figures that R bgms gives for it."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms

FIGURES = tomllib.loads((Path(__file__).parent / "r_posteriors/anes96.toml").read_text("utf-8"))
EDGES, THRESHOLDS = (
    pd.DataFrame(FIGURES[table]["rows"], columns=FIGURES[table]["columns"])
    for table in ("edges", "thresholds")
)
QUANTITIES = ["inclusion", "weight mean", "weight sd", "threshold mean", "threshold sd"]

BATCHES_PER_CHAIN = 10
# In standard errors. The first catches one wrong figure, and the second a small shift in many.
LARGEST_GAP = 4.5
LARGEST_TYPICAL_GAP = 1.6


def fit_with_priors_of_r(pseudolikelihood_weight):
    return bgms.bgm(
        bgms.datasets.anes96(discrete=True),
        interaction_prior=bgms.normal_prior(1),
        threshold_prior=bgms.beta_prime_prior(0.5, 0.5),
        edge_prior=bgms.bernoulli_prior(0.5),
        pseudolikelihood_weight=pseudolikelihood_weight,
        iter=4000,
        seed=1,
        display_progress=False,
    )


def gaps(terms, figures, ess, variance=None):
    """How many standard errors the means of `terms` (chain × draw × figure) lie from R's figures.

    Our error comes from the means of batches, and R's from its effective sample size.
    """
    batches = terms.reshape(len(terms) * BATCHES_PER_CHAIN, -1, terms.shape[2]).mean(axis=1)
    ours = batches.var(axis=0, ddof=1) / len(batches)
    theirs = (terms.var(axis=(0, 1)) if variance is None else variance) / ess
    return np.asarray((batches.mean(axis=0) - figures) / np.sqrt(ours + theirs))


def sd_terms(draws):
    """Terms whose mean is the standard deviation, with its error by the delta method."""
    sd = draws.std(axis=(0, 1))
    return (sd + (draws - draws.mean(axis=(0, 1))) ** 2 / sd) / 2


def gaps_from_r(fit):
    edges = list(EDGES["first"] + " – " + EDGES["second"])
    categories = [f"{row.variable} ({row.category})" for row in THRESHOLDS.itertuples()]
    weights = fit.draws("pairwise").sel(edge=edges).to_numpy()
    thresholds = fit.draws("main").sel(parameter=categories).to_numpy()
    assert weights.shape == fit.draws("pairwise").shape
    assert thresholds.shape == fit.draws("main").shape
    included = weights != 0
    # An edge that neither sampler ever dropped may still be absent from one draw in so many.
    pooled = (included.mean(axis=(0, 1)) + EDGES["inclusion"]) / 2
    inclusion_variance = np.maximum(pooled * (1 - pooled), 1 / included[..., 0].size)
    # The thresholds have no effective sample size on record, so they get the weights' smallest.
    least_ess = EDGES["mean_ess"].min()
    return {
        "inclusion": gaps(included, EDGES["inclusion"], EDGES["inclusion_ess"], inclusion_variance),
        "weight mean": gaps(weights, EDGES["mean"], EDGES["mean_ess"]),
        "weight sd": gaps(sd_terms(weights), EDGES["sd"], EDGES["mean_ess"]),
        "threshold mean": gaps(thresholds, THRESHOLDS["mean"], least_ess),
        "threshold sd": gaps(sd_terms(thresholds), THRESHOLDS["sd"], least_ess),
    }


def agrees(gaps):
    assert np.isfinite(gaps).all()
    return np.abs(gaps).max() < LARGEST_GAP and np.sqrt(np.mean(gaps**2)) < LARGEST_TYPICAL_GAP


@pytest.fixture(scope="module")
def at_full_weight():
    return gaps_from_r(fit_with_priors_of_r(1))


@pytest.fixture(scope="module")
def at_half_weight():
    return gaps_from_r(fit_with_priors_of_r(0.5))


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_the_model_of_r_gives_the_posterior_of_r(at_full_weight, quantity):
    assert agrees(at_full_weight[quantity]), at_full_weight[quantity].round(1)


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_another_posterior_is_told_apart(at_half_weight, quantity):
    assert not agrees(at_half_weight[quantity]), at_half_weight[quantity].round(1)
