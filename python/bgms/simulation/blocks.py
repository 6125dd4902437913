"""Draws from the stochastic block prior."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import whole
from bgms.priors import Prior, require_kind, sbm_prior
from bgms.progress import Watcher

_MOST_VALUES = 500_000_000


@dataclass(frozen=True, eq=False)
class BlockPriorDraws:
    """Independent draws from a block prior.

    Attributes
    ----------
    allocations
        The block of each node (draw × node), numbered from 0 in order of first appearance.
    pair_probability
        The edge probability of each pair (draw × pair). Pairs run (1, 2), (1, 3), ....
    num_blocks
        The number of blocks that hold a node, in each draw.
    """

    allocations: NDArray[Any]
    pair_probability: NDArray[Any]
    num_blocks: NDArray[Any]


def sample_sbm_prior(
    p: int, n_samples: int, *, edge_prior: Prior = sbm_prior(), seed: int = 1
) -> BlockPriorDraws:
    """Draw blocks and edge probabilities from `edge_prior`, which `bgms.sbm_prior` makes.

    They show what it assumes of `p` nodes. The `n_samples` draws are exact and independent, and
    `seed` fixes them.
    """
    p, n_samples = whole("p", p, 2), whole("n_samples", n_samples, 1)
    values = n_samples * p * (p - 1) // 2
    if values > _MOST_VALUES:
        raise ValueError(
            f"{n_samples} draws for {p} nodes would hold {values:,} probabilities, and the limit "
            f"is {_MOST_VALUES:,}. Lower n_samples."
        )
    prior = require_kind("edge_prior", edge_prior, ["sbm"])
    with Watcher(cores=1) as watcher:
        blocks, probabilities = _core.sample_sbm_prior(
            prior["sbm"], p, n_samples, whole("seed", seed, most=2**64 - 1), watcher
        )
    allocations = blocks.reshape(n_samples, p)
    return BlockPriorDraws(
        allocations, probabilities.reshape(n_samples, -1), allocations.max(axis=1) + 1
    )
