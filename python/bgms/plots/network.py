"""Networks on one layout, of which those that are too dense to read become matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bgms.arguments import flag
from bgms.data import Name
from bgms.plots import matrix
from bgms.plots.canvas import TWO_COLUMNS, Drawing, Spots, Target
from bgms.plots.captions import verdicts
from bgms.plots.graph import (
    DASHES,
    GROUP_COLOURS,
    HALO,
    RING,
    GraphAxes,
    Panel,
    group_handle,
    verdict_ink,
)
from bgms.plots.grid import CellGrid
from bgms.plots.layout import Layout, edge_ends, make_layout
from bgms.plots.lines import LineScale, default_cut
from bgms.plots.nodes import Labels, Nodes, arrange
from bgms.plots.sheet import PanelBox, Sheet
from bgms.plots.text import shorten
from bgms.posterior import VERDICTS, Wording
from bgms.posterior.codebook import Captions
from bgms.results.groups import Groups, assign_groups
from bgms.settings import Criteria, Emphasis

# For each variable, the most lines that can be followed: with weights to lead the eye, and without.
_MOST_WEIGHTED, _MOST_PLAIN = 6, 1.5
_ALWAYS_READABLE = 21
# In points: the least width for two panels side by side, the side of a panel above two others, and
# that of each in a column. With them, a figure fits on a page.
_TWO_ACROSS, _LEADING, _STACKED = 400, 320, 205
# The most variables for three panels side by side: with lines, and with arrows.
_MOST_IN_THIRDS, _MOST_DIRECTED = 12, 5


@dataclass(frozen=True, eq=False)
class Style:
    """What the panels of a figure share. Most fields are the options of ``fit.plot()``.

    `rings` has a share for each name, and its `name` goes in the key. `marks` says what a halo
    means. `springs` are the edges that shape the layout, by default the weighted ones. If there are
    `blocks`, which give the order of the variables, a dense panel becomes a matrix. A `note` stands
    below the keys.
    """

    scale: str
    layout: Layout = "spring"
    groups: Groups | None = None
    labels: Labels = "auto"
    edge_labels: bool = False
    rings: "pd.Series[float] | None" = None
    marks: str | None = None
    springs: pd.DataFrame | None = None
    blocks: "Callable[[], pd.Series[Any]] | None" = None
    note: str | None = None
    emphasis: Emphasis = field(default_factory=Emphasis)

    def __post_init__(self) -> None:
        flag("edge_labels", self.edge_labels)


def evidence_panels(edges: pd.DataFrame, criteria: Criteria, wording: Wording) -> list[Panel]:
    """Three panels by the column `verdict`. Edges without a `mean` are drawn alike."""
    style: Literal["weighted", "solid"] = "weighted" if "mean" in edges else "solid"
    edges = edges.assign(mean=edges.get("mean", np.nan))
    present, undecided, negligible, absent = (edges[edges["verdict"] == word] for word in VERDICTS)
    threshold, size = criteria.evidence_threshold, criteria.negligible_size
    forced = edges[edges["verdict"] == "forced"]
    given = f", {len(forced)} forced" if len(forced) else ""
    small = f"{len(absent)} {wording.verdict('absent')}, {len(negligible)} negligible (< {size:g})"
    return [
        Panel(
            f"{len(present)} {wording.verdict('present')} (BF ≥ {threshold:g}){given}",
            pd.concat([present, forced]),
            style,
        ),
        Panel(small, pd.concat([negligible, absent]), "dashed"),
        Panel(f"{len(undecided)} undecided", undecided, "dotted"),
    ]


def without_empty(panels: Sequence[Panel]) -> tuple[list[Panel], str | None]:
    """The panels that have edges, and a note with the titles of the others."""
    kept = [panel for panel in panels if len(panel.edges)] or list(panels)
    empty = "; ".join(panel.title for panel in panels if panel not in kept)
    return kept, f"Empty, and so not drawn: {empty}." if empty else None


def draw_networks(
    names: Sequence[Name], panels: Sequence[Panel], style: Style, target: Target
) -> Drawing:
    """Draw panels that share their layout, their labels and their scale of line widths."""
    natural = 94 * (1.9 + 0.52 * np.sqrt(len(names))) if len(panels) == 1 else TWO_COLUMNS
    sheet = Sheet(target, len(panels), natural)
    figure = _Figure(names, panels, style, target.captions)
    spots = figure.draw(sheet, _rows(sheet, figure, natural))
    figure.add_keys(sheet)
    shown = pd.concat(panel.edges for panel in figure.panels)
    if len({panel.origin for panel in panels}) == 1:
        shown = shown.sort_index()
    return sheet.finish(shown, figure.layout, spots).captioned(figure.caption())


def _at_least(minimum: float, panel: Panel) -> Panel:
    """The panel without its weights below the `minimum`. A marked pair always stays."""
    if panel.style != "weighted":
        return panel
    is_light = panel.edges["mean"].abs() < minimum
    return replace(panel, edges=panel.edges[~is_light | panel.edges.get("marked", False)])


def _is_dense(panel: Panel, variables: int) -> bool:
    most = _MOST_WEIGHTED if panel.style == "weighted" else _MOST_PLAIN
    return len(panel.edges) > max(most * variables, _ALWAYS_READABLE)


def _rows(sheet: Sheet, figure: "_Figure", natural: float) -> list[list[float]]:
    """The side of each panel, row by row."""
    count = len(figure.panels)
    if sheet.given_side is not None:
        return [[sheet.given_side] * count]
    if count == 1:
        return [[min(sheet.side(), 1.2 * natural)]]
    if sheet.width < _TWO_ACROSS:
        return [[min(sheet.side(), _STACKED if count > 2 else _LEADING)]] * count
    if count % 3 == 0 and figure.reads_at(sheet.side(3)):
        return [[sheet.side(3)] * 3] * (count // 3)
    if count == 3 and figure.has_lead:
        return [[_LEADING * sheet.width / TWO_COLUMNS], [sheet.side(2)] * 2]
    if count == 2 and figure.is_crowded and figure.panels[1].style != "weighted":
        return [[_LEADING * sheet.width / TWO_COLUMNS], [sheet.side(2)]]
    return [[sheet.side(2)] * min(count - start, 2) for start in range(0, count, 2)]


class _Figure:
    """The panels with what they share, and what their drawing leaves for the keys to explain."""

    def __init__(
        self, names: Sequence[Name], panels: Sequence[Panel], style: Style, captions: Captions
    ) -> None:
        # The layout is that of all the edges, so that a `minimum` moves no node.
        springs = pd.concat(map(_weighted, panels)) if style.springs is None else style.springs
        given = sum(len(panel.edges) for panel in panels)
        panels = [_at_least(style.emphasis.minimum, panel) for panel in panels]
        self._hidden = given - sum(len(panel.edges) for panel in panels)
        self.panels, self._names, self._style = panels, pd.Index(names), style
        self._dense = [bool(style.blocks) and _is_dense(panel, len(names)) for panel in panels]
        self._order = pd.Series(0, self._names)
        if style.blocks and any(self._dense):
            self._order = style.blocks()
        self._node_labels = captions.of(names)
        self._row_labels = [(name,) for name in captions.of(self._order.index)]
        self._weighted = pd.concat(map(_weighted, panels))
        self._cut = style.emphasis.cut or 0.0
        if style.emphasis.cut is None:
            self._cut = default_cut(list(map(_weighted, panels)), len(names))
        self._heaviest = float(self._weighted["mean"].abs().max()) if len(self._weighted) else 0.0
        self._shades = matrix.Shades.of(self._weighted["mean"], style.scale)
        self._arranged: dict[tuple[float, tuple[Panel, ...], bytes], Nodes] = {}
        self._is_numbered, self._is_unlabelled, self._left_out = False, False, 0

        membership = None if style.groups is None else assign_groups(style.groups, names)
        codes = None if membership is None else membership.codes.astype(np.intp)
        strong = default_cut([springs], len(names))
        self.layout = make_layout(style.layout, names, springs, codes, strong)
        self._codes = np.full(len(names), -1) if codes is None else codes
        self._groups = [] if membership is None else shorten(membership.categories)
        # A ring suits a circle, but colours alone tell only so many groups apart.
        self._is_shaped = style.rings is None or len(self._groups) > len(GROUP_COLOURS)

    @property
    def has_lead(self) -> bool:
        """Whether the first panel needs more room than the last, for its weights or its arrows."""
        first, last = self.panels[0], self.panels[-1]
        return last.style != "weighted" or first.origin.ordered > last.origin.ordered

    @property
    def is_crowded(self) -> bool:
        """Whether the first panel has too many weights to read at half the width."""
        return len(self._names) > _MOST_IN_THIRDS and len(self._weighted) > len(self._names)

    def caption(self) -> str:
        """How to read the lines and the nodes, and which lines are faint or missing."""
        style, parts = self._style, []
        graphs = [x for x, dense in zip(self.panels, self._dense, strict=True) if not dense]
        if sizes := [size for panel in graphs for size in _weighted(panel)["mean"].abs()]:
            parts.append(f"The width of a line shows the {style.scale}, and its colour the sign.")
            if faint := sum(size < self._cut for size in sizes):
                parts.append(
                    f"Lines below {self._cut:g} are thin and faint: {faint} of {len(sizes)}."
                )
        parts += self._hidden_note()
        if any(self._dense):
            parts.append("A panel with too many lines to follow is a matrix, with a cell for each.")
        if graphs and style.rings is not None:
            parts.append(f"A ring shows {style.rings.name}.")
        return " ".join(parts + ["The positions of the nodes estimate nothing."] * bool(graphs))

    def _hidden_note(self) -> list[str]:
        minimum = self._style.emphasis.minimum
        return [f"Lines below {minimum:g} are not drawn: {self._hidden}."] * bool(self._hidden)

    def reads_at(self, side: float) -> bool:
        """Whether small panels lose nothing."""
        if len(self._names) > _MOST_IN_THIRDS or self._style.edge_labels:
            return False
        if any(panel.origin.ordered for panel in self.panels) and len(self._names) > _MOST_DIRECTED:
            return False
        return (
            self._style.labels == "numbers"
            or not self._nodes(side, self.panels[0], self.panels).numbered
        )

    def draw(self, sheet: Sheet, rows: list[list[float]]) -> list[Spots]:
        thickest = min(0.055 * rows[0][0] / np.sqrt(len(self._names)) + 0.5, 5.5)
        self._scale = LineScale(self._heaviest, thickest, self._cut)
        remaining, spots = iter(zip(self.panels, self._dense, strict=True)), []
        placed = [[(side, *next(remaining)) for side in sides] for sides in rows]
        self._agree_on_labels(placed)
        for row in placed:
            frames = [self._frame(*place) for place in row]
            for ax, (side, panel, dense) in zip(sheet.row(*frames), row, strict=True):
                if dense:
                    spots += self._as_matrix(ax, side, panel)
                else:
                    spots += self._as_graph(ax, side, panel, [panel for _, panel, _ in row])
        return spots

    def add_keys(self, sheet: Sheet) -> None:
        for panel, dense in zip(self.panels, self._dense, strict=True):
            if dense and panel.style == "weighted":
                self._shades.add_key(sheet, panel.edges)
            elif dense:
                matrix.verdict_key(sheet, panel.edges)
            elif panel.style in DASHES and len(panel.edges):
                _dash_key(sheet, panel)
            elif panel is self.panels[0] and self._heaviest:
                sheet.key(*self._scale.key(self._weighted, self._style.scale))
        if any(panel.origin.ordered for panel in compress(self.panels, self._dense)):
            sheet.note(matrix.ROW_TO_COLUMN)
        if not all(self._dense):
            self._add_graph_keys(sheet)
        if self._is_numbered:
            sheet.number_key(self._row_labels)
        for note in filter(None, [self._style.note, *self._hidden_note()]):
            sheet.note(note)

    def _add_graph_keys(self, sheet: Sheet) -> None:
        rings, marks = self._style.rings, self._style.marks
        if marks is not None:
            sheet.key([Line2D([], [], linewidth=6, solid_capstyle="butt", **HALO)], [marks])
        if rings is not None:
            sheet.key([Line2D([], [], **RING)], [f"ring: {rings.name}"])
        if self._groups:
            handles = [group_handle(code, self._is_shaped) for code in range(len(self._groups))]
            sheet.key(handles, self._groups)
        if self._left_out:
            sheet.note(f"{self._left_out} of the weights had no room for a label.")
        if self._is_unlabelled:
            sheet.note("The nodes have no room for labels.")

    def _agree_on_labels(self, rows: list[list[tuple[float, Panel, bool]]]) -> None:
        """Different networks are read against each other, so if one needs numbers, all get them."""
        if self._style.labels == "auto" and len({panel.origin for panel in self.panels}) > 1:
            arranged = (
                self._nodes(side, panel, [other for _, other, _ in row])
                for row in rows
                for side, panel, _ in row
            )
            if any(nodes.numbered for nodes in arranged):
                self._style, self._arranged = replace(self._style, labels="numbers"), {}

    def _frame(self, side: float, panel: Panel, dense: bool) -> PanelBox:
        box = self._grid(side).frame(panel.title) if dense else PanelBox(panel.title, side, side)
        return replace(box, subtitle=panel.subtitle)

    def _as_matrix(self, ax: Axes, side: float, panel: Panel) -> list[Spots]:
        grid, edges = self._grid(side), panel.edges
        self._is_numbered |= grid.numbered
        if panel.style == "weighted":
            colours = self._shades.colours(edges)
        else:
            colours = matrix.verdict_colours(edges["verdict"])
        return [matrix.fill(ax, grid, self._order, edges, colours, colours, panel.origin)]

    def _as_graph(self, ax: Axes, side: float, panel: Panel, row: Sequence[Panel]) -> list[Spots]:
        nodes, rings = self._nodes(side, panel, row), self._style.rings
        self._is_numbered |= nodes.numbered
        self._is_unlabelled |= not nodes.labels
        graph = GraphAxes(ax, side, self.layout, nodes, self._codes, self._is_shaped)
        spots = [graph.draw_edges(panel, self._scale), graph.draw_nodes()]
        if rings is not None:
            graph.draw_rings(np.asarray(rings, np.float64))
        if self._style.edge_labels and panel.style == "weighted":
            self._left_out += graph.label_edges(panel)
        return spots

    def _grid(self, side: float) -> CellGrid:
        return CellGrid.fit(self._row_labels, side, self._style.labels == "numbers")

    def _nodes(self, side: float, panel: Panel, row: Sequence[Panel]) -> Nodes:
        """The panels of a `row` have their nodes in the same places.

        Labels avoid the weighted edges of all those panels, and the self-loops of their own.
        """
        first, second = edge_ends(self._names, panel.edges)
        looped = first[first == second]
        if (key := (side, tuple(row), looped.tobytes())) not in self._arranged:
            numbers = (self._order.index.get_indexer(self._names) + 1).tolist()
            ring = 0 if self._style.rings is None else RING["linewidth"]
            weighted = [other.edges for other in row if other.style == "weighted"]
            lines = pd.concat(weighted or [self._weighted])
            if lines.empty and not self._dense[0]:
                lines = self.panels[0].edges.assign(mean=0.0)
            lines = lines[lines["a"] != lines["b"]]
            ends, sizes = edge_ends(self._names, lines), lines["mean"].abs().to_numpy()
            strengths = np.where(sizes < self._cut, 0, sizes / (self._heaviest or 1))
            names, labels, points = self._node_labels, self._style.labels, self.layout.to_numpy()
            loops = looped if any(other.origin.ordered for other in row) else None
            self._arranged[key] = arrange(
                names, numbers, points, side, ends, labels, ring, loops, strengths
            )
        return self._arranged[key]


def _weighted(panel: Panel) -> pd.DataFrame:
    return panel.edges if panel.style == "weighted" else panel.edges[:0]


def _dash_key(sheet: Sheet, panel: Panel) -> None:
    parts = list(panel.edges.groupby("verdict", observed=True))
    inks = (verdict_ink(str(verdict)) for verdict, _ in parts)
    lines = [Line2D([], [], color=ink, lw=0.9, ls=DASHES[panel.style]) for ink in inks]
    sheet.key(lines, [verdicts(edges) for _, edges in parts])
