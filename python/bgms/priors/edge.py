"""Priors on the graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms._arguments import real
from bgms.data import Name
from bgms.priors.base import Prior, positive_prior, require_family


def bernoulli_prior(inclusion_probability: float | ArrayLike | pd.DataFrame = 0.5) -> Prior:
    """Edges that are present independently.

    Parameters
    ----------
    inclusion_probability
        One probability, or a symmetric matrix with one for each pair; its diagonal is ignored.
        A labelled frame is matched by name. An array follows the order of the fitted variables,
        which is that of `columns` if you give it.
    """
    probability: Any = inclusion_probability
    if np.ndim(probability) == 0:
        probability = checked = real("inclusion_probability", probability)
    else:
        names = getattr(probability, "columns", None)
        probability = pd.DataFrame(probability, columns=names, dtype=float, copy=True)
        if probability.shape[0] != probability.shape[1]:
            raise ValueError(
                "inclusion_probability must be a number or a square matrix, not a matrix of "
                f"shape {probability.shape}."
            )
        if probability.columns.equals(pd.RangeIndex(len(probability))) and not (
            pd.api.types.is_numeric_dtype(probability.index)
        ):
            probability.columns = probability.index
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


def beta_bernoulli_prior(alpha: float = 1.0, beta: float = 1.0) -> Prior:
    """Edges that share one unknown probability θ ~ Beta(`alpha`, `beta`).

    The fit learns how dense the network is, and `fit.draws("theta")` has the draws of θ.
    """
    return positive_prior("beta-bernoulli", alpha=alpha, beta=beta)


def sbm_prior(
    alpha: float = 1.0,
    beta: float = 1.0,
    alpha_between: float = 1.0,
    beta_between: float = 1.0,
    dirichlet_alpha: float = 1.0,
    lambda_: float = 1.0,
) -> Prior:
    """The stochastic block model: an edge's probability depends on the blocks of its variables.

    The fit learns the blocks and their number, and `fit.clusters()` summarises them.

    Parameters
    ----------
    alpha, beta
        The shapes of the beta prior on the edge probability inside each block.
    alpha_between, beta_between
        The same for each pair of blocks.
    dirichlet_alpha
        The concentration of the blocks' shares. Larger values favour blocks of equal size.
    lambda_
        The number of blocks is one more than a Poisson variable with this mean.
    """
    return positive_prior(
        "sbm",
        alpha=alpha,
        beta=beta,
        alpha_between=alpha_between,
        beta_between=beta_between,
        dirichlet_alpha=dirichlet_alpha,
        lambda_=lambda_,
    )


def encode_edge_prior(
    argument: str, prior: object, names: Sequence[Name], *, diagonal: bool = False
) -> dict[str, Any]:
    """A prior on the graph of the named variables, as the core reads it.

    With `diagonal`, each variable has an indicator too.
    """
    checked = require_family(argument, prior, "bernoulli", "beta-bernoulli", "sbm")
    constants = checked.constants
    if checked.family == "beta-bernoulli":
        return {"beta-bernoulli": constants}
    if checked.family == "sbm":
        blocks = {
            "within": {"alpha": constants["alpha"], "beta": constants["beta"]},
            "between": {"alpha": constants["alpha_between"], "beta": constants["beta_between"]},
            "dirichlet_alpha": constants["dirichlet_alpha"],
            "lambda": constants["lambda_"],
        }
        return {"sbm": blocks}
    probability = constants["inclusion_probability"]
    if isinstance(probability, float):
        return {"bernoulli": probability}
    matrix = _in_order(argument, probability, names)
    own = matrix.diagonal().tolist() if diagonal else []
    if not all(0 < entry < 1 for entry in own):
        raise ValueError(
            f"The diagonal of the matrix of {argument} is for the main effects, so it too must be "
            "strictly between 0 and 1."
        )
    return {"bernoulli-by-pair": [*matrix[np.triu_indices(len(names), 1)].tolist(), *own]}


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
