"""The Z-ratios of the hierarchical graph prior."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgms import _core
from bgms.arguments import choice, graph_indicators, positive, real
from bgms.planning import ENGINE_CACHE
from bgms.progress import Watcher
from bgms.settings import MODEL, ZRatioMethod


def log_zratio(
    adjacency: ArrayLike,
    pairs: ArrayLike,
    *,
    delta: float | None = None,
    eta: float = 1.0,
    shape: float = 1.0,
    slab: Literal["normal", "cauchy"] = "normal",
    method: ZRatioMethod = MODEL["zratio_method"],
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
        "delta": _core.Engine.default_cell(p)["delta"] if delta is None else real("delta", delta),
        "eta": positive("eta", eta),
        "shape": positive("shape", shape),
        "slab": choice("slab", slab, "normal", "cauchy"),
    }
    recipe = {"cell": cell, "nodes": p, "method": choice("method", method, *get_args(ZRatioMethod))}
    with Watcher() as watcher:
        engine = _core.Engine.reuse_or_build(recipe, ENGINE_CACHE.engines(), watcher)
        ENGINE_CACHE.keep(engine)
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
