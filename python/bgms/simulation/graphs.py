"""Draws from the prior of the graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgms import _core
from bgms.arguments import real, whole
from bgms.data import Variable
from bgms.posterior import Pairs
from bgms.priors import EdgePrior, Prior, bernoulli_prior, by_pair, exponential_prior, normal_prior
from bgms.progress import Watcher
from bgms.settings import GraphPrior, checked
from bgms.simulation.precision import sample_ggm_prior

_MOST_INDICATORS = 2_000_000_000


@dataclass(frozen=True, eq=False)
class GraphPriorDraws:
    """Graphs from the prior.

    Attributes
    ----------
    edge_indicators
        Whether each edge is present (draw × pair). Pairs run (1, 2), (1, 3), ....
    pair_names
        The labels of the pairs.
    theta
        The edge probability in each draw, if a Beta-Bernoulli prior was sampled.
    allocations
        The block of each node (draw × node), if a block prior was sampled.
    """

    edge_indicators: NDArray[np.int8]
    pair_names: list[str]
    theta: NDArray[np.float64] | None
    allocations: NDArray[Any] | None


def sample_graph_prior(
    p: int,
    n_samples: int,
    *,
    spec: GraphPrior = "hierarchical",
    edge_prior: EdgePrior = bernoulli_prior(0.5),
    theta: float | None = None,
    allocations: ArrayLike | None = None,
    block_probs: ArrayLike | None = None,
    interaction_prior: Prior = normal_prior(1),
    precision_scale_prior: Prior = exponential_prior(eta=1),
    delta: float | None = None,
    n_warmup: int = 2000,
    seed: int = 1,
    display_progress: bool = False,
) -> GraphPriorDraws:
    """Draw the graphs that a prior expects among continuous variables.

    Parameters
    ----------
    p, n_samples, seed
        As in `sample_ggm_prior`.
    spec
        As `precision_graph_prior` in `bgm`. Under "hierarchical" the graph has `edge_prior` itself,
        and the draws are exact and independent. Under "joint" they come from a Markov chain.
    edge_prior
        The prior of the graph.
    theta
        Fixes the probability of every edge, in place of `edge_prior`.
    allocations, block_probs
        Together they fix the blocks, in place of `edge_prior`: the block of each node, counted
        from 0, and the symmetric matrix of edge probabilities between blocks.
    interaction_prior, precision_scale_prior, delta, n_warmup, display_progress
        As in `sample_ggm_prior`. They matter only under "joint".
    """
    p, n_samples = whole("p", p, 2, 2000), whole("n_samples", n_samples, 1)
    if allocations is not None or block_probs is not None:
        if theta is not None:
            raise ValueError("Give theta, or allocations with block_probs, but not both.")
        edge_prior = _fixed_blocks(allocations, block_probs, p)
    elif theta is not None:
        if not 0 < real("theta", theta) < 1:
            raise ValueError(f"theta must be strictly between 0 and 1, not {theta!r}.")
        edge_prior = bernoulli_prior(theta)

    options = checked(sample_graph_prior, {"spec": spec, "edge_prior": edge_prior, "seed": seed})
    if options["spec"] == "joint":
        chain = sample_ggm_prior(
            p,
            n_samples,
            spec="joint",
            interaction_prior=interaction_prior,
            precision_scale_prior=precision_scale_prior,
            delta=delta,
            edge_prior=edge_prior,
            n_warmup=n_warmup,
            seed=seed,
            display_progress=display_progress,
        )
        return GraphPriorDraws(
            chain.edge_indicators, chain.offdiag_names, chain.theta, chain.allocations
        )
    return _exact_draws(p, n_samples, options["edge_prior"], options["seed"])


def _exact_draws(p: int, n_samples: int, edge_prior: Prior, seed: int) -> GraphPriorDraws:
    if n_samples * p * (p + 1) // 2 > _MOST_INDICATORS:
        raise ValueError(
            f"{n_samples} graphs of {p} nodes have over {_MOST_INDICATORS:,} nodes and pairs in "
            "all, which is the limit. Lower n_samples."
        )
    names = [f"V{j + 1}" for j in range(p)]
    prior = by_pair("edge_prior", edge_prior, names)
    with Watcher(cores=1) as watcher:
        draws = _core.sample_graphs(prior, p, n_samples, seed, watcher)
    return GraphPriorDraws(
        edge_indicators=draws["indicator"].reshape(n_samples, -1),
        pair_names=list(Pairs([Variable(name, "continuous") for name in names]).labels),
        theta=draws.get("theta"),
        allocations=draws["allocation"].reshape(n_samples, p) if "allocation" in draws else None,
    )


def _fixed_blocks(allocations: ArrayLike | None, block_probs: ArrayLike | None, p: int) -> Prior:
    if allocations is None or block_probs is None:
        raise ValueError("allocations and block_probs fix the blocks together: give both.")
    blocks, matrix = np.asarray(allocations), np.asarray(block_probs, float)
    if matrix.ndim != 2 or matrix.shape != matrix.T.shape or not np.allclose(matrix, matrix.T):
        raise ValueError("block_probs must be a symmetric matrix, with a row for each block.")
    if not ((matrix > 0) & (matrix < 1)).all():
        raise ValueError("block_probs must be strictly between 0 and 1.")
    if blocks.shape != (p,) or not np.isin(blocks, np.arange(len(matrix))).all():
        raise ValueError(
            f"allocations must give each of the {p} nodes a row of block_probs, "
            f"numbered 0 to {len(matrix) - 1}."
        )
    rows = blocks.astype(int)
    return bernoulli_prior(matrix[np.ix_(rows, rows)])
