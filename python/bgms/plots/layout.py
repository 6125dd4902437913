"""Where the nodes and the edges of a network go. Nothing here is random."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.arguments import choice
from bgms.data import Name
from bgms.data.findings import listing

Points: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]
Ends: TypeAlias = tuple[Codes, Codes]
Layout: TypeAlias = Literal["spring", "circle"] | pd.DataFrame | Mapping[Any, Sequence[float]]

# Beyond this many node-edge pairs, lines cross nodes wherever those are put.
_MOST_CLEARANCES = 12_000
# How far the middle of an edge may swerve, in node radii, from the most welcome to the least.
_SWERVES = np.array([0, 1, -1, 2, -2, 3, -3, 4.5, -4.5])
# The middle of an arrow that has a reverse swerves by at least this share of its length.
_BOW = 0.07
# How far along a path each of its points lies.
STEPS = np.linspace(0, 1, 33)


def make_layout(
    layout: Layout,
    names: Sequence[Name],
    edges: pd.DataFrame,
    communities: Codes | None,
    cut: float = 0,
) -> pd.DataFrame:
    """The `x` and `y` of each name. `edges`, with `a`, `b` and `mean`, pull their ends together.

    Nodes give way only to edges that reach the `cut`, since the others would scatter them.
    """
    index, edges = pd.Index(names, name="variable"), edges[edges["a"] != edges["b"]]
    if not isinstance(layout, str):
        return _given(layout, index)
    if choice("layout", layout, "spring", "circle") == "circle" or edges.empty or len(index) < 4:
        points = _circle(np.zeros(len(index), np.intp) if communities is None else communities)
    else:
        ends, weights = edge_ends(index, edges), edges["mean"].abs().to_numpy()
        points = _match_distances(_distances(len(index), ends, weights, communities))
        points = _make_room(points, *(end[weights >= cut] for end in ends))
    return pd.DataFrame(points, index=index, columns=["x", "y"])


def edge_ends(names: pd.Index, edges: pd.DataFrame) -> Ends:
    """The places of each edge's `a` and `b` among the names."""
    return names.get_indexer(pd.Index(edges["a"])), names.get_indexer(pd.Index(edges["b"]))


def fit_square(points: Points) -> Points:
    """The points, centred and scaled to fill [−1, 1]² with their proportions kept."""
    centred = points - (points.max(axis=0) + points.min(axis=0)) / 2
    return np.asarray(centred / (np.abs(centred).max() or 1))


def route(centres: Points, ends: Ends, radius: float, directed: bool = False) -> Points:
    """The path of each edge (edge × step × x, y).

    An edge bends round a node in its way, since behind it, it would look like two other edges. The
    two directions of a pair each bend to their own left, and so never meet.
    """
    start, along = centres[ends[0]], centres[ends[1]] - centres[ends[0]]
    is_crowded = len(centres) * len(start) > _MOST_CLEARANCES
    if is_crowded and not directed:
        return centres[np.column_stack(ends)]
    lengths = np.linalg.norm(along, axis=1, keepdims=True).clip(1e-9)
    normals = along[:, ::-1] * [-1, 1] / lengths
    linked = np.zeros((len(centres),) * 2, bool)
    linked[ends] = directed
    # Swerve × edge: how far to the left the middle may pass.
    swerves, bows = radius * _SWERVES[:, None], (_BOW * lengths.T).clip(3.5)
    swerves = np.where(linked.T[ends], bows + np.abs(swerves), swerves)
    chosen = swerves[0]
    if not is_crowded:
        offsets = centres[:, None] - start
        shares = (offsets * along / lengths**2).sum(axis=2)
        between = (shares > 0) & (shares < 1)
        for end in ends:
            between[end, np.arange(len(start))] = False
        # Swerve × node × edge: how far the parabola passes from the node, measured across the edge.
        passes = swerves[:, None] * 4 * shares * (1 - shares)
        misses = np.abs((offsets * normals).sum(axis=2) - passes)
        intrusions = np.where(between, (1.25 * radius + 2 - misses).clip(0), 0).sum(axis=1)
        best = (intrusions + 0.4 * np.abs(_SWERVES)[:, None]).argmin(axis=0)
        chosen = swerves[best, np.arange(len(start))]
    steps = STEPS[:, None]
    straight = start[:, None] + steps * along[:, None]
    return np.asarray(straight + 4 * steps * (1 - steps) * (chosen[:, None] * normals)[:, None])


