"""Coverage of 95% intervals under weights and clusters, with and without the adjustment."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from validation.coverage import Design
from validation.network import Floats, Network
from validation.tools import fit_quietly, markdown

DATA_SETS = 100
Sample: TypeAlias = tuple[Floats, dict[str, Any]]


def _informative_weights(network: Network, rng: np.random.Generator) -> Sample:
    """Rows whose first two variables are on one side of their means are five times as likely."""
    rows = network.simulate(2500, rng)
    first, second = (rows - rows.mean(axis=0)).T[:2]
    chance = np.where(first * second > 0, 0.5, 0.1)
    taken = rng.random(len(rows)) < chance
    return rows[taken], {"weights": 1 / chance[taken]}


def _clusters(
    count: int, size: int, copied: float
) -> Callable[[Network, np.random.Generator], Sample]:
    """A share of the rows are `copied` from their cluster's first, so all follow the network."""

    def sample(network: Network, rng: np.random.Generator) -> Sample:
        rows, cluster = network.simulate(count * size, rng), np.repeat(np.arange(count), size)
        is_copy = rng.random(len(rows)) < copied
        rows[is_copy] = rows[size * cluster[is_copy]]
        return rows, {"cluster": cluster}

    return sample


DESIGNS = {
    "Informative weights": _informative_weights,
    "300 people × 4 rows": _clusters(300, 4, 0.7),
    "20 clusters of 100": _clusters(20, 100, 0.25),
}


def coverage(model: str, design: str, data_sets: int) -> pd.DataFrame:
    """For each data set, its design effect and the shares of true weights that are covered."""
    rng, rows = (
        np.random.default_rng(zlib.crc32(f"{model} {design}".encode())),
        list[dict[str, float]](),
    )
    while len(rows) < data_sets:
        network = Design(model, "sparse", 0).network_drawn(rng)
        data, options = DESIGNS[design](network, rng)
        if not network.shows_every_category(data):
            continue
        row = {}
        for name, adjustment in {"without": {"cluster": False}, "with": options}.items():
            common = {"variable_type": network.types, "margins": "gaussian", "standardize": False}
            fit = fit_quietly(
                data, rng, edge_selection=False, chains=1, iter=500, **common, **adjustment
            )
            edges = fit.edges(scale="weight")
            row[name] = (
                (edges["lower"] <= network.pairwise) & (network.pairwise <= edges["upper"])
            ).mean()
        rows.append(row | {"effect": fit.design_effect})
    return pd.DataFrame(rows)


def _row(model: str, design: str) -> dict[str, object]:
    table = coverage(model, design, DATA_SETS)
    shares = {name: 100 * table[name].to_numpy(float) for name in ("without", "with")}
    cells = {
        name.capitalize(): f"{share.mean():.1f} ± {share.std(ddof=1) / np.sqrt(len(share)):.1f}"
        for name, share in shares.items()
    }
    return {
        "Design": design,
        "Model": model,
        "Design effect": f"{table['effect'].mean():.1f}",
        **cells,
    }


def report() -> Iterator[str]:
    yield markdown(
        _row(model, design) for design in DESIGNS for model in ("ordinal", "mixed", "Gaussian")
    )
