"""The size and the labels of nodes, worked out in points for a panel of known size.

Names go inside the nodes if they fit, else beside them if there is room, and else the nodes get
numbers and a key.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgms.arguments import choice
from bgms.plots.canvas import SMALL, shorten, text_size, wrap
from bgms.plots.layout import Ends, Points, fit_square, route

Labels: TypeAlias = Literal["auto", "names", "numbers"]

_LINE_LETTERS, _LONG_LINE_LETTERS = 14, 18
_MOST_LINES = 3
_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 225, 315, 68, 112, 248, 292, 22, 158, 202, 338])


@dataclass(frozen=True)
class Nodes:
    """Nodes in a square panel. Lengths are in points, and positions count from the centre."""

    centres: Points
    diameter: float
    labels: Sequence[str]
    label_centres: Points
    font_size: float
    beside: bool = False
    numbered: bool = False


def arrange(
    names: Sequence[object],
    layout: Points,
    side: float,
    ends: Ends,
    labels: Labels,
) -> Nodes:
    """Fit a layout into a panel `side` points wide. Labels avoid the edges between `ends`."""
    choice("labels", labels, "auto", "names", "numbers")
    texts, unit = shorten(names), fit_square(layout)
    largest = min(0.3 * side / np.sqrt(len(names)) + 7, 38)
    if labels != "numbers":
        nodes = _inside(texts, unit, side, SMALL - 0.5)
        if nodes.diameter <= largest:
            return nodes
        letters = _LINE_LETTERS if max(map(len, texts)) <= 2 * _LINE_LETTERS else _LONG_LINE_LETTERS
        wrapped = [wrap(text, letters) for text in texts]
        if labels == "names" or max(text.count("\n") for text in wrapped) < _MOST_LINES:
            nodes, clear = _beside(wrapped, unit, side, ends)
            if clear or labels == "names":
                return nodes
    numbers = [str(number) for number in range(1, len(names) + 1)]
    size = float(np.clip(0.16 * side / np.sqrt(len(names)), 4, SMALL))
    return replace(_inside(numbers, unit, side, size), numbered=True)


def _inside(texts: Sequence[str], unit: Points, side: float, size: float) -> Nodes:
    diameter = max(*(text_size(text, size)[0] + 0.7 * size for text in texts), 2 * size)
    centres = unit * (side / 2 - 0.7 * diameter - 3)
    return Nodes(centres, diameter, texts, centres, size)


def _beside(texts: Sequence[str], unit: Points, side: float, ends: Ends) -> tuple[Nodes, bool]:
    """Each label at the best of some places around its node, and whether all of them are clear."""
    diameter, size = float(np.clip(0.17 * side / np.sqrt(len(texts)), 7, 14)), SMALL - 0.5
    halves = np.array([text_size(text, size) for text in texts]) / 2 + [1.5, 0.5]
    margin = halves.max(axis=0) * [1, 2] + [2, diameter / 2 + 3]
    centres = unit * max(side / 2 - margin.max(), side / 4)

    # Node × place × (x, y): the label's box just touches the node.
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    outward = (1.5 * directions).clip(-1, 1)
    places = centres[:, None] + directions * (diameter / 2 + 1) + outward * halves[:, None]
    gaps = (np.abs(places[:, :, None] - centres) - halves[:, None, None]).clip(0)
    to_nodes = np.linalg.norm(gaps, axis=3) - diameter / 2
    to_nodes[np.arange(len(texts)), :, np.arange(len(texts))] = np.inf
    outside = (np.abs(places) + halves[:, None] > side / 2).any(axis=2)
    clashes = (to_nodes < 1.5).sum(axis=2) + outside

    # A label should also keep off lines, and off other nodes, to which it might seem to belong.
    on_lines = route(centres, ends, diameter / 2).reshape(-1, 2)
    covered = [
        (np.abs(around[:, None] - on_lines) < half).all(axis=2).sum(axis=1)
        for around, half in zip(places, halves, strict=True)
    ]
    costs = 1000 * clashes + np.array(covered) + 4 * (9 - to_nodes).clip(0).sum(axis=2)
    costs += 0.2 * np.arange(len(_ANGLES))

    nodes, chosen = np.arange(len(texts)), costs.argmin(axis=1)

    def overlaps(node: int) -> NDArray[np.intp]:
        apart = np.abs(places[node][:, None] - places[nodes, chosen])
        touching = (apart < halves[node] + halves + 1).all(axis=2)
        return np.asarray(touching[:, nodes != node].sum(axis=1))

    for node in 4 * nodes.tolist():
        chosen[node] = (costs[node] + 500 * overlaps(node)).argmin()
    clear = not any((clashes[node] + overlaps(node))[chosen[node]] for node in nodes.tolist())
    return Nodes(centres, diameter, texts, places[nodes, chosen], size, beside=True), clear
