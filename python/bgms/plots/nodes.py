"""The size and the labels of nodes, worked out in points for a panel of known size.

Names go inside the nodes if they fit, and else beside them if there is room. Failing that, numbers
are tried in the same way, with a key.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgms.arguments import choice
from bgms.plots.arrows import Loops
from bgms.plots.layout import Codes, Ends, Points, fit_square, route
from bgms.plots.text import SMALL, shorten, text_size, widest, wrap

Labels: TypeAlias = Literal["auto", "names", "numbers"]

_LINE_LETTERS, _LONG_LINE_LETTERS = 14, 18
_MOST_LINES = 3
# More labels never find room beside their nodes, and the search grows with their square.
_MOST_BESIDE = 150
# The most nodes of a network that may shrink, and the shares of its side that it may give up.
_MOST_SHRUNK, _SHRINKINGS = 20, (0.025, 0.05, 0.075, 0.11)
_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 225, 315, 68, 112, 248, 292, 22, 158, 202, 338])
# How much farther out a label may stand, to get past its node's loop, in heights of that loop.
_PAST_LOOP = np.array([0, 0.25, 0.5, 0.75, 1])
# What a label pays for each point of a line that it covers, and on top of that for the heaviest.
_LIGHT_TOLL, _HEAVY_TOLL = 0.3, 40


@dataclass(frozen=True)
class Nodes:
    """Nodes in a square panel. Lengths are in points, and positions count from the centre.

    The farthest centre is `reach` from it along an axis. A node and its ring are `outer` across.
    """

    reach: float
    centres: Points
    diameter: float
    outer: float
    labels: Sequence[str]
    label_centres: Points
    beside: bool = False
    numbered: bool = False
    loops: Loops | None = None

    def boxes(self) -> tuple[Points, Points]:
        """The centres and the half sizes of all nodes and labels."""
        halves = np.reshape([text_size(label, SMALL) for label in self.labels], (-1, 2)) / 2
        around = np.full_like(self.centres, 0.45 * self.outer)
        return np.vstack([self.centres, self.label_centres]), np.vstack([around, halves])


def arrange(
    names: Sequence[object],
    numbers: Sequence[int],
    layout: Points,
    side: float,
    ends: Ends,
    labels: Labels,
    ring: float = 0,
    looped: Codes | None = None,
    strengths: NDArray[np.float64] | float = 1.0,
) -> Nodes:
    """Fit a layout into a panel `side` points wide. Labels avoid the edges between `ends`.

    An edge counts by its share of the heaviest weight, in `strengths`.
    Each node has room for a `ring` of that width. A directed network gives the nodes that are
    `looped`, whose self-loops the labels avoid too.
    """
    choice("labels", labels, "auto", "names", "numbers")
    texts, unit = shorten(names), fit_square(layout)
    room = _Room(unit, side, ends, ring, looped, np.broadcast_to(strengths, len(ends[0])))
    gaps = np.linalg.norm(unit[:, None] - unit, axis=2)
    closest, few = gaps[np.triu_indices(len(unit), 1)].min(), len(names) <= _MOST_BESIDE
    if labels != "numbers":
        nodes = _inside(texts, room)
        largest = min(0.3 * side / np.sqrt(len(names)) + 7, 38)
        if nodes.diameter <= largest and nodes.outer <= closest * nodes.reach:
            return nodes
        letters = _LINE_LETTERS if max(map(len, texts)) <= 2 * _LINE_LETTERS else _LONG_LINE_LETTERS
        wrapped = [wrap(text, letters) for text in texts]
        if labels == "names" or (few and max(text.count("\n") for text in wrapped) < _MOST_LINES):
            nodes, clear = _beside(wrapped, room)
            if clear or labels == "names":
                return nodes
    texts = list(map(str, numbers))
    nodes = replace(_inside(texts, room), numbered=True)
    if nodes.diameter <= closest * nodes.reach:
        return nodes
    if few:
        beside, clear = _beside(texts, room)
        if clear:
            return replace(beside, numbered=True)
    # Where a few nodes of a given layout coincide, the others still read.
    crowded = (gaps * nodes.reach < nodes.diameter).sum(axis=1) > 1
    if labels == "numbers" or crowded.mean() < 0.5:
        return nodes
    return replace(room.nodes(4.0, 5 + room.loop_height(4.0)), label_centres=unit[:0])


@dataclass(frozen=True)
class _Room:
    """What `arrange` is given, with the layout scaled to fill [−1, 1]²."""

    unit: Points
    side: float
    ends: Ends
    ring: float
    looped: Codes | None
    strengths: NDArray[np.float64]

    @property
    def directed(self) -> bool:
        return self.looped is not None

    def loop_height(self, diameter: float) -> float:
        return Loops.height_at(diameter / 2 + self.ring) if self.directed else 0.0

    def on_lines(self, centres: Points, radius: float) -> Points:
        return route(centres, self.ends, radius, self.directed).reshape(-1, 2)

    def nodes(self, diameter: float, margin: float) -> Nodes:
        """Nodes without labels, whose centres keep a `margin` from the sides of the panel."""
        reach, radius = max(self.side / 2 - margin, self.side / 4), diameter / 2 + self.ring
        centres, loops = self.unit * reach, None
        if self.directed:
            loops = Loops.around(centres, radius, self.on_lines(centres, radius))
        return Nodes(reach, centres, diameter, 2 * radius, [], centres, loops=loops)


def _inside(texts: Sequence[str], room: _Room) -> Nodes:
    diameter = max(widest(texts) + 0.55 * SMALL, 1.85 * SMALL)
    margin = 0.62 * diameter + room.ring + 1 + room.loop_height(diameter)
    return replace(room.nodes(diameter, margin), labels=texts)


def _beside(texts: Sequence[str], room: _Room) -> tuple[Nodes, bool]:
    """Labels beside their nodes, and whether all are clear of nodes, loops and each other.

    A small network shrinks a little if that gets labels off the edges. A directed one already
    has a margin for its loops.
    """
    nodes, is_clear, toll = _placed(texts, room, 0)
    for share in _SHRINKINGS if len(texts) <= _MOST_SHRUNK and not room.directed else ():
        if toll:
            smaller, fits, smaller_toll = _placed(texts, room, share * room.side)
            if fits and smaller_toll < toll / 2:
                nodes, is_clear, toll = smaller, True, smaller_toll
    return nodes, is_clear


def _placed(texts: Sequence[str], room: _Room, inset: float) -> tuple[Nodes, bool, float]:
    """Each label at the best of some places around its node, within a margin wider by `inset`.

    It also says whether all labels are clear, and what they pay for the strong edges under them.
    """
    side = room.side
    diameter = float(np.clip(0.17 * side / np.sqrt(len(texts)), 6, 14))
    radius, loop_height = diameter / 2 + room.ring, room.loop_height(diameter)
    halves = np.array([text_size(text, SMALL) for text in texts]) / 2 + [1.5, 0.5]
    margin = halves.max(axis=0) * [1, 2] + [2, radius + 3 + loop_height]
    bare = room.nodes(diameter, margin.max() + inset)
    centres = bare.centres

    # Node × place × (x, y): the label's box just touches the node, or stands past its loop.
    ranks, pushes = map(
        np.ravel, np.meshgrid(range(len(_ANGLES)), np.unique(loop_height * _PAST_LOOP))
    )
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])[ranks]
    outward = (1.5 * directions).clip(-1, 1) * halves[:, None]
    places = centres[:, None] + directions * (radius + 1 + pushes[:, None]) + outward

    def distances(points: Points) -> NDArray[np.float64]:
        gaps = (np.abs(places[:, :, None] - points) - halves[:, None, None]).clip(0)
        return np.asarray(np.linalg.norm(gaps, axis=3))

    to_nodes = distances(centres) - radius
    to_nodes[np.arange(len(texts)), :, np.arange(len(texts))] = np.inf
    outside = (np.abs(places) + halves[:, None] > side / 2).any(axis=2)
    clashes = (to_nodes < 1.5 + pushes[:, None]).sum(axis=2) + outside
    if bare.loops is not None:
        clashes += (distances(bare.loops.centres[room.looped]) < bare.loops.radius + 1.5).sum(
            axis=2
        )

    # A label should also keep off lines, and off other nodes, to which it might seem to belong.
    on_lines = room.on_lines(centres, radius)
    tolls = np.repeat(room.strengths**2, len(on_lines) // max(len(room.strengths), 1))
    under = [
        (np.abs(around[:, None] - on_lines) < half + 1).all(axis=2)
        for around, half in zip(places, halves, strict=True)
    ]
    heavy = _HEAVY_TOLL * np.array([points @ tolls for points in under])
    covered = heavy + _LIGHT_TOLL * np.array([points.sum(axis=1) for points in under])
    costs = 1000 * clashes + covered + 4 * (9 - to_nodes).clip(0).sum(axis=2)
    costs += 0.2 * ranks + 0.1 * pushes
    if room.directed:
        # A loop takes the outer side of its node, which would drive the label in among the arrows.
        costs -= 3 * room.unit @ directions.T

    nodes, chosen = np.arange(len(texts)), costs.argmin(axis=1)

    def overlaps(node: int) -> NDArray[np.intp]:
        apart = np.abs(places[node][:, None] - places[nodes, chosen])
        touching = (apart < halves[node] + halves + 1).all(axis=2)
        return np.asarray(touching[:, nodes != node].sum(axis=1))

    for node in 4 * nodes.tolist():
        chosen[node] = (costs[node] + 500 * overlaps(node)).argmin()
    clear = not any((clashes[node] + overlaps(node))[chosen[node]] for node in nodes.tolist())
    labelled = replace(bare, labels=texts, label_centres=places[nodes, chosen], beside=True)
    return labelled, clear, float(heavy[nodes, chosen].sum())
