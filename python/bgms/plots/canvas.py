"""What all plots share: colours, type, axes and the value that they return."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.textpath import text_to_path

from bgms.terminal import escape_controls

# The palette of Okabe and Ito, which stays distinct under every common colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
SKY, YELLOW, PURPLE = "#56B4E9", "#F0E442", "#CC79A7"
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"

SMALL, NORMAL, LARGE = 8.0, 9.0, 10.5

# Keywords for any text that holds a user's words, so that "$x$" is not typeset as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

AxesLike: TypeAlias = Axes | Iterable[Axes] | None


@dataclass(frozen=True, repr=False, eq=False)
class Drawing:
    """What a plot drew.

    Attributes
    ----------
    figure, axes
        The matplotlib figure, and its panels in reading order.
    data
        The numbers that are shown.
    layout
        For a network, the `x` and `y` of each variable. Pass it as ``layout=`` to another plot.
    """

    figure: Figure
    axes: tuple[Axes, ...]
    data: pd.DataFrame
    layout: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"<Drawing with {len(self.axes)} panel{'s' * (len(self.axes) > 1)}>"

    def save(self, path: str | PathLike[str], *, dpi: float = 300) -> None:
        """Write the figure in the format that the extension names, such as .png, .pdf or .svg."""
        self.figure.savefig(path, dpi=dpi, bbox_inches="tight")


def drawing(
    axes: Sequence[Axes], data: pd.DataFrame, layout: pd.DataFrame | None = None
) -> Drawing:
    # A subfigure's figure is the whole one, and the whole one's is itself.
    figure: Any = axes[0].figure
    return Drawing(figure.figure, tuple(axes), data, layout)


def given_axes(ax: Axes | Iterable[Axes], count: int) -> list[Axes]:
    """The user's axes, if there is one for each panel."""
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(panel, Axes) for panel in axes):
        raise TypeError(f"ax must be matplotlib axes, not {ax!r}.")
    if len(axes) != count:
        raise ValueError(
            f"This plot has {count} panel{'s' * (count > 1)}, but ax has {len(axes)}. Pass one "
            f"for each, as from plt.subplots(1, {count})."
        )
    return axes


def chart_axes(
    ax: AxesLike, inches: tuple[float, float], rows: int = 1, columns: int = 1, **grid: Any
) -> list[Axes]:
    """The user's axes or those of a new figure, with light frames and small type."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(rows, columns, figsize=inches, layout="constrained", **grid)
    axes = given_axes(ax, rows * columns)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=SMALL)
        panel.xaxis.label.set_fontsize(NORMAL)
        panel.yaxis.label.set_fontsize(NORMAL)
    return axes


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(one_line(title), fontsize=LARGE, **LITERAL)


def set_xlabel(ax: Axes, label: str) -> None:
    """The name of a scale is the user's text too: that of a difference names the groups."""
    ax.set_xlabel(one_line(label), **LITERAL)


def name_legend(legend: Legend, labels: Iterable[str]) -> None:
    """Give a legend the user's words, which matplotlib would drop if they began with "_"."""
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def shorten(names: Iterable[object], most: int = 60) -> list[str]:
    """Each name on one line. A long one loses its middle, unless that is what tells it apart."""
    texts = [one_line(str(name)) for name in names]
    half = most // 2
    short = [text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}" for text in texts]
    uses = Counter(short)
    return [cut if uses[cut] == 1 else text for cut, text in zip(short, texts, strict=True)]


def one_line(text: str) -> str:
    """No font has the control characters, and an SVG file may not hold them."""
    return escape_controls(" ".join(text.split()))


def wrap(name: str, width: int) -> str:
    """Break a name into lines at spaces, after underscores, or where a capital starts a word."""
    lines = [""]
    for word in re.split(r"(?<=[ _/-])|(?<=[a-z]{2})(?=[A-Z][a-z])", name):
        if lines[-1] and len((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def text_size(text: str, size: float) -> tuple[float, float]:
    """The width and the height of some lines of text, in points."""
    font, lines = FontProperties(size=size), text.split("\n")
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return max(widths), 1.15 * size * len(lines)
