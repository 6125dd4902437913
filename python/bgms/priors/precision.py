"""Priors on the precision matrix of continuous variables."""

from typing import Any

from bgms._arguments import real
from bgms.priors.base import Prior, positive_prior, require_family

# The values of `precision_graph_prior`.
GRAPH_PRIORS = ("hierarchical", "joint")


def gamma_prior(
    shape: float = 1.0, rate: float | None = None, *, eta: float | None = None
) -> Prior:
    """A gamma prior on half of each diagonal entry of the precision matrix.

    Parameters
    ----------
    shape
        The shape; 1 gives `exponential_prior`.
    rate, eta
        Give at most one. With `eta`, the rate is `eta` divided by the scale of
        `interaction_prior`, so that this scale changes neither the prior of the graph nor that of
        the partial correlations. Beside a standardised slab, each variable is in units of its
        residual standard deviation, and the default is ``rate=1``. Otherwise it is ``eta=1``.
    """
    return positive_prior("gamma", shape=shape, **_rate_or_eta(rate, eta))


def exponential_prior(rate: float | None = None, *, eta: float | None = None) -> Prior:
    """`gamma_prior` with a shape of 1."""
    return positive_prior("exponential", **_rate_or_eta(rate, eta))


def _rate_or_eta(rate: float | None, eta: float | None) -> dict[str, float]:
    if rate is None:
        return {} if eta is None else {"eta": eta}
    if eta is not None:
        raise ValueError("Give rate or eta, not both: eta is the rate times the slab's scale.")
    return {"rate": rate}


def encode_precision_prior(scale_prior: object, delta: object) -> dict[str, Any]:
    """The options `precision_scale_prior` and `delta`, as the core reads them."""
    constants = require_family(
        "precision_scale_prior", scale_prior, "gamma", "exponential"
    ).constants
    forms = {"eta": "eta", "rate": "absolute"}
    rate = {form: constants[name] for name, form in forms.items() if name in constants} or "auto"
    return {
        "precision_scale_prior": {"shape": constants.get("shape", 1.0), "rate": rate},
        "delta": None if delta is None else real("delta", delta),
    }
