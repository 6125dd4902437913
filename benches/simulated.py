"""Simulated tables for the benchmarks."""

import numpy as np
import pandas as pd


def sparse_precision(p: int, rng: np.random.Generator) -> np.ndarray:
    """A precision matrix whose graph has a mean degree of 3."""
    sizes = rng.uniform(0.1, 0.4, (p, p)) * rng.choice([-1, 1], (p, p))
    theta = np.triu(sizes * (rng.random((p, p)) < 3 / (p - 1)), 1)
    theta += theta.T
    np.fill_diagonal(theta, 0.3 + np.abs(theta).sum(axis=1))
    return theta


def normal_rows(theta: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    return np.linalg.solve(np.linalg.cholesky(theta).T, rng.normal(size=(len(theta), rows))).T


def network_data(rows: int, discrete: int, continuous: int, categories: int = 5) -> pd.DataFrame:
    """Normal rows on a sparse graph. The first columns are cut into categories."""
    rng = np.random.default_rng(1)
    values = normal_rows(sparse_precision(discrete + continuous, rng), rows, rng)
    table = pd.DataFrame((values - values.mean(axis=0)) / values.std(axis=0)).add_prefix("x")
    cuts = np.linspace(-1.6, 1.6, categories + 1)[1:-1]
    return table.assign(
        **{name: np.digitize(table[name], cuts) for name in table.columns[:discrete]}
    )