def _given(layout: object, names: pd.Index) -> pd.DataFrame:
    if isinstance(layout, Mapping):
        layout = pd.DataFrame(list(layout.values()), index=list(layout))
    if not isinstance(layout, pd.DataFrame):
        raise TypeError(
            'layout must be "spring", "circle", the .layout of an earlier plot, or a dict of '
            f"(x, y) by name, not {type(layout).__name__}."
        )
    if absent := [name for name in names if name not in layout.index]:
        raise ValueError(f"layout has no position for {listing(absent)}.")
    points = layout.loc[names].to_numpy(dtype=float)
    if points.shape != (len(names), 2) or not np.isfinite(points).all():
        raise ValueError("layout must give each variable one finite x and y.")
    return pd.DataFrame(points, index=names, columns=["x", "y"])


def _circle(communities: Codes) -> Points:
    """Points on a circle, clockwise from the top, one community after another."""
    places = np.argsort(np.argsort(communities, kind="stable"))
    angles = 2 * np.pi * places / len(places)
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _distances(
    count: int, ends: Ends, weights: NDArray[np.float64], communities: Codes | None
) -> NDArray[np.float64]:
    """Shortest paths, on which heavy edges are short and a shared community is a weak tie."""
    (first, second), distances = ends, np.full((count, count), np.inf)
    if communities is not None:
        distances[communities[:, None] == communities] = 1.8
    # In a dense network, a light edge must be longer than a detour over two heavy ones.
    heavy = np.sort(weights)[-min(count // 2, len(weights))] or 1
    lengths = (weights / heavy).clip(0.15, 1) ** -0.6
    if communities is not None:
        lengths = lengths * np.where(communities[first] == communities[second], 0.8, 1.6)
    # A pair that is listed more than once is as close as its heaviest edge makes it.
    tied = np.full((count, count), np.inf)
    np.minimum.at(tied, ends, lengths)
    tied = np.minimum(tied, tied.T)
    distances = np.where(np.isfinite(tied), tied, distances)
    np.fill_diagonal(distances, 0)
    for via in range(count):
        np.minimum(distances, distances[:, [via]] + distances[via], out=distances)
    linked = np.isfinite(distances)
    # The power curls long chains up, which would otherwise squeeze the rest into a corner.
    return np.where(linked, distances, max(0.75 * distances[linked].max(), 2.5)) ** 0.8


def _match_distances(distances: NDArray[np.float64]) -> Points:
    """Stress majorisation with weights 1/d², started from classical scaling."""
    count = len(distances)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring)
    # A little of a circle parts the nodes that have the same neighbours.
    points = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    points *= np.where(points[np.abs(points).argmax(axis=0), [0, 1]] < 0, -1, 1)
    points += 0.1 * _circle(np.zeros(count, np.intp))
    weights = (1 - np.eye(count)) / (distances + np.eye(count)) ** 2
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(150):
        gaps = np.linalg.norm(points[:, None] - points, axis=2)
        pull = weights * distances / gaps.clip(1e-9)
        points = inverse @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    return np.asarray(points)


def _make_room(points: Points, first: Codes, second: Codes) -> Points:
    """Fill the square, part close nodes, and move nodes off the edges of other nodes."""
    count = len(points)
    points = 2 * (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9) - 1
    spacing = 1.7 / np.sqrt(count)
    for step in np.linspace(0.5, 0.05, 80):
        moves = _repulsion(points[:, None] - points, spacing).sum(axis=1)
        if count * len(first) <= _MOST_CLEARANCES:
            start, along = points[first], points[second] - points[first]
            offsets = points[:, None] - start
            share = ((offsets * along).sum(axis=2) / (along**2).sum(axis=1).clip(1e-9)).clip(0, 1)
            pushes = _repulsion(offsets - share[..., None] * along, 0.36 * spacing)
            moves += pushes.sum(axis=1)
            np.subtract.at(moves, first, (pushes * (1 - share)[..., None]).sum(axis=0))
            np.subtract.at(moves, second, (pushes * share[..., None]).sum(axis=0))
        points = (points + step * moves.clip(-spacing / 2, spacing / 2)).clip(-1, 1)
    return fit_square(points)


def _repulsion(offsets: NDArray[np.float64], reach: float) -> NDArray[np.float64]:
    """What each offset lacks of the length `reach`; nothing for a node's offset from itself."""
    lengths = np.linalg.norm(offsets, axis=-1, keepdims=True)
    return np.where(lengths > 1e-9, offsets * (reach / lengths.clip(1e-9) - 1).clip(0), 0)
