"""The scales on which weights are reported."""

from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms._arguments import choice

if TYPE_CHECKING:
    from bgms.results.fit import Fit

Scale: TypeAlias = Literal["weight", "log_odds", "partial_correlation"]

WEIGHT = "weight ω"
_ESTIMATES = ["mean", "sd", "lower", "upper"]


def on_scale(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    """The table, with its scale in ``attrs`` and in the corner where it prints."""
    table = table.rename_axis(columns=scale)
    table.attrs["scale"] = scale
    return table


def weights_on(fit: "Fit", scale: Scale) -> tuple[pd.DataFrame, str]:
    """The estimates of the pairs that have this scale, indexed by pair number, and its name."""
    weights = fit._weights()
    if choice("scale", scale, "weight", "log_odds", "partial_correlation") == "weight":
        return weights, WEIGHT
    if scale == "partial_correlation":
        if not _pairs_within(fit, continuous=True).any():
            raise ValueError(
                "Partial correlations need two continuous variables, which this fit lacks."
            )
        return fit._continuous.correlation_estimates, "partial correlation"
    weights = weights[_pairs_within(fit, continuous=False)]
    if weights.empty:
        raise ValueError("Log odds ratios need two discrete variables, which this fit lacks.")
    return weights.assign(**(2 * weights[_ESTIMATES])), "log odds ratio"


def matrix(fit: "Fit", scale: Scale) -> pd.DataFrame:
    """The posterior means, with NaN for the pairs that lack this scale."""
    weights, name = weights_on(fit, scale)
    means = fit._pairs.matrix(weights["mean"].reindex(range(len(fit._pairs))))
    means.attrs["scale"] = name
    return means


def _pairs_within(fit: "Fit", *, continuous: bool) -> NDArray[np.bool_]:
    members = np.array([(v.kind == "continuous") == continuous for v in fit.data.variables])
    return np.asarray(members[fit._pairs.first] & members[fit._pairs.second])
