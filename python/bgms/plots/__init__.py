"""Figures, drawn with matplotlib.

`Plots` knows a network. The other modules draw plain names, tables and arrays.
"""

from bgms.plots.canvas import Drawing
from bgms.plots.centrality import Plots

__all__ = ["Drawing", "Plots"]
