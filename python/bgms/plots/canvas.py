"""What all plots share: colours, widths, axes and the value that they return."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from bgms import atomic, global_state, interrupts
from bgms.arguments import choice, real
from bgms.data import Name
from bgms.plots.text import LARGE, LITERAL, NORMAL, SMALL, Arrow, Label, wrap_to
from bgms.posterior import Network
from bgms.posterior.codebook import Captions

# The palette of Okabe and Ito, which stays distinct under every common colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
SKY, YELLOW, PURPLE = "#56B4E9", "#F0E442", "#CC79A7"
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
# The colours of edges, by what a key calls them.
SIGNS = {"positive": BLUE, "negative": VERMILION, "no sign": GREEN}

# In points: 85 and 178 mm.
ONE_COLUMN, TWO_COLUMNS = 241.0, 504.0
FILE_DPI = 300

AxesLike: TypeAlias = Axes | Iterable[Axes] | None
Width: TypeAlias = Literal["one-column", "two-column"] | float | None
# A width and a height in points.
Size: TypeAlias = tuple[float, float]

_INCHES = 3, 40
# The default of 6 takes twice as long, for a slightly smaller file.
_PNG = {"compress_level": 3}
_MISSING_GLYPH = "Glyph .* missing from|Matplotlib currently does not"
# It is set only within `offscreen`.
_MISSING_GLYPHS: ContextVar[list[str] | None] = ContextVar("missing_glyphs", default=None)


@dataclass(frozen=True)
class Origin:
    """The network that some pairs belong to, and whether they are `ordered`, from `a` to `b`."""

    network: str = ""
    ordered: bool = False

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls(network.name, network.pairs.ordered)


@dataclass(frozen=True, eq=False)
class Target:
    """Where a plot goes: on a new figure of some `width`, or on the user's axes.

    It shows variables by their `captions`, and pairs as those of its `origin`.
    """

    width: Width = None
    ax: AxesLike = None
    captions: Captions = field(default_factory=Captions)
    origin: Origin = Origin()

    def pair_labels(self, a: Iterable[Name], b: Iterable[Name]) -> list[Label]:
        ends = zip(self.captions.of(a), self.captions.of(b), strict=True)
        return [Arrow(pair) if self.origin.ordered else pair for pair in ends]


@dataclass(frozen=True, eq=False)
class Spots:
    """The places in a panel that stand for the pairs of an `origin` or, with none, for variables.

    `paths` is spot × step × (x, y) in the panel's coordinates, and each reaches `radius` points.
    """

    ax: Axes
    a: pd.Index
    b: pd.Index
    paths: NDArray[np.float64]
    radius: float
    origin: Origin | None = None


@dataclass(frozen=True, eq=False)
class Final:
    """The `box` of a finalised drawing in inches, and its `images` so far by format and dpi."""

    box: Bbox
    images: dict[tuple[str, float], bytes] = field(default_factory=dict)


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
        The `x` and `y` of each variable in the coordinates of the axes: its node in a network, or
        its place on the diagonal of a matrix. Pass a network's as ``layout=`` to another plot.
    caption
        What is drawn and what is left out, in sentences for a paper. It can be empty.
    """

    figure: Figure
    axes: tuple[Axes, ...]
    data: pd.DataFrame
    layout: pd.DataFrame | None = None
    spots: tuple[Spots, ...] = ()
    caption: str = ""
    final: Final | None = None

    def captioned(self, caption: str) -> Self:
        """This drawing, with a `caption` before any that it has."""
        return replace(self, caption=f"{caption} {self.caption}".strip())

    def __repr__(self) -> str:
        return f"<Drawing with {len(self.axes)} panel{'s' * (len(self.axes) > 1)}>"

    def save(self, path: str | PathLike[str], *, dpi: float = FILE_DPI) -> None:
        """Write the figure in the format that the extension names, such as .png, .pdf or .svg.

        It keeps its size, unless something that was added would be cut off. A file at `path` is
        replaced only once the new one is complete.
        """
        path = Path(path)
        if not path.suffix:
            path = path.with_suffix(f".{self.figure.canvas.get_default_filetype()}")
        atomic.write(path, self.image(path.suffix[1:], dpi=dpi))

    def image(self, format: str, *, dpi: float = FILE_DPI) -> bytes:
        """The content of the file that `save` would write in a `format`, such as "png"."""
        images = {} if self.final is None else self.final.images
        if (format, dpi) not in images:
            # matplotlib's default is Type 3 fonts, which journals refuse. 42 stands for TrueType.
            fonts = matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42})
            options: dict[str, Any] = {"pil_kwargs": _PNG} if format == "png" else {}
            with global_state.exclusive(), fonts, interrupts.deferred():
                if self.final is None:
                    self.figure.draw_without_rendering()
                box = _whole(self.figure) if self.final is None else self.final.box
                file = io.BytesIO()
                self.figure.savefig(file, format=format, dpi=dpi, bbox_inches=box, **options)
            images[format, dpi] = file.getvalue()
        return images[format, dpi]


