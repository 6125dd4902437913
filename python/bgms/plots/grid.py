"""Square tables of coloured cells, with the same labels down and across."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.image import PcolorImage
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray

from bgms.plots.canvas import GREY, INK
from bgms.plots.layout import Ends
from bgms.plots.sheet import PanelBox
from bgms.plots.text import LITERAL, SMALL, Label, cut_to, two_decimals, widest

# The last dimension is red, green and blue.
Colours: TypeAlias = NDArray[np.float64]

# In points: the least distance between labels, and the least side of a cell that holds a number.
_LINE, _CELL = 7.6, 20.0
# Names that do not fit are cut, unless they have less room than this.
_LEAST_ROOM = 70.0
_PAD = 4.0


@dataclass(frozen=True)
class CellGrid:
    """The labels that a table has room for: names, or else every `step`th number."""

    side: float
    count: int
    labels: list[str]
    step: int = 1
    numbered: bool = False

    @classmethod
    def fit(cls, labels: Sequence[Label], side: float, numbered: bool = False) -> Self:
        """The grid that fills a square of this `side`, labels included."""
        count = len(labels)
        room = min(side - count * _LINE, 0.42 * side) - _PAD
        names = cut_to(labels, max(room, _LEAST_ROOM))
        if not numbered and widest(names) <= room:
            return cls(side, count, names)
        cell = (side - widest([str(count)]) - _PAD) / count
        step = next(size for size in (1, 2, 5, 10, 20, 50, 100, 200) if size * cell >= _LINE)
        return cls(
            side, count, [str(number) for number in range(step, count + 1, step)], step, True
        )

    @property
    def margin(self) -> float:
        return widest(self.labels) + _PAD

    @property
    def cell(self) -> float:
        return (self.side - self.margin) / self.count

    def frame(self, title: str) -> PanelBox:
        margin = self.margin
        return PanelBox(title, self.side, self.side, left=margin, bottom=margin)

    def draw(self, ax: Axes, colours: Colours, blocks: ArrayLike | None = None) -> None:
        """`colours` is row × column × RGB. Runs of equal `blocks` are outlined."""
        low, high = -0.5, self.count - 0.5
        borders = np.linspace(low, high, self.count + 1)
        # This looks each pixel up, where `imshow` would resample, at ten times the cost.
        ax.add_image(PcolorImage(ax, borders, borders, colours, extent=(low, high, high, low)))
        ax.set(xlim=(low, high), ylim=(high, low), aspect="equal")
        for axis in (ax.xaxis, ax.yaxis):
            # To place an axis's title, even an empty one, matplotlib measures all its labels.
            axis.set_label_coords(0, 0)
        places = range(self.step - 1, self.count, self.step)
        ax.set_xticks(places, self.labels, rotation=90, **LITERAL)
        ax.set_yticks(places, self.labels, **LITERAL)
        ax.tick_params(length=1.5 * (self.step > 1), pad=1.5, labelsize=SMALL, color=GREY)
        for spine in ax.spines.values():
            spine.set(color=GREY, linewidth=0.4)
        if self.cell >= _LINE:
            across = [np.array([(low, y), (high, y)]) for y in np.arange(0.5, high)]
            lines = [*across, *map(np.fliplr, across)]
            ax.add_collection(LineCollection(lines, colors="white", linewidths=0.5))
        if blocks is not None:
            _, starts, sizes = np.unique(blocks, return_index=True, return_counts=True)
            for start, size in zip(starts - 0.5, sizes, strict=True):
                outline = Rectangle((start, start), size, size, fill=False, ec=INK, lw=0.8)
                ax.add_patch(outline).set(clip_on=False, zorder=3)

    def write(self, ax: Axes, cells: Ends, numbers: Iterable[float], colours: Colours) -> None:
        """Write `numbers` in the `cells` (rows, columns) that have these `colours`, if all fit."""
        if self.cell < _CELL or widest(texts := list(map(two_decimals, numbers))) > self.cell - 1:
            return
        for row, column, text, colour in zip(*cells, texts, colours, strict=True):
            ink = "white" if colour @ [0.3, 0.6, 0.1] < 0.5 else INK
            ax.text(column, row, text, size=SMALL, color=ink, ha="center", va="center")


def natural_width(labels: Sequence[Label]) -> float:
    """The width that suits a figure with one table."""
    return widest(cut_to(labels, 150)) + 15 + 72 * math.sqrt(len(labels)) + 2 * len(labels)


def diagonal(names: pd.Index) -> pd.DataFrame:
    """The layout of a table whose rows have these names."""
    places = np.arange(len(names), dtype=float)
    return pd.DataFrame({"x": places, "y": places}, names.rename("variable"))


def tint(colour: str, shares: ArrayLike) -> Colours:
    """The RGB that is each share of the way from white to `colour`."""
    return np.asarray(1 - np.asarray(shares)[..., None] * (1 - np.array(to_rgb(colour))))
