"""How weights become lines: which are drawn, how wide, and how dark."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from bgms.plots.canvas import GREY, SIGNS
from bgms.plots.matrix import round_below
from bgms.results.edges import signs

# A panel is a tangle if it has more lines than this for each variable, and than this in all.
_TANGLE_EACH, _TANGLE = 2, 30
# The lines for each variable that the default cut leaves in full colour.
_STRONG_EACH = 1.5
# In points.
_THINNEST = 0.5
# The opacity of a line of weight 0, of one just below the cut, and of any above it.
_FAINTEST, _FAINT, _FULL = 0.13, 0.36, 0.9


def default_cut(panels: Sequence[pd.DataFrame], variables: int) -> float:
    """The cut that untangles the fullest of these tables of edges, to two digits; else 0."""
    sizes = max((edges["mean"][edges["a"] != edges["b"]].abs() for edges in panels), key=len)
    if len(sizes) <= max(_TANGLE_EACH * variables, _TANGLE):
        return 0.0
    return float(f"{sizes.nlargest(int(_STRONG_EACH * variables)).min():.2g}")


@dataclass(frozen=True)
class LineScale:
    """Widths are in proportion to weights. Below the `cut`, lines are thin and fade instead.

    The cut has the meaning that it has in qgraph.
    """

    heaviest: float
    thickest: float
    cut: float = 0

    def widths(self, weights: Any) -> Any:
        sizes = np.abs(weights)
        widths = np.maximum(self.thickest * sizes / (self.heaviest or 1), _THINNEST)
        return np.where(sizes < self.cut, _THINNEST, widths)

    def opacities(self, weights: Any, least: float) -> Any:
        """Without a cut, they rise from the `least` with the weight."""
        sizes = np.abs(weights)
        if not self.cut:
            return np.minimum(least + 1.5 * (sizes / (self.heaviest or 1)) ** 2, _FULL)
        faded = _FAINTEST + (_FAINT - _FAINTEST) * (sizes / self.cut) ** 2
        return np.where(sizes < self.cut, faded, _FULL)

    def key(self, edges: pd.DataFrame, scale: str) -> tuple[list[Artist], list[str]]:
        """The signs that occur, and a light and a heavy line to read widths by."""
        shown = [sign for sign in SIGNS if sign in signs(edges)]
        large = round_below(self.heaviest)
        samples = {0.0: f"below {self.cut:g}"} if self.cut else {large / 5: f"{large / 5:g}"}
        if self.cut <= self.heaviest:
            large = max(large, self.cut)
            samples[large] = f"{large:g}"
        lines: list[Artist] = [Line2D([], [], color=SIGNS[sign], lw=2) for sign in shown]
        for size in samples:
            opacity = _FAINT if size < self.cut else 1
            lines.append(Line2D([], [], color=GREY, lw=float(self.widths(size)), alpha=opacity))
        for line in lines:
            line.set(solid_capstyle="butt")
        *labels, last = samples.values()
        return lines, [*shown, *labels, f"{last} {scale}"]
