"""The scales on which weights are reported."""

from typing import TYPE_CHECKING, Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from bgms._arguments import choice

if TYPE_CHECKING:
    from bgms.results.fit import Fit
    from bgms.results.shared import Results

Scale: TypeAlias = Literal["weight", "log_odds", "partial_correlation"]

WEIGHT = "weight ω"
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


def available(fit: "Results") -> list[Scale]:
    """The scales that at least one pair has."""
    continuous = sum(variable.kind == "continuous" for variable in fit.data.variables)
    members: dict[Scale, int] = {
        "weight": len(fit.data.variables),
        "log_odds": len(fit.data.variables) - continuous,
        "partial_correlation": continuous,
    }
    return [scale for scale, count in members.items() if count > 1]


def weights_on(fit: "Results", scale: Scale) -> tuple[pd.DataFrame, str]:
    """The estimates of the pairs that have this scale, indexed by pair number, and its name."""
    if choice("scale", scale, *get_args(Scale)) not in available(fit):
        raise ValueError(f"{_NEEDS[scale]}, which this fit lacks.")
    if scale == "weight":
        return fit._weights(), WEIGHT
    if scale == "partial_correlation":
        return cast("Fit", fit)._continuous.correlation_estimates, "partial correlation"
    discrete = np.array([variable.kind != "continuous" for variable in fit.data.variables])
    weights = fit._weights()[discrete[fit._pairs.first] & discrete[fit._pairs.second]]
    return weights.assign(**(2 * weights[_ESTIMATES])), "log odds ratio"


def matrix(fit: "Results", scale: Scale) -> pd.DataFrame:
    """The posterior means, with NaN for the pairs that lack this scale."""
    weights, name = weights_on(fit, scale)
    means = fit._pairs.matrix(weights["mean"].reindex(range(len(fit._pairs))))
    means.attrs["scale"] = name
    return means
