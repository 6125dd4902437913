"""Networks, side by side on one layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox, ScaledTranslation

from bgms.data import Name
from bgms.plots import canvas
from bgms.plots.canvas import BLUE, GREY, INK, LITERAL, SMALL, VERMILION, AxesLike, Drawing
from bgms.plots.layout import Layout, edge_ends, make_layout, route
from bgms.plots.nodes import Labels, Nodes, arrange
from bgms.posterior import VERDICTS
from bgms.results.groups import Groups, assign_groups
from bgms.settings import Criteria

_COLOURS = (canvas.ORANGE, canvas.SKY, canvas.GREEN, canvas.YELLOW, canvas.PURPLE, "#999999", BLUE)
# Shapes repeat what colours say, for print in grey. The factor gives each the room of a circle.
_SHAPES = (("o", 1.0), ("s", 0.88), ("h", 1.1), ("D", 0.82), ("p", 1.15), ("8", 1.04))
_DASHES: dict[str, Any] = {"dashed": (0, (4, 3)), "dotted": (0, (1, 1.6))}
_RING: dict[str, Any] = {"color": canvas.GREEN, "linewidth": 2.0, "solid_capstyle": "butt"}

_HALO: dict[str, Any] = {"color": canvas.YELLOW, "zorder": 0.5}
_TITLE_INCHES, _GAP_INCHES = 0.35, 0.3


@dataclass(frozen=True, eq=False)
class Panel:
    """One network. `edges` has the columns `a`, `b` and `mean`.

    Weighted edges show their size and sign, and have a halo if they are `marked`. The other styles
    only show which pairs there are.
    """

    title: str
    edges: pd.DataFrame
    style: Literal["weighted", "solid", "dashed", "dotted"] = "weighted"


def evidence_panels(
    edges: pd.DataFrame, criteria: Criteria, words: tuple[str, str] = ("present", "absent")
) -> list[Panel]:
    """Three panels by the column `verdict`. Edges without a `mean` are drawn alike."""
    style: Literal["weighted", "solid"] = "weighted" if "mean" in edges else "solid"
    edges = edges.assign(mean=edges.get("mean", np.nan))
    present, undecided, negligible, absent = (edges[edges["verdict"] == word] for word in VERDICTS)
    threshold, size = criteria.evidence_threshold, criteria.negligible_size
    forced = edges[edges["verdict"] == "forced"]
    given = f", {len(forced)} forced" if len(forced) else ""
    small = f"{len(absent)} {words[1]}, {len(negligible)} negligible (< {size:g})"
    return [
        Panel(
            f"{len(present)} {words[0]} (BF ≥ {threshold:g}){given}",
            pd.concat([present, forced]),
            style,
        ),
        Panel(small, pd.concat([negligible, absent]), "dashed"),
        Panel(f"{len(undecided)} undecided", undecided, "dotted"),
    ]


def draw_networks(
    names: Sequence[Name],
    panels: Sequence[Panel],
    *,
    scale: str,
    layout: Layout = "spring",
    groups: Groups | None = None,
    labels: Labels = "auto",
    ax: AxesLike = None,
    springs: pd.DataFrame | None = None,
    rings: "pd.Series[float] | None" = None,
    marks: str | None = None,
) -> Drawing:
    """Draw panels that share their layout, their labels and their scale of line widths.

    `springs` are the edges that shape the layout, by default the weighted ones. `rings` has a
    probability for each name, which fills that share of a ring; its own name goes in the legend.
    `marks` says what a halo means.
    """
    index = pd.Index(names)
    weighted = pd.concat(
        panel.edges if panel.style == "weighted" else panel.edges[:0] for panel in panels
    )
    membership = None if groups is None else assign_groups(groups, names)
    codes = None if membership is None else membership.codes.astype(np.intp)
    positions = make_layout(layout, names, weighted if springs is None else springs, codes)

    axes = None if ax is None else canvas.given_axes(ax, len(panels))
    side = _side(len(names), len(panels)) if axes is None else min(map(_side_of, axes))
    nodes = arrange(names, positions.to_numpy(), side, edge_ends(index, weighted), labels)
    axes = axes or _new_axes(len(panels), side / 72)
    heaviest = float(weighted["mean"].abs().max()) if len(weighted) else 0.0
    widths = _Widths(heaviest, thickest=min(0.055 * side / np.sqrt(len(names)) + 0.5, 5.5))
    for panel, panel_ax in zip(panels, axes, strict=True):
        panel_ax.set(xlim=(-side / 2, side / 2), ylim=(-side / 2, side / 2), aspect="equal")
        panel_ax.set_axis_off()
        canvas.set_title(panel_ax, panel.title)
        _draw_edges(panel_ax, panel, index, nodes, widths)
        _draw_nodes(panel_ax, nodes, np.zeros(len(names), np.intp) - 1 if codes is None else codes)
        if rings is not None:
            _draw_rings(panel_ax, nodes, rings.to_numpy())

    # On the user's axes, a legend wider than its panel would push the other panels away.
    legends = _Legends(axes[:1], side * len(axes)) if ax is None else _Legends(axes, side)
    if heaviest:
        legends.add(*_weight_key(weighted["mean"].to_numpy(), widths, scale))
    if marks is not None:
        legends.add([Line2D([], [], linewidth=6, solid_capstyle="butt", **_HALO)], [marks])
    for small in (panel.edges for panel in panels if panel.style == "dashed"):
        counts = small.get("conclusion", small["verdict"]).value_counts(sort=False)
        if len(counts := counts[counts > 0]) > 1:
            shades = [
                Line2D([], [], color=own, lw=0.9, ls=_DASHES["dashed"]) for own in (GREY, INK)
            ]
            legends.add(shades, [f"{count} {word}" for word, count in counts.items()])
    if rings is not None:
        legends.add([Line2D([], [], **_RING)], [f"ring: {rings.name}"])
    if membership is not None:
        handles = [_group_handle(code) for code in range(len(membership.categories))]
        legends.add(handles, canvas.shorten(membership.categories))
    if nodes.numbered:
        entries = [f"{number}  {name}" for number, name in enumerate(canvas.shorten(names, 80), 1)]
        legends.add([Line2D([], [], visible=False) for _ in names], entries, handle_length=0)
    if ax is None:
        _place_axes(axes, side / 72, legends.depths[0] / 72)
    return canvas.drawing(axes, pd.concat(panel.edges for panel in panels).sort_index(), positions)


def _side(variables: int, panels: int) -> float:
    """The width of a new panel, in points."""
    inches = min(1.9 + 0.52 * np.sqrt(variables), 8)
    return float(72 * inches * (1.3 if panels == 1 else 1))


def _side_of(ax: Axes) -> float:
    return float(72 * min(ax.bbox.size) / ax.figure.dpi)


def _new_axes(count: int, inches: float) -> list[Axes]:
    import matplotlib.pyplot as plt

    figure = plt.figure(layout="none")
    axes = [figure.add_subplot(1, count, place + 1) for place in range(count)]
    _place_axes(axes, inches, 0)
    return axes


def _place_axes(axes: Sequence[Axes], inches: float, below: float) -> None:
    """Size the figure so that each panel has just the width that its labels were fitted to."""
    figure: Any = axes[0].figure
    size = len(axes) * (inches + _GAP_INCHES), below + inches + _TITLE_INCHES + 0.05
    figure.set_size_inches(size)
    for place, ax in enumerate(axes):
        left = place * (inches + _GAP_INCHES) + _GAP_INCHES / 2
        box = np.array([left, below + 0.05, inches, inches]) / np.tile(size, 2)
        ax.set_position(Bbox.from_bounds(*box))


@dataclass(frozen=True)
class _Widths:
    """Line widths in proportion to weights, but never too thin to see."""

    heaviest: float
    thickest: float

    def of(self, weights: Any) -> Any:
        return np.maximum(self.thickest * np.abs(weights) / (self.heaviest or 1), 0.6)


def _draw_edges(ax: Axes, panel: Panel, names: pd.Index, nodes: Nodes, widths: _Widths) -> None:
    edges = panel.edges.sort_values("mean", key=np.abs)
    segments = list(route(nodes.centres, edge_ends(names, edges), nodes.diameter / 2))
    # Many lines fade, so that the nodes and the heavy edges stay in view.
    opacity = float(np.clip(14 / (len(edges) + 1) ** 0.6, 0.03, 0.9))
    if panel.style == "weighted":
        weights = edges["mean"].to_numpy()
        shares = np.abs(weights) / (widths.heaviest or 1)
        colours = [
            (*to_rgb(BLUE if weight >= 0 else VERMILION), min(opacity + 1.5 * share**2, 0.9))
            for weight, share in zip(weights, shares, strict=True)
        ]
        if (marked := edges.get("marked", pd.Series(False, edges.index)).to_numpy()).any():
            beneath = [segment for segment, own in zip(segments, marked, strict=True) if own]
            halos = LineCollection(beneath, linewidths=widths.thickest + 4, **_HALO)
            ax.add_collection(halos).set_clip_on(False)
        lines = LineCollection(segments, colors=colours, linewidths=widths.of(weights))
    elif panel.style == "solid":
        lines = LineCollection(segments, colors=INK, alpha=opacity, linewidths=1.6)
    else:
        lines = LineCollection(
            segments,
            colors=[INK if verdict == "absent" else GREY for verdict in edges["verdict"]],
            alpha=opacity,
            linewidths=0.7 if panel.style == "dashed" else 1.0,
            linestyles=_DASHES[panel.style],
        )
    ax.add_collection(lines).set_clip_on(False)


def _group_style(code: int) -> tuple[Any, str, float]:
    """The fill, the marker and its size factor. A tint keeps dark type readable."""
    if code < 0:
        return "white", "o", 1.0
    tint = 0.7 * np.array(to_rgb(_COLOURS[code % len(_COLOURS)])) + 0.3
    return (tuple(tint), *_SHAPES[code % len(_SHAPES)])


def _draw_nodes(ax: Axes, nodes: Nodes, codes: Any) -> None:
    for code in np.unique(codes):
        fill, marker, factor = _group_style(code)
        x, y = nodes.centres[codes == code].T
        style = {"color": fill, "edgecolors": INK, "linewidths": 0.7, "zorder": 3}
        ax.scatter(x, y, (factor * nodes.diameter) ** 2, marker=marker, clip_on=False, **style)
    halo = [withStroke(linewidth=2.5, foreground="white")] if nodes.beside else []
    for centre, place, label in zip(nodes.centres, nodes.label_centres, nodes.labels, strict=True):
        # An offset in points keeps a label at its node if the axes change size later.
        offset = tuple(place - centre)
        text = ax.annotate(label, tuple(centre), offset, textcoords="offset points", **LITERAL)
        text.set(size=nodes.font_size, color=INK, zorder=4, path_effects=halo)
        text.set(ha="center", va="center", linespacing=1.0)


def _draw_rings(ax: Axes, nodes: Nodes, shares: Any) -> None:
    """Clockwise from the top."""
    for centre, share in zip(nodes.centres, shares, strict=True):
        angles = np.linspace(0, 2 * np.pi * share, 49)
        arc = centre + (nodes.diameter / 2 + 1.3) * np.column_stack(
            [np.sin(angles), np.cos(angles)]
        )
        ax.add_line(Line2D(*arc.T, zorder=3.5, clip_on=False, **_RING))


def _group_handle(code: int) -> Line2D:
    fill, marker, factor = _group_style(code)
    return Line2D([], [], linestyle="", marker=marker, ms=9 * factor, mfc=fill, mec=INK, mew=0.7)


def _weight_key(weights: Any, widths: _Widths, scale: str) -> tuple[list[Artist], list[str]]:
    """The signs that occur, and two round weights to read widths by."""
    signs = [(BLUE, "positive")] * bool((weights >= 0).any())
    signs += [(VERMILION, "negative")] * bool((weights < 0).any())
    decade = 10 ** np.floor(np.log10(widths.heaviest))
    large = max(
        step * decade for step in (1, 2, 5) if step == 1 or step * decade <= widths.heaviest
    )
    entries = [(colour, 2.0, label) for colour, label in signs]
    entries += [(GREY, widths.of(large / 5), f"{large / 5:g}")]
    entries += [(GREY, widths.of(large), f"{large:g}  {canvas.one_line(scale)}")]
    lines: list[Artist] = [
        Line2D([], [], color=colour, lw=width, solid_capstyle="butt")
        for colour, width, _ in entries
    ]
    return lines, [label for *_, label in entries]


class _Legends:
    """Legends up to `width` points wide. Each hangs below the axes that have the least so far."""

    def __init__(self, axes: Sequence[Axes], width: float) -> None:
        self._axes, self._width = axes, width
        self.depths = np.zeros(len(axes))

    def add(self, handles: Sequence[Artist], labels: list[str], handle_length: float = 1.6) -> None:
        widths = [
            canvas.text_size(label, SMALL)[0] + SMALL * (1.3 * handle_length + 1.4)
            for label in labels
        ]
        columns = len(labels) if sum(widths) <= self._width else int(self._width // max(widths))
        rows = -(-len(labels) // max(columns, 1))
        place = int(self.depths.argmin())
        ax, drop = self._axes[place], self.depths[place] / 72
        anchor = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
        legend = Legend(
            ax,
            handles,
            ["x"] * len(labels),
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=anchor,
            ncols=-(-len(labels) // rows),
            fontsize=SMALL,
            frameon=False,
            handlelength=handle_length,
            handletextpad=0.5 if handle_length else 0,
            columnspacing=1.4,
            labelspacing=0.35,
            borderaxespad=0.2,
        )
        canvas.name_legend(legend, labels)
        ax.add_artist(legend).set_clip_on(False)
        self.depths[place] += 72 * legend.get_window_extent().height / ax.figure.dpi + 2
