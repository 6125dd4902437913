"""The weights and the verdicts of pairs, as the cells of a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bgms.plots import canvas, captions
from bgms.plots.canvas import SIGNS, Drawing, Origin, Spots, Target
from bgms.plots.grid import CellGrid, Colours, diagonal, natural_width, tint
from bgms.plots.layout import Ends, edge_ends
from bgms.plots.sheet import Sheet
from bgms.results.edges import STANDARDIZED, signs

VERDICT_COLOURS = {
    "present": canvas.INK,
    "undecided": canvas.PURPLE,
    "negligible": "#DADADA",
    "absent": "#9C9C9C",
    "forced": canvas.GREEN,
    "forbidden": canvas.YELLOW,
}
ROW_TO_COLUMN = "A cell leads from the variable of its row to that of its column."
# In points: two tables stand side by side only if each gets this much.
_LEAST_SIDE = 200
# Standardised weights that are all much smaller than this stay pale.
_FULL_COLOUR = 0.2


@dataclass(frozen=True)
class Shades:
    """The colours of weights on a `scale`, which are full at the size `heaviest`."""

    heaviest: float
    scale: str

    @classmethod
    def of(cls, weights: "pd.Series[float]", scale: str) -> Self:
        least = _FULL_COLOUR * scale.startswith(STANDARDIZED)
        return cls(float(np.max(weights.abs().to_numpy(), initial=least)) or 1, scale)

    def colours(self, edges: pd.DataFrame) -> Colours:
        """The power keeps the many light weights visible beside one heavy one."""
        shares = ((edges["mean"].abs().to_numpy() / self.heaviest) ** 0.7).clip(0, 1)
        layers = [tint(colour, shares * (signs(edges) == sign)) for sign, colour in SIGNS.items()]
        return np.asarray(np.prod(layers, axis=0))

    def add_key(self, sheet: Sheet, edges: pd.DataFrame) -> None:
        top, seen = round_below(self.heaviest), signs(edges[edges["mean"] != 0])
        weights = [-top, -top / 2] * ("negative" in seen) + [0]
        weights += [top / 2, top] * ("positive" in seen)
        sizes = [top / 2, top] * ("no sign" in seen)
        labels = [f"{step:g}".replace("-", "−") for step in weights]
        labels += [f"{size:g}, no sign" for size in sizes]
        signed = [True] * len(weights) + [False] * len(sizes)
        steps = pd.DataFrame({"mean": weights + sizes, "signed": signed})
        sheet.colour_key(map(tuple, self.colours(steps)), labels)
        sheet.note(f"Colour: {self.scale}")


def draw_matrix(blocks: "pd.Series[Any]", edges: pd.DataFrame, target: Target) -> Drawing:
    """Weights below the diagonal and verdicts above it, or on both sides the one that there is.

    Ordered pairs fill a table, so their weights and their verdicts each get a panel. `blocks` has
    the variables in their order, each with its block.
    """
    labels, origin = [(name,) for name in target.captions.of(blocks.index)], target.origin
    shades = Shades.of(edges["mean"], edges.attrs["scale"]) if "mean" in edges else None
    layers = {"Weights": shades.colours(edges)} if shades else {}
    if edges["verdict"].notna().all():
        layers["Verdicts"] = verdict_colours(edges["verdict"])
    panels = {title: (colours, colours) for title, colours in layers.items()}
    if len(layers) > 1 and not origin.ordered:
        panels = {"Weights below, verdicts above": (layers["Weights"], layers["Verdicts"])}

    sheet = Sheet(target, len(panels), len(panels) * natural_width(labels))
    across = len(panels) if sheet.side(len(panels)) >= _LEAST_SIDE else 1
    grid, spots = CellGrid.fit(labels, sheet.side(across)), []
    frames = list(map(grid.frame, panels))
    for start in range(0, len(frames), across):
        sheet.row(*frames[start : start + across])
    for ax, colours in zip(sheet.axes, panels.values(), strict=True):
        spots.append(fill(ax, grid, blocks, edges, *colours, origin))
    if shades:
        grid.write(sheet.axes[0], _cells(blocks, edges, origin), edges["mean"], layers["Weights"])
        shades.add_key(sheet, edges)
    if "Verdicts" in layers:
        verdict_key(sheet, edges)
    if origin.ordered:
        sheet.note(ROW_TO_COLUMN)
    if grid.numbered:
        sheet.number_key(labels)
    caption = captions.of_matrix(edges, origin.ordered, blocks.nunique() > 1)
    return sheet.finish(edges, diagonal(blocks.index), spots).captioned(caption)


def fill(
    ax: Axes,
    grid: CellGrid,
    blocks: "pd.Series[Any]",
    edges: pd.DataFrame,
    below: Colours,
    above: Colours,
    origin: Origin,
) -> Spots:
    """Colour the cells of `edges`, and leave the others white.

    An unordered pair has a cell on either side of the diagonal. An ordered one has a single cell,
    which takes the colour `below`.
    """
    (rows, columns), shown = _cells(blocks, edges, origin), below
    if not origin.ordered:
        rows, columns = np.append(rows, columns), np.append(columns, rows)
        shown = np.vstack([below, above])
    colours = np.ones((grid.count, grid.count, 3))
    colours[rows, columns] = shown
    grid.draw(ax, colours, blocks)
    cells = np.column_stack([columns, rows]).astype(float)[:, None]
    return Spots(ax, blocks.index[rows], blocks.index[columns], cells, 0.55 * grid.cell, origin)


def _cells(blocks: "pd.Series[Any]", edges: pd.DataFrame, origin: Origin) -> Ends:
    """The row and the column of each edge: if it is unordered, those below the diagonal."""
    a, b = edge_ends(blocks.index, edges)
    return (a, b) if origin.ordered else (np.maximum(a, b), np.minimum(a, b))


def verdict_colours(verdicts: Iterable[str]) -> Colours:
    rgb = {verdict: to_rgb(colour) for verdict, colour in VERDICT_COLOURS.items()}
    return np.array([rgb[verdict] for verdict in verdicts]).reshape(-1, 3)


def verdict_key(sheet: Sheet, edges: pd.DataFrame) -> None:
    """Each verdict that occurs with its count, in the words of any column `conclusion`."""
    words = dict(zip(edges["verdict"], edges.get("conclusion", edges["verdict"]), strict=True))
    counts = edges["verdict"].value_counts()
    if shown := [verdict for verdict in VERDICT_COLOURS if verdict in words]:
        labels = [f"{counts[verdict]} {words[verdict]}" for verdict in shown]
        sheet.colour_key([VERDICT_COLOURS[verdict] for verdict in shown], labels)


def round_below(size: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most `size`."""
    decade = 10 ** np.floor(np.log10(size))
    return float(max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= size))
