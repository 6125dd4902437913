"""The weights and the verdicts of pairs, as the cells of a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from bgms.plots import canvas
from bgms.plots.canvas import BLUE, VERMILION, Drawing, Spots, Target
from bgms.plots.grid import CellGrid, Colours, diagonal, natural_width, tint
from bgms.plots.layout import edge_ends
from bgms.plots.sheet import Sheet
from bgms.results.edges import STANDARDIZED

VERDICT_COLOURS = {
    "present": canvas.INK,
    "undecided": canvas.PURPLE,
    "negligible": "#DADADA",
    "absent": "#9C9C9C",
    "forced": canvas.GREEN,
    "forbidden": canvas.YELLOW,
}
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

    def colours(self, weights: Any) -> Colours:
        """The power keeps the many light weights visible beside one heavy one."""
        shares = np.copysign((np.abs(weights) / self.heaviest) ** 0.7, weights)
        return tint(BLUE, shares.clip(0, 1)) * tint(VERMILION, (-shares).clip(0, 1))

    def add_key(self, sheet: Sheet, weights: "pd.Series[float]") -> None:
        steps = round_below(self.heaviest) * np.array([-1, -0.5, 0, 0.5, 1])
        steps = steps[((steps >= 0) | (weights < 0).any()) & ((steps <= 0) | (weights > 0).any())]
        labels = [f"{step:g}".replace("-", "−") for step in steps]
        sheet.colour_key(map(tuple, self.colours(steps)), labels)
        sheet.note(f"Colour: {self.scale}")


def draw_matrix(blocks: "pd.Series[Any]", edges: pd.DataFrame, target: Target) -> Drawing:
    """Weights below the diagonal and verdicts above it, or on both sides the one that there is.

    `blocks` has the variables in their order, each with its block.
    """
    labels = [(name,) for name in target.captions.of(blocks.index)]
    sheet = Sheet(target, 1, natural_width(labels))
    grid = CellGrid.fit(labels, sheet.side())
    has_weights, has_verdicts = "mean" in edges, edges["verdict"].notna().all()
    shades = Shades.of(edges["mean"], edges.attrs["scale"]) if has_weights else None
    sides = [shades.colours(edges["mean"])] if shades else []
    sides += [verdict_colours(edges["verdict"])] if has_verdicts else []
    title = "Weights" if has_weights else "Verdicts"
    [ax] = sheet.row(grid.frame("Weights below, verdicts above" if len(sides) > 1 else title))
    spots = fill(ax, grid, blocks, edges, sides[0], sides[-1])
    if shades:
        first, second = np.sort(edge_ends(blocks.index, edges), axis=0)
        grid.write(ax, (second, first), edges["mean"], sides[0])
        shades.add_key(sheet, edges["mean"])
    if has_verdicts:
        verdict_key(sheet, edges)
    if grid.numbered:
        sheet.number_key(labels)
    return sheet.finish(edges, diagonal(blocks.index), [spots])


def fill(
    ax: Axes,
    grid: CellGrid,
    blocks: "pd.Series[Any]",
    edges: pd.DataFrame,
    below: Colours,
    above: Colours,
) -> Spots:
    """Colour the two cells of each of `edges`, and leave the others white."""
    first, second = np.sort(edge_ends(blocks.index, edges), axis=0)
    colours = np.ones((grid.count, grid.count, 3))
    colours[second, first], colours[first, second] = below, above
    grid.draw(ax, colours, blocks)
    x, y = np.concatenate([first, second]), np.concatenate([second, first])
    cells = np.column_stack([x, y]).astype(float)[:, None]
    return Spots(ax, blocks.index[x], blocks.index[y], cells, 0.55 * grid.cell)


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
