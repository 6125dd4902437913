"""Priors on weights, thresholds and means."""

from dataclasses import replace
from typing import Any

from bgms._arguments import flag
from bgms.priors.base import Prior, positive_prior, require_family

# What the name of a family starts with, in `Fit.settings`, if the prior is standardised.
STANDARDIZED = "standardized-"


def normal_prior(scale: float = 1.0, *, standardized: bool = False) -> Prior:
    """A normal prior with mean 0 and standard deviation `scale`.

    If it is `standardized`, it is on a scale that no unit or coding changes: the standardised
    weight or, for a mean, standard deviations from the column's own mean.
    """
    prior = positive_prior("normal", scale=scale)
    return replace(prior, standardized=flag("standardized", standardized))


def cauchy_prior(scale: float = 1.0, *, standardized: bool = False) -> Prior:
    """A Cauchy prior centred on 0, with half its mass within ±`scale`. See `normal_prior`."""
    prior = positive_prior("cauchy", scale=scale)
    return replace(prior, standardized=flag("standardized", standardized))


def beta_prime_prior(alpha: float = 0.5, beta: float = 0.5) -> Prior:
    """The prior on x under which logistic(x) has a Beta(`alpha`, `beta`) distribution."""
    return positive_prior("beta-prime", alpha=alpha, beta=beta)


def pseudo_row_prior(rows: float = 1.0) -> Prior:
    """A prior on a discrete variable's main effects that is worth so many imaginary `rows`.

    In them the other variables are at their means, and this one is spread evenly over its
    categories. So it is the same whichever end of any variable is called low.
    """
    return positive_prior("pseudo-row", rows=rows)


def encode_parameter_prior(argument: str, prior: object, *others: str) -> dict[str, Any]:
    """A prior on a real parameter, or one of the `others` families, as the core reads it."""
    checked = require_family(argument, prior, "normal", "cauchy", "beta-prime", *others)
    return {STANDARDIZED * checked.standardized + checked.family: checked.constants}
