"""Calibration curves."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from bgms import _core
from bgms.posterior import Posterior
from bgms.results.prediction import Names, listed, rows_to_score
from bgms.results.tables import format_table

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing, Width

# The most draws, the curves of the band, its two probabilities, the size of the grid, and the seed.
_Settings: TypeAlias = tuple[int, int, tuple[float, float], int, int]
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
        Whether the rows were the fitted ones, which make the model look somewhat better than it is.
    """

    # The settings, less the seed.
    DEFAULTS = 500, 200, (0.025, 0.975), 101

    def __init__(self, posterior: Posterior, newdata: object, settings: _Settings) -> None:
        values, names = rows_to_score(posterior, newdata), posterior.names
        source = _core.Predictive(posterior.core)
        with posterior.watcher() as watcher:
            curves, deviations = source.calibrate(values, settings, watcher)
        observed, lower, upper = np.transpose(curves, (1, 0, 2))
        grid = np.arange(observed.shape[1]) / (observed.shape[1] - 1)
        self.in_sample, self._captions = newdata is None, posterior.captions
        self.curves = pd.DataFrame(
            {"observed": observed.ravel(), "lower": lower.ravel(), "upper": upper.ravel()},
            pd.MultiIndex.from_product([names, pd.Index(grid)], names=["variable", "predicted"]),
        )
        summary = pd.DataFrame(deviations, names, ["mean_dev", "max_dev", "share_outside_band"])
        self.summary = summary.sort_values("max_dev", ascending=False)

    def __repr__(self) -> str:
        rows = "the fitted rows, which is optimistic" if self.in_sample else "new rows"
        return f"Calibration on {rows}\n{format_table(self.summary)}"

    def plot(
        self, variables: Names | None = None, *, width: "Width" = None, ax: "AxesLike" = None
    ) -> "Drawing":
        """A panel for each of `variables`; by default for the 12 worst, worst first."""
        from bgms.plots.canvas import Target
        from bgms.plots.checks import draw_calibration

        names = self.summary.index
        asked = listed(names[:_PANELS_SHOWN] if variables is None else variables, list(names))
        return draw_calibration(self.curves, asked, Target(width, ax, self._captions))
