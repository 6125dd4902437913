"""Priors on the graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms._arguments import real
from bgms.data import Name
from bgms.priors.base import Prior, require_family


def bernoulli_prior(inclusion_probability: float | ArrayLike | pd.DataFrame = 0.5) -> Prior:
    """Edges that are present independently.

    Parameters
    ----------
    inclusion_probability
        One probability, or a symmetric matrix with one for each pair; its diagonal is ignored.
        An array follows the order of the data's columns, and a labelled frame is matched by name.
    """
    probability: Any = inclusion_probability
    if np.ndim(probability) == 0:
        probability = checked = real("inclusion_probability", probability)
    else:
        probability = pd.DataFrame(probability, dtype=float, copy=True)
        if probability.shape[0] != probability.shape[1]:
            raise ValueError(
                "inclusion_probability must be a number or a square matrix, not a matrix of "
                f"shape {probability.shape}."
            )
        if set(probability.index) == set(probability.columns):
            probability = probability.loc[probability.columns]
        matrix, pairs = probability.to_numpy(), ~np.eye(len(probability), dtype=bool)
        if not np.allclose(matrix[pairs], matrix.T[pairs], rtol=1e-9, atol=0, equal_nan=True):
            raise ValueError("inclusion_probability must be symmetric: give both triangles.")
        checked = matrix[pairs]
    if not np.all((checked > 0) & (checked < 1)):
        raise ValueError(
            "inclusion_probability must be strictly between 0 and 1 for every pair. To all but "
            "rule an edge out or in, use 1e-9 or 1 - 1e-9."
        )
    return Prior("bernoulli", {"inclusion_probability": probability})


def encode_edge_prior(argument: str, prior: object, names: Sequence[Name]) -> dict[str, Any]:
    """A prior on the graph of the named variables, as the core reads it."""
    probability = require_family(argument, prior, "bernoulli").constants["inclusion_probability"]
    if isinstance(probability, float):
        return {"bernoulli": probability}
    matrix = _in_order(argument, probability, names)
    return {"bernoulli-by-pair": matrix[np.triu_indices(len(names), 1)].tolist()}


def _in_order(argument: str, matrix: pd.DataFrame, names: Sequence[Name]) -> np.ndarray[Any, Any]:
    if isinstance(matrix.columns, pd.RangeIndex):
        if len(matrix) != len(names):
            raise ValueError(
                f"{argument} has a {len(matrix)} × {len(matrix)} matrix, but there are "
                f"{len(names)} variables. Give it a row and a column for each."
            )
        return matrix.to_numpy()
    absent = [name for name in names if name not in matrix.columns]
    if absent or matrix.columns.has_duplicates:
        raise ValueError(
            f"The matrix of {argument} must have one column for each variable, but "
            + (f"it has none for {absent[0]!r}." if absent else "it repeats a name.")
        )
    places = matrix.columns.get_indexer(pd.Index(names))
    return matrix.to_numpy()[np.ix_(places, places)]
