"""Figures, drawn with matplotlib.

`Plots` knows a network. The other modules draw plain names, tables and arrays.
"""

from bgms.plots.accessor import Plots
from bgms.plots.canvas import Drawing

__all__ = ["Drawing", "Plots"]
