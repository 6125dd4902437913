"""One network in one panel: its edges, nodes, rings and labels, and the handles of their keys."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from numpy.typing import NDArray

from bgms.plots import canvas
from bgms.plots.arrows import Rim, arrow
from bgms.plots.canvas import BLUE, GREY, INK, PALE, SIGNS, Origin, Spots
from bgms.plots.layout import Points, edge_ends, route
from bgms.plots.lines import LineScale
from bgms.plots.nodes import Nodes
from bgms.plots.text import LITERAL, SMALL, text_size, two_decimals
from bgms.results.edges import signs

RING: dict[str, Any] = {"color": INK, "linewidth": 2.4, "solid_capstyle": "butt"}
HALO: dict[str, Any] = {"color": canvas.YELLOW, "zorder": 0.5}
DASHES: dict[str, Any] = {"dashed": (0, (4, 3)), "dotted": (0, (1, 1.6))}

GROUP_COLOURS = (
    canvas.ORANGE,
    canvas.SKY,
    canvas.GREEN,
    canvas.YELLOW,
    canvas.PURPLE,
    "#999999",
    BLUE,
)
# Shapes repeat what colours say, for print in grey. The factor gives each the room of a circle.
_SHAPES = (("o", 1.0), ("s", 0.88), ("h", 1.1), ("D", 0.82), ("p", 1.15), ("8", 1.04))
_BACKING = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.8}
# How far along its edge a label may stand, from the most welcome place to the least.
_ALONG = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74])


@dataclass(frozen=True, eq=False)
class Panel:
    """One network. `edges` has the columns `a`, `b` and `mean`.

    Weighted edges show their size and sign, and have a halo if they are `marked`. The other styles
    only show which pairs there are. The pairs of an ordered `origin` are arrows.
    """

    title: str
    edges: pd.DataFrame
    style: Literal["weighted", "solid", "dashed", "dotted"] = "weighted"
    origin: Origin = field(default_factory=Origin)
    subtitle: str = ""


class GraphAxes:
    """Axes whose coordinates are those of a `layout`, with `nodes` fitted to their `side`.

    `codes` number the nodes' groups, with −1 for none. If `shaped`, each group has its own shape.
    """

    def __init__(
        self,
        ax: Axes,
        side: float,
        layout: pd.DataFrame,
        nodes: Nodes,
        codes: NDArray[np.intp],
        shaped: bool,
    ) -> None:
        self._ax, self._side, self._names, self._nodes = ax, side, layout.index, nodes
        self._codes, self._is_shaped = codes, shaped
        self._points: Points = layout.to_numpy()
        self._middle = (self._points.max(axis=0) + self._points.min(axis=0)) / 2
        self._per_point = (np.abs(self._points - self._middle).max() or 1) / nodes.reach
        (left, bottom), (right, top) = self._placed(np.array([[-side / 2], [side / 2]]))
        ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        ax.set_axis_off()

    def draw_edges(self, panel: Panel, scale: LineScale) -> Spots:
        edges, paths = self._routed(panel)
        # Many lines fade, so that the nodes and the heavy edges stay in view.
        opacity = float(np.clip(10 / (len(edges) + 1) ** 0.6, 0.03, 0.9))
        style: dict[str, Any] = {"colors": INK, "alpha": opacity, "linewidths": 1.6}
        if panel.style == "weighted":
            weights = edges["mean"].to_numpy()
            opacities = scale.opacities(weights, opacity)
            colours = [
                (*to_rgb(SIGNS[sign]), alpha)
                for sign, alpha in zip(signs(edges), opacities, strict=True)
            ]
            style = {"colors": colours, "linewidths": scale.widths(weights)}
            if "marked" in edges and edges["marked"].any():
                marked = self._placed(paths[edges["marked"].to_numpy()])
                self._add_lines(marked, linewidths=scale.thickest + 4, **HALO)
        elif panel.style != "solid":
            style |= {
                "colors": list(map(verdict_ink, edges["verdict"])),
                "linewidths": 0.7 if panel.style == "dashed" else 1.0,
                "linestyles": DASHES[panel.style],
            }
        if panel.origin.ordered and len(edges):
            paths = self._add_heads(edges, paths, style)
        placed = self._placed(paths)
        self._add_lines(placed, **style)
        return Spots(
            self._ax, pd.Index(edges["a"]), pd.Index(edges["b"]), placed, 2.5, panel.origin
        )

    def draw_nodes(self) -> Spots:
        nodes, codes = self._nodes, self._codes
        for code in np.unique(codes):
            fill, marker, factor = _group_style(code, self._is_shaped)
            style = {"color": fill, "edgecolors": INK, "linewidths": 0.6, "zorder": 3}
            (x, y), area = self._points[codes == code].T, (factor * nodes.diameter) ** 2
            self._ax.scatter(x, y, area, marker=marker, clip_on=False, **style)
        for node, label in enumerate(nodes.labels):
            # An offset in points keeps a label at its node if the axes change size later.
            offset = nodes.label_centres[node] - nodes.centres[node]
            self._write(label, self._points[node], offset, backed=nodes.beside)
        return Spots(self._ax, self._names, self._names, self._points[:, None], nodes.outer / 2 + 1)

    def draw_rings(self, shares: NDArray[np.float64]) -> None:
        """Fill each node's ring to its share, clockwise from the top."""
        radius, (x, y) = (self._nodes.diameter + self._nodes.outer) / 4, self._points.T
        track = {"facecolors": "none", "edgecolors": PALE, "linewidths": RING["linewidth"]}
        self._ax.scatter(x, y, (2 * radius) ** 2, zorder=2.5, clip_on=False, **track)
        for centre, share in zip(self._nodes.centres, np.nan_to_num(shares), strict=True):
            angles = np.linspace(0, 2 * np.pi * min(max(share, 0), 1), 49)
            arc = self._placed(centre + radius * np.column_stack([np.sin(angles), np.cos(angles)]))
            self._ax.add_line(Line2D(*arc.T, zorder=2.6, clip_on=False, **RING))

    def label_edges(self, panel: Panel) -> int:
        """Write the weights, from the largest down, and count those that had no room."""
        (edges, paths), (centres, halves), left_out = self._routed(panel), self._nodes.boxes(), 0
        are_loops = edges["a"] == edges["b"]
        for weight, is_loop, path in reversed([*zip(edges["mean"], are_loops, paths, strict=True)]):
            text, steps = two_decimals(weight), np.linspace(0, 1, len(path))
            half = np.array(text_size(text, SMALL)) / 2 + 0.5
            places = np.column_stack([np.interp(_ALONG, steps, axis) for axis in path.T])
            if is_loop:
                # A label would hide most of a loop, so it stands outside.
                outward = places - path.mean(axis=0)
                places += (half + 2) * (1.5 * outward / np.abs(outward).max()).clip(-1, 1)
            is_free = ~(np.abs(places[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
            is_free &= (np.abs(places) + half <= self._side / 2 + 3).all(axis=1) | (not is_loop)
            if is_free.any():
                place = places[is_free.argmax()]
                centres, halves = np.vstack([centres, place]), np.vstack([halves, half])
                self._write(text, self._placed(place), np.zeros(2), backed=True)
            else:
                left_out += 1
        return left_out

    def _routed(self, panel: Panel) -> tuple[pd.DataFrame, Points]:
        """The edges from the lightest up, and their paths in points."""
        edges, nodes = panel.edges.sort_values("mean", key=np.abs), self._nodes
        first, second = edge_ends(self._names, edges)
        paths = route(nodes.centres, (first, second), nodes.outer / 2, panel.origin.ordered)
        if nodes.loops is not None:
            for edge in np.flatnonzero(first == second):
                paths[edge] = nodes.loops.path(first[edge], nodes.centres[first[edge]])
        return edges, paths

    def _add_heads(self, edges: pd.DataFrame, paths: Points, style: dict[str, Any]) -> Points:
        """Draw the arrowheads for lines of this `style`, and return their shafts."""
        rims, centres = list(map(self._rim, self._codes)), self._nodes.centres
        widths = np.broadcast_to(style["linewidths"], len(edges))
        arrows = [
            arrow(path, centres[[a, b]], (rims[a], rims[b]), width)
            for path, a, b, width in zip(paths, *edge_ends(self._names, edges), widths, strict=True)
        ]
        shafts, heads = map(np.array, zip(*arrows, strict=True))
        fill = {"facecolors": style["colors"], "alpha": style.get("alpha"), "linewidths": 0}
        # The heads lie above all lines, since they alone tell the direction.
        collection = PolyCollection(list(self._placed(heads)), zorder=2.2, clip_on=False, **fill)
        self._ax.add_collection(collection)
        return shafts

    def _rim(self, code: int) -> Rim:
        """The outline of the nodes of a group, with any ring and the width of its stroke."""
        nodes, (_, marker, factor) = self._nodes, _group_style(code, self._is_shaped)
        shape = MarkerStyle(marker)
        outline = Path.unit_regular_polygon(24) if marker == "o" else shape.get_path()
        x, y = shape.get_transform().transform(outline.interpolated(12).vertices).T
        ring = nodes.outer / 2 if nodes.outer > nodes.diameter else 0
        radii = np.maximum(factor * nodes.diameter * np.hypot(x, y), ring) + 0.5
        return lambda angles: np.interp(angles, np.arctan2(y, x), radii, period=2 * np.pi)

    def _placed(self, points: Points) -> Points:
        return np.asarray(self._middle + self._per_point * points)

    def _add_lines(self, paths: Points, **style: Any) -> None:
        self._ax.add_collection(LineCollection(list(paths), **style)).set_clip_on(False)

    def _write(self, label: str, at: Points, offset: Points, backed: bool) -> None:
        text = self._ax.annotate(
            label, tuple(at), tuple(offset), textcoords="offset points", **LITERAL
        )
        text.set(size=SMALL, color=INK, zorder=4, bbox=_BACKING if backed else None)
        text.set(ha="center", va="center", linespacing=1.0)


def verdict_ink(verdict: str) -> str:
    return INK if verdict == "absent" else GREY


def group_handle(code: int, shaped: bool) -> Line2D:
    fill, marker, factor = _group_style(code, shaped)
    return Line2D([], [], linestyle="", marker=marker, ms=7 * factor, mfc=fill, mec=INK, mew=0.6)


def _group_style(code: int, shaped: bool) -> tuple[Any, str, float]:
    """The fill, the marker and its size factor. A tint keeps dark type readable."""
    if code < 0:
        return "white", "o", 1.0
    tint = 0.7 * np.array(to_rgb(GROUP_COLOURS[code % len(GROUP_COLOURS)])) + 0.3
    return (tuple(tint), *_SHAPES[code % len(_SHAPES) if shaped else 0])
