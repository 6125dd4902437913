"""Priors on weights, thresholds and means."""

from typing import Any

from bgms.priors.base import Prior, positive_prior, require_family


def normal_prior(scale: float = 1.0) -> Prior:
    """A normal prior with mean 0 and standard deviation `scale`."""
    return positive_prior("normal", scale=scale)


def cauchy_prior(scale: float = 1.0) -> Prior:
    """A Cauchy prior centred on 0, with half its mass within ±`scale`."""
    return positive_prior("cauchy", scale=scale)


def beta_prime_prior(alpha: float = 0.5, beta: float = 0.5) -> Prior:
    """The prior on x under which logistic(x) has a Beta(`alpha`, `beta`) distribution."""
    return positive_prior("beta-prime", alpha=alpha, beta=beta)


def encode_parameter_prior(argument: str, prior: object) -> dict[str, Any]:
    """A prior on a real parameter, as the core reads it."""
    checked = require_family(argument, prior, "normal", "cauchy", "beta-prime")
    return {checked.family: checked.constants}
