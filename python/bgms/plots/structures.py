"""How the posterior spreads over graphs, and over partitions and orders of their parts."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bgms.plots import canvas
from bgms.plots.canvas import BLUE, Drawing, Target
from bgms.plots.grid import CellGrid, diagonal, natural_width, tint
from bgms.plots.sheet import PanelBox, Sheet
from bgms.plots.text import NORMAL, SMALL, Label, wrap_to
from bgms.results.stability import CLEAR

Series: TypeAlias = "pd.Series[Any]"

_SHARES = np.linspace(0, 1, 5)
# The lowest probability of each class of cells, and its depth of colour.
_CLASSES = {0.0: 0.0, 0.5: 0.15, 0.8: 0.45, CLEAR: 1.0}


def draw_structures(ranked: pd.DataFrame, edge_count: Series, target: Target) -> Drawing:
    """The `probability` of the leading graphs by rank, and that of each number of edges."""
    left, right = canvas.chart_axes(target, 2, (250, 170), across=2)
    canvas.set_title(left, "Most probable graphs")
    if ranked["visits"].max() > 1:
        _bars(left, ranked["probability"], "Rank")
        left.set_ylim(0, 1.3 * ranked["probability"].max())
        note = "{distinct} graphs in {draws} draws;\n{seen_once} seen only once"
        place: dict[str, Any] = {"x": 0.98, "y": 0.98, "size": SMALL, "ha": "right", "va": "top"}
    else:
        left.set_axis_off()
        note = wrap_to(
            "No graph recurs: each of the {draws} draws is another one, so none can be called the "
            "most probable. The evidence for each edge does not suffer from this.",
            0.9 * canvas.size_of(left)[0],
            NORMAL,
        )
        place = {"x": 0.5, "y": 0.5, "size": NORMAL, "ha": "center", "va": "center"}
    left.text(s=note.format_map(ranked.attrs), transform=left.transAxes, **place)
    _bars(right, edge_count, "Number of edges")
    canvas.set_title(right, "Size of the graph")
    return canvas.drawing([left, right], ranked)


def draw_partition(
    together: pd.DataFrame, partition: Series, target: Target, count: "Series | None" = None
) -> Drawing:
    """How often variables are `together`, with the parts of `partition` outlined.

    The partition's name says what a part is. A second panel has any `count` of parts.
    """
    parts = partition.to_numpy()
    # Within a part, its surest members come first.
    belonging = (together.to_numpy() * (parts[:, None] == parts)).sum(axis=1)
    order = np.lexsort((-belonging, parts))
    shown = together.iloc[order, order]
    labels = [(name,) for name in target.captions.of(shown.index)]
    sheet = Sheet(target, 1 if count is None else 2, natural_width(labels))
    title = f"Probability of sharing a {partition.name}"
    grid = _draw_shares(sheet, title, labels, shown, shown.to_numpy(), parts[order])
    sheet.colour_key(map(tuple, tint(BLUE, _SHARES)), [f"{share:g}" for share in _SHARES])
    if grid.numbered:
        sheet.number_key(labels)
    if count is not None:
        last = max(np.flatnonzero(count.to_numpy() >= 0.001).max(initial=0) + 2, 4)
        frame = PanelBox(f"Number of {partition.name}s", min(sheet.width, 235), 105, 36, 16, 4)
        _bars(canvas.lightened(sheet.row(frame)[0]), count.iloc[:last], "")
    return sheet.finish(shown, diagonal(shown.index))


def draw_exceedance(
    exceeds: pd.DataFrame, labels: Sequence[Label], scale: str, target: Target
) -> Drawing:
    """The probability that each row is above each column, in a few classes."""
    sheet = Sheet(target, 1, natural_width(labels))
    lowest, depths = list(_CLASSES), np.array(list(_CLASSES.values()))
    classes = np.digitize(exceeds.to_numpy(), lowest) - 1
    title = f"Probability that the row exceeds the column in {scale}"
    grid = _draw_shares(sheet, title, labels, exceeds, depths[classes], None)
    names = [f"below {lowest[1]:g}", *(f"from {bound:g}" for bound in lowest[1:])]
    sheet.colour_key(map(tuple, tint(BLUE, depths)), names)
    if grid.numbered:
        sheet.number_key(labels)
    return sheet.finish(exceeds, diagonal(exceeds.index))


def _draw_shares(
    sheet: Sheet, title: str, labels: Sequence[Label], shares: pd.DataFrame, depths: Any, parts: Any
) -> CellGrid:
    grid, colours = CellGrid.fit(labels, sheet.side()), tint(BLUE, depths)
    [ax] = sheet.row(grid.frame(title))
    grid.draw(ax, colours, parts)
    rows, columns = np.nonzero(~np.eye(len(labels), dtype=bool))
    grid.write(ax, (rows, columns), shares.to_numpy()[rows, columns], colours[rows, columns])
    return grid


def _bars(ax: Axes, probabilities: Series, label: str) -> None:
    width = 0.8 if len(probabilities) <= 40 else 1
    ax.bar(probabilities.index, probabilities.to_numpy(), width, color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if len(probabilities) <= 10:
        ax.set_xticks(probabilities.index)
    ends = probabilities.index.min() - 0.8, probabilities.index.max() + 0.8
    ax.set(xlabel=label, ylabel="Posterior probability", xlim=ends)
