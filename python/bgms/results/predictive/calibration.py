"""Calibration curves."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data import Name
from bgms.results.predictive.options import listed
from bgms.results.summary import format_table

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing

_PANELS_SHOWN = 12


class Calibration:
    """How often events happened, against the probability that was predicted for them.

    Attributes
    ----------
    curves
        By `variable` and `predicted` probability: the `observed` frequency, and the band from
        `lower` to `upper` in which it should lie.
    summary
        By variable, worst first: the mean and the largest distance from the diagonal, and the
        share of the curve that is outside its band.
    in_sample
        Whether the rows were the fitted ones, which flatter the model.
    """

    def __init__(
        self, names: "pd.Index[Any]", curves: NDArray[np.float64], *, in_sample: bool
    ) -> None:
        """`curves` is variable × (observed, lower, upper) × grid."""
        observed, lower, upper = curves.transpose(1, 0, 2)
        grid = np.arange(curves.shape[2]) / (curves.shape[2] - 1)
        self.in_sample = in_sample
        self.curves = pd.DataFrame(
            {"observed": observed.ravel(), "lower": lower.ravel(), "upper": upper.ravel()},
            pd.MultiIndex.from_product([names, pd.Index(grid)], names=["variable", "predicted"]),
        )
        distance, outside = np.abs(observed - grid), (observed < lower) | (observed > upper)
        summary = {
            "mean_dev": distance.mean(axis=1),
            "max_dev": distance.max(axis=1),
            "share_outside_band": np.where(np.isnan(observed), np.nan, outside).mean(axis=1),
        }
        self.summary = pd.DataFrame(summary, names).sort_values("max_dev", ascending=False)

    def __repr__(self) -> str:
        rows = "the fitted rows, which is optimistic" if self.in_sample else "new rows"
        return f"Calibration on {rows}\n{format_table(self.summary)}"

    def plot(
        self, variables: Name | Iterable[Name] | None = None, *, ax: "AxesLike" = None
    ) -> "Drawing":
        """A panel for each of `variables`; by default for the 12 worst, worst first."""
        from bgms.plots.checks import draw_calibration

        names = self.summary.index
        asked = listed(names[:_PANELS_SHOWN] if variables is None else variables, list(names))
        return draw_calibration(self.curves, asked, ax=ax)
