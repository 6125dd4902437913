"""Figures, drawn with matplotlib.

`Plots` knows fits. The other modules draw plain names, tables and arrays, whatever their source.
"""

from bgms.plots.accessor import Plots
from bgms.plots.canvas import Drawing

__all__ = ["Drawing", "Plots"]
