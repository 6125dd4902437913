"""Figures, drawn with matplotlib.

`Plots` and `ComparisonPlots` know fits. The other modules draw plain names, tables and arrays.
"""

from bgms.plots.accessor import Plots
from bgms.plots.canvas import Drawing
from bgms.plots.comparison import ComparisonPlots

__all__ = ["ComparisonPlots", "Drawing", "Plots"]
