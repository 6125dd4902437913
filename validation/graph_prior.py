"""Whether a chain without data, run through the Z-ratio estimator, returns the stated density."""

import itertools
from collections.abc import Iterator

import numpy as np

import bgms
from validation.tools import markdown

# Each slab with its eta.
SLABS = {
    "default": (bgms.cauchy_prior(), 0.05),
    "normal": (bgms.normal_prior(), 1),
    "Cauchy": (bgms.cauchy_prior(), 1),
}
SIZES = {1: (5, 25, 50), 2: (5, 15)}
BATCHES = 20


def _density(variables: int, slab: str, shape: int, probability: float) -> str:
    draws = bgms.sample_ggm_prior(
        variables,
        BATCHES * (20_000 // variables**2 + 50),
        spec="hierarchical",
        interaction_prior=SLABS[slab][0],
        precision_scale_prior=bgms.gamma_prior(shape, eta=SLABS[slab][1]),
        edge_prior=bgms.bernoulli_prior(probability),
        n_warmup=100,
    )
    batches = draws.edge_indicators.reshape(BATCHES, -1).mean(axis=1)
    return f"{batches.mean():.4f} ± {batches.std(ddof=1) / np.sqrt(BATCHES):.4f}"


def report() -> Iterator[str]:
    yield markdown(
        {
            "Diagonal shape": shape,
            "Variables": variables,
            **{
                f"{slab}, {probability}": _density(variables, slab, shape, probability)
                for slab, probability in itertools.product(SLABS, (0.2, 0.5))
            },
        }
        for shape, sizes in SIZES.items()
        for variables in sizes
    )
