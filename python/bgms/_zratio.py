"""The Z-ratio engine of the hierarchical graph prior, and the constants that a process keeps."""

import json
import math
import threading
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgms import _core
from bgms._arguments import choice, graph_indicators, positive, real
from bgms._progress import Watcher

ZRatioMethod: TypeAlias = Literal["calibrated", "surface", "additive"]
ZRATIO_METHODS: tuple[str, ...] = get_args(ZRatioMethod)


class Shelf:
    """The engines that were used last. The cache of each can grow to a few megabytes."""

    _MOST = 16

    def __init__(self) -> None:
        self._by_recipe: dict[str, _core.Engine] = {}
        self._lock = threading.Lock()

    def engines(self) -> list[_core.Engine]:
        return list(self._by_recipe.values())

    def keep(self, engine: _core.Engine) -> None:
        with self._lock:
            self._by_recipe.pop(engine.recipe(), None)
            self._by_recipe[engine.recipe()] = engine
            if len(self._by_recipe) > self._MOST:
                del self._by_recipe[next(iter(self._by_recipe))]


SHELF = Shelf()


def log_zratio(
    adjacency: ArrayLike,
    pairs: ArrayLike,
    *,
    delta: float | None = None,
    eta: float = 1.0,
    shape: float = 1.0,
    slab: Literal["normal", "cauchy"] = "normal",
    method: ZRatioMethod = "calibrated",
) -> NDArray[np.float64]:
    """Estimate log J = log Z(graph without an edge) − log Z(graph with it), as a fit does.

    Z is the normalising constant of the precision matrix's prior on a graph. The hierarchical
    graph prior adds log J to the log odds of every edge between continuous variables.

    Parameters
    ----------
    adjacency
        The graph, as a symmetric p × p matrix of 0 and 1 whose diagonal is ignored.
    pairs
        The edges to evaluate, as rows (i, j) that count from 0. Whether the edge itself is in
        `adjacency` makes no difference.
    delta
        The power of the determinant; ½ ln p by default.
    eta, shape
        Those of `gamma_prior`, the prior of the diagonal.
    slab
        The family of `interaction_prior`. Given `eta`, its scale makes no difference.
    method
        The estimator, as `zratio_method` in `bgm`.
    """
    p = len(np.atleast_1d(adjacency))
    if p < 2:
        raise ValueError("adjacency must be a square matrix with at least two rows.")
    indicators, ends = graph_indicators("adjacency", adjacency, p), _ends(pairs, p)
    cell = {
        "delta": 0.5 * math.log(p) if delta is None else real("delta", delta),
        "eta": positive("eta", eta),
        "shape": positive("shape", shape),
        "slab": choice("slab", slab, "normal", "cauchy"),
    }
    recipe = {"cell": cell, "nodes": p, "method": choice("method", method, *ZRATIO_METHODS)}
    with Watcher() as watcher:
        engine = _core.Engine.reuse_or_build(json.dumps(recipe), SHELF.engines(), watcher)
        SHELF.keep(engine)
        return engine.log_ratios(indicators, ends, watcher)


def _ends(pairs: ArrayLike, p: int) -> NDArray[np.uintp]:
    ends = np.asarray(pairs)
    if ends.size == 0:
        return np.empty((0, 2), np.uintp)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(
            f"pairs must have rows (i, j), as in [(0, 1)], not the shape {ends.shape}."
        )
    wrong = ~np.isin(ends, np.arange(p)).all(axis=1) | (ends[:, 0] == ends[:, 1])
    if wrong.any():
        raise ValueError(
            f"pairs must join two different nodes, numbered 0 to {p - 1}, "
            f"not {tuple(ends[wrong][0].tolist())}."
        )
    return ends.astype(np.uintp)
