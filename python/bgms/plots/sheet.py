"""A figure of exact width, which grows downwards: rows of panels, and keys below them.

Lengths are in points, so that labels can be fitted before anything is drawn.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox, ScaledTranslation
from matplotlib.typing import ColorType

from bgms.plots import canvas
from bgms.plots.canvas import GREY, Drawing, Spots, Target
from bgms.plots.text import LARGE, LITERAL, SMALL, Label, cut_to, text_size, wrap_to

GAP = 8.0
_BORDER = 3.0
# A longer key would dwarf its figure.
_MOST_NUMBERED = 200


@dataclass(frozen=True)
class PanelBox:
    """The outer size of a panel below its title, and the margins in it that its labels take."""

    title: str
    width: float
    height: float
    left: float = 0
    bottom: float = 0
    right: float = 0
    subtitle: str = ""

    @property
    def heading(self) -> str:
        """The title and any subtitle, each in lines that fit."""
        parts = filter(None, [self.title, self.subtitle])
        return "\n".join(wrap_to(part, self.inner[0], LARGE) for part in parts)

    @property
    def inner(self) -> tuple[float, float]:
        return self.width - self.left - self.right, self.height - self.bottom


class Sheet:
    """A new figure, or the user's axes with keys hung below them.

    Attributes
    ----------
    width
        The room across: inside the figure's border, or that of the narrowest of the user's axes.
    given_side
        The side of the largest square that all the user's axes hold; None for a new figure.
    """

    def __init__(self, target: Target, panels: int, natural: float) -> None:
        self.width = canvas.figure_width(target, natural) - 2 * _BORDER
        self._given = None if target.ax is None else canvas.given_axes(target.ax, panels)
        self.given_side: float | None = None
        if self._given is not None:
            self.width, height = np.min([canvas.size_of(axes) for axes in self._given], axis=0)
            self.given_side = min(self.width, height)
        self._panels, self._depth = panels, _BORDER
        self.axes: list[Axes] = []
        # By panel: its box from the top left, and how far below it the next key would hang.
        self._boxes: list[tuple[float, float, float, float]] = []
        self._drops: list[float] = []

    def side(self, across: int = 1) -> float:
        """The side of a square panel, in a row with this many panels `across`."""
        return self.given_side or (self.width - GAP * (across - 1)) / across

    def row(self, *frames: PanelBox) -> list[Axes]:
        """The next panels, centred side by side."""
        titles = [frame.heading for frame in frames]
        top = self._depth + max(text_size(title, LARGE)[1] for title in titles) + 5
        left = _BORDER + (self.width - sum(frame.width + GAP for frame in frames) + GAP) / 2
        for frame, title in zip(frames, titles, strict=True):
            self.axes.append(self._next_axes())
            self.axes[-1].set_title(title, fontsize=LARGE, y=1, pad=4, **LITERAL)
            self._boxes.append((left + frame.left, top, *frame.inner))
            self._drops.append(frame.bottom)
            left += frame.width + GAP
        self._depth = top + max(frame.height for frame in frames) + 4
        return self.axes[-len(frames) :]

    def key(self, handles: Sequence[Artist], labels: Sequence[str], length: float = 1.6) -> None:
        """A legend in as few rows as fit. `length` is that of a handle, in units of its type."""
        beside = SMALL * (length + 0.5 * bool(length) + 1.2)
        labels = [wrap_to(label, self.width - beside, SMALL) for label in labels]
        widths = [text_size(label, SMALL)[0] + beside for label in labels]
        columns = len(labels) if sum(widths) <= self.width else int(self.width // max(widths))
        rows, place = -(-len(labels) // max(columns, 1)), int(np.argmin(self._drops))
        ax = self.axes[0 if self._given is None else place]
        if self._given is None:
            origin, corner, offset = ax.figure.transSubfigure, (0, 1), (_BORDER, -self._depth)
        else:
            origin, corner, offset = ax.transAxes, (0, 0), (0, -self._drops[place])
        shift = ScaledTranslation(offset[0] / 72, offset[1] / 72, ax.figure.dpi_scale_trans)
        legend = Legend(
            ax,
            handles,
            # matplotlib would drop a label that begins with "_".
            ["x"] * len(labels),
            loc="upper left",
            bbox_to_anchor=corner,
            bbox_transform=origin + shift,
            ncols=-(-len(labels) // rows),
            fontsize=SMALL,
            frameon=False,
            handlelength=length,
            handletextpad=0.5 * bool(length),
            columnspacing=1.2,
            labelspacing=0.3,
            borderpad=0.2,
            borderaxespad=0,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **LITERAL)
        ax.add_artist(legend).set_clip_on(False)
        height = 72 * legend.get_window_extent().height / ax.figure.dpi + 1
        self._depth += height
        self._drops[place] += height

    def note(self, text: str) -> None:
        self.key([Line2D([], [], visible=False)], [text], length=0)

    def colour_key(self, colours: Iterable[ColorType], labels: Sequence[str]) -> None:
        swatches = [Patch(facecolor=colour, edgecolor=GREY, linewidth=0.3) for colour in colours]
        self.key(swatches, labels, length=1)

    def number_key(self, labels: Sequence[Label]) -> None:
        """A key to the labels that were replaced by numbers from 1."""
        if len(labels) <= _MOST_NUMBERED:
            names = enumerate(cut_to(labels, self.width - 5 * SMALL), 1)
            entries = [f"{number} {name}" for number, name in names]
            self.key([Line2D([], [], visible=False) for _ in entries], entries, length=0)

    def finish(
        self, data: pd.DataFrame, layout: pd.DataFrame | None = None, spots: Iterable[Spots] = ()
    ) -> Drawing:
        drawing = canvas.drawing(self.axes, data, layout, spots)
        if self._given is None:
            size = np.array([self.width + 2 * _BORDER, self._depth + _BORDER])
            drawing.figure.set_size_inches(*size / 72)
            for ax, (left, top, width, height) in zip(self.axes, self._boxes, strict=True):
                box = np.array([left, size[1] - top - height, width, height]) / np.tile(size, 2)
                ax.set_position(Bbox.from_bounds(*box))
        return drawing

    def _next_axes(self) -> Axes:
        if self._given is not None:
            return self._given[len(self.axes)]
        figure = self.axes[0].figure if self.axes else canvas.new_figure()
        return figure.add_subplot(1, self._panels, len(self.axes) + 1)