def finalised(drawing: Drawing, dpi: float = FILE_DPI) -> Drawing:
    """A drawing that will not be changed, and so is laid out only once, for all its formats.

    matplotlib measures text anew at each resolution, so `dpi` is best that of the PNG to come.
    """
    figure = drawing.figure
    with interrupts.deferred():
        figure.set_dpi(dpi)
        if (engine := figure.get_layout_engine()) is not None:
            engine.execute(figure)
        # Even the engine "none" makes matplotlib draw a figure twice when it saves it.
        with matplotlib.rc_context(
            {"figure.autolayout": False, "figure.constrained_layout.use": False}
        ):
            figure.set_layout_engine(None)
        return replace(drawing, final=Final(_whole(figure)))


def _whole(figure: Figure) -> Bbox:
    """The figure and anything that sticks out of it, in inches."""
    return Bbox.union([figure.bbox_inches, figure.get_tightbbox()])


def drawing(
    axes: Sequence[Axes],
    data: pd.DataFrame,
    layout: pd.DataFrame | None = None,
    spots: Iterable[Spots] = (),
) -> Drawing:
    # A subfigure's figure is the whole one, and the whole one's is itself.
    figure: Any = axes[0].figure
    return Drawing(figure.figure, tuple(axes), data, layout, tuple(spots))


@contextmanager
def offscreen() -> Iterator[list[str]]:
    """Draw in any thread, without pyplot, which would show the figures and hold on to them.

    Threads take turns. Warnings of characters that the font lacks are listed, and not shown.
    """
    missing: list[str] = []
    with global_state.exclusive(), warnings.catch_warnings(), ExitStack() as undo:
        undo.callback(_MISSING_GLYPHS.reset, _MISSING_GLYPHS.set(missing))
        warnings.filterwarnings("always", _MISSING_GLYPH)
        warnings.showwarning = partial(_list_or_show, warnings.showwarning)
        yield missing


def _list_or_show(show: Callable[..., None], warning: Warning | str, *origin: object) -> None:
    if (missing := _MISSING_GLYPHS.get()) is not None and re.match(_MISSING_GLYPH, str(warning)):
        missing.append(str(warning))
    else:
        show(warning, *origin)


def new_figure() -> Figure:
    """A figure without automatic layout, whatever the user's defaults."""
    if _MISSING_GLYPHS.get() is not None:
        figure = FigureCanvasAgg(Figure()).figure
    else:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    figure.set_layout_engine("none")
    return figure


def figure_width(target: Target, natural: float) -> float:
    """The width in points: by default the `natural` one, kept between one column and two."""
    if (width := target.width) is None:
        return min(max(natural, ONE_COLUMN), TWO_COLUMNS)
    if target.ax is not None:
        raise ValueError("width is that of a new figure, so it cannot be given with ax.")
    if isinstance(width, str):
        is_wide = choice("width", width, "one-column", "two-column") == "two-column"
        return TWO_COLUMNS if is_wide else ONE_COLUMN
    if not _INCHES[0] <= real("width", width) <= _INCHES[1]:
        raise ValueError("width must be between {} and {} inches, not {}.".format(*_INCHES, width))
    return 72 * width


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
    target: Target, count: int, size: Size, across: int = 1, ratios: Sequence[float] | None = None
) -> list[Axes]:
    """The user's axes, or those of a new figure with `count` panels of about this `size` in points.

    A row has at most `across` of them. It has fewer if they would be much too narrow, unless it
    has `ratios` of widths.
    """
    across = min(across, count)
    points = figure_width(target, across * size[0])
    if (ax := target.ax) is None:
        across = across if ratios else min(across, max(int(points / (0.7 * size[0])), 1))
        rows, figure = math.ceil(count / across), new_figure()
        figure.set_layout_engine("constrained")
        figure.set_size_inches(points / 72, rows * size[1] / 72)
        grid = figure.add_gridspec(rows, math.ceil(count / rows), width_ratios=ratios)
        ax = [figure.add_subplot(grid[place]) for place in range(count)]
    return [lightened(panel) for panel in given_axes(ax, count)]


def lightened(ax: Axes) -> Axes:
    """The axes with a light frame and small type."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(NORMAL)
        axis.get_offset_text().set_fontsize(SMALL)
    return ax


def size_of(ax: Axes) -> Size:
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(wrap_to(title, size_of(ax)[0], LARGE), fontsize=LARGE, **LITERAL)


def set_xlabel(ax: Axes, label: str) -> None:
    """The name of a scale is the user's text too: it can hold the labels of rows."""
    ax.set_xlabel(wrap_to(label, size_of(ax)[0], NORMAL), **LITERAL)
