"""The scales on which weights are reported."""

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from bgms._arguments import choice

if TYPE_CHECKING:
    from bgms.results.shared import Results

Scale: TypeAlias = Literal["weight", "standardized", "log_odds", "partial_correlation"]

# The scales that every pair has.
Common: TypeAlias = Literal["weight", "standardized"]

WEIGHT, STANDARDIZED = "weight ω", "standardised weight"
_NEEDS = {
    "log_odds": "Log odds ratios need two discrete variables",
    "partial_correlation": "Partial correlations need two continuous variables",
}
_ESTIMATES = ["mean", "sd", "lower", "upper"]


def on_scale(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    """The table, with its scale in ``attrs`` and in the corner where it prints."""
    table = table.rename_axis(columns=scale)
    table.attrs["scale"] = scale
    return table


def is_standardized(scale: object) -> bool:
    """Which of the two scales that every pair has is asked for."""
    return choice("scale", scale, "weight", "standardized") == "standardized"


def available(fit: "Results") -> list[Scale]:
    """The scales that at least one pair has."""
    continuous = sum(variable.kind == "continuous" for variable in fit.data.variables)
    members: dict[Scale, int] = {
        "weight": len(fit.data.variables),
        "log_odds": len(fit.data.variables) - continuous,
        "partial_correlation": continuous,
        "standardized": len(fit.data.variables),
    }
    return [scale for scale, count in members.items() if count > 1]


def weights_on(fit: "Results", scale: Scale) -> tuple[pd.DataFrame, str]:
    """The estimates of the pairs that have this scale, indexed by pair number, and its name."""
    if choice("scale", scale, *get_args(Scale)) not in available(fit):
        raise ValueError(f"{_NEEDS[scale]}, which this fit lacks.")
    if scale == "weight":
        return fit._weights(), WEIGHT
    if scale == "standardized":
        return fit._standardized_weights(), STANDARDIZED
    discrete = np.array([variable.kind != "continuous" for variable in fit.data.variables])
    if scale == "partial_correlation":
        continuous = ~discrete[fit._pairs.first] & ~discrete[fit._pairs.second]
        return fit._standardized_weights()[continuous], "partial correlation"
    weights = fit._weights()[discrete[fit._pairs.first] & discrete[fit._pairs.second]]
    return weights.assign(**(2 * weights[_ESTIMATES])), "log odds ratio"


def matrix(fit: "Results", scale: Scale) -> pd.DataFrame:
    """The posterior means, with NaN for the pairs that lack this scale."""
    weights, name = weights_on(fit, scale)
    means = fit._pairs.matrix(weights["mean"].reindex(range(len(fit._pairs))))
    means.attrs["scale"] = name
    return means
