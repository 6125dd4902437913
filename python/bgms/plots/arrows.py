"""The shapes of directed edges: self-loops, and arrows from rim to rim. Lengths are in points.

A path is an array of steps × (x, y).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgms.plots.layout import STEPS, Points

# The distance from a node's centre to its outline, in each of some directions (in radians).
Rim: TypeAlias = Callable[[NDArray[np.float64]], NDArray[np.float64]]

_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
# A loop's centre lies this share of its radius outside its node.
_LIFT = 0.65


@dataclass(frozen=True)
class Loops:
    """The circle that each node keeps free for a self-loop."""

    centres: Points
    radius: float

    @staticmethod
    def radius_at(node_radius: float) -> float:
        return float(np.clip(0.7 * node_radius + 2.2, 5.5, 9))

    @classmethod
    def height_at(cls, node_radius: float) -> float:
        """How far a loop stands out from its node, with the width of a heavy line."""
        return (1 + _LIFT) * cls.radius_at(node_radius) + 2

    @classmethod
    def around(cls, nodes: Points, node_radius: float, on_lines: Points) -> Self:
        """Loops that keep off nodes, each other and points `on_lines`, and else point outward."""
        radius = cls.radius_at(node_radius)
        directions = np.column_stack([np.sin(_TURNS), np.cos(_TURNS)])
        # Node × direction × (x, y).
        places = nodes[:, None] + (node_radius + _LIFT * radius) * directions
        outward = nodes - nodes.mean(axis=0)
        outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(1e-9)
        centres = np.full_like(nodes, np.inf)
        for node, around in enumerate(places):
            others = np.delete(nodes, node, axis=0)
            costs = 100 * _intrusion(around, others, node_radius + radius + 3)
            costs += 50 * _intrusion(around, centres, 2 * radius + 3)
            costs += _intrusion(around, on_lines, radius + 3) - 3 * directions @ outward[node]
            centres[node] = around[costs.argmin()]
        return cls(centres, radius)

    def path(self, node: int, node_centre: Points) -> Points:
        """Clockwise round the circle, from and to its point that is deepest in the node."""
        x, y = node_centre - self.centres[node]
        angles = np.arctan2(y, x) - 2 * np.pi * STEPS
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.asarray(self.centres[node] + self.radius * circle)


def arrow(path: Points, ends: Points, rims: tuple[Rim, Rim], width: float) -> tuple[Points, Points]:
    """The shaft and the corners of the head of an arrow along a `path`, for a line of this `width`.

    It starts at the rim of the node at `ends[0]`, and its tip touches that of the one at `ends[1]`.
    The shaft stops where the head begins, so that a translucent arrow has one shade.
    """
    walked = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    start = _exit(path - ends[0], walked, rims[0])
    stop = max(_exit(path[::-1] - ends[1], walked[::-1], rims[1]), start)
    length = min(3.9 + 0.95 * width, 0.7 * (stop - start))
    places = np.append(start + STEPS * (stop - length - start), stop)
    points = np.column_stack([np.interp(places, walked, axis) for axis in path.T])
    shaft, base, tip = points[:-1], points[-2], points[-1]
    across = (tip - base)[::-1] * [-1, 1] / max(np.linalg.norm(tip - base), 1e-9)
    wing = (1.6 + 0.62 * width) * across
    return shaft, np.array([tip, base + wing, base - wing])


def _exit(offsets: Points, walked: NDArray[np.float64], rim: Rim) -> float:
    """The place along a path at which it leaves the node from whose centre its `offsets` count."""
    x, y = offsets.T
    outside = np.hypot(x, y) - rim(np.arctan2(y, x))
    step = max(int((outside > 0).argmax()), 1)
    return float(np.interp(0, outside[step - 1 : step + 1], walked[step - 1 : step + 1]))


def _intrusion(places: Points, obstacles: Points, clearance: float) -> NDArray[np.float64]:
    """By place, the sum of what its distances to the obstacles lack of the `clearance`."""
    distances = np.linalg.norm(places[:, None] - obstacles, axis=2)
    return np.asarray((clearance - distances).clip(0).sum(axis=1))
