"""Planning a study from a network that the user writes down."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms import _core
from bgms.arguments import seed_or
from bgms.checks.power import power_settings, power_table
from bgms.planning import kinds
from bgms.priors import EdgePrior, RealPrior, by_pair
from bgms.progress import Watcher
from bgms.settings import MODEL, NEGLIGIBLE, POWER, THRESHOLD, Criteria, checked
from bgms.simulation.mrf import read_network


def power(
    rows: int | Iterable[int],
    *,
    partial_correlations: ArrayLike | pd.DataFrame | None = None,
    pairwise: ArrayLike | pd.DataFrame | None = None,
    main: Iterable[Any] | Mapping[Any, Any] | None = None,
    variable_type: str | Sequence[str] | Mapping[Any, str] | None = None,
    num_categories: int | Sequence[int | None] | Mapping[Any, int] | None = None,
    baseline_category: int | Sequence[int | None] | Mapping[Any, int] | None = None,
    interaction_prior: RealPrior = MODEL["interaction_prior"],
    edge_prior: EdgePrior = MODEL["edge_prior"],
    replicates: int = POWER["replicates"],
    evidence_threshold: float = THRESHOLD,
    negligible_size: float = NEGLIGIBLE,
    iter: int = POWER["iter"],
    seed: int | None = None,
    cores: int | None = None,
    executor: Executor | None = None,
    display_progress: bool = True,
) -> pd.DataFrame:
    """Find what studies of each size can expect, for a network that you write down.

    The table, and the options that are not listed here, are as in `Fit.power`.

    Parameters
    ----------
    partial_correlations
        The network of continuous variables, as a symmetric matrix. Its diagonal is ignored.
    pairwise, main, variable_type, num_categories, baseline_category
        In place of `partial_correlations`, a network of any types, given as in `simulate_mrf`.
        Without `main`, each variable's answers are symmetric around its middle category.
    interaction_prior, edge_prior
        Those that the studies will be fitted with.
    seed
        Fixes the table. By default one is drawn, and kept as ``attrs["seed"]``.
    """
    criteria = Criteria(evidence_threshold, negligible_size)
    settings = power_settings(rows, replicates, iter, criteria, seed_or(seed))
    if partial_correlations is not None:
        others = pairwise, main, variable_type, num_categories, baseline_category
        if any(option is not None for option in others):
            raise ValueError(
                "partial_correlations is a whole network of continuous variables. For other types, "
                "give the weights as pairwise in its place."
            )
        pairwise, variable_type = _precision(partial_correlations), "continuous"
    elif pairwise is None:
        raise ValueError("Give the network, as partial_correlations or as pairwise.")
    variables, effects, weights = read_network(
        pairwise, main, variable_type, num_categories, baseline_category
    )
    model = checked(power, {"interaction_prior": interaction_prior, "edge_prior": edge_prior})
    names = [variable.name for variable in variables]
    model["edge_prior"] = by_pair("edge_prior", edge_prior, names)
    network = kinds(variables), np.empty((0, len(variables))), None if main is None else effects
    simulate = partial(_core.PowerStudy.of_network, *network, weights, model)
    with Watcher(cores, display_progress):
        return power_table(simulate, settings, executor)


def _precision(partial_correlations: ArrayLike | pd.DataFrame) -> ArrayLike | pd.DataFrame:
    matrix = -np.array(partial_correlations, dtype=np.float64)
    if matrix.ndim != 2 or not 2 <= len(matrix) == matrix.shape[1]:
        raise ValueError(
            f"partial_correlations must be square and at least 2 × 2, not {matrix.shape}."
        )
    np.fill_diagonal(matrix, 1)
    if not (np.isfinite(matrix).all() and np.allclose(matrix, matrix.T, rtol=0, atol=1e-8)):
        raise ValueError("partial_correlations must be finite and symmetric.")
    if (lowest := np.linalg.eigvalsh(matrix)[0]) <= 0:
        raise ValueError(
            "No variables can have all these partial_correlations at once. They would be possible "
            f"at less than {1 / (1 - lowest):.3g} times their size."
        )
    if isinstance(partial_correlations, pd.DataFrame):
        return pd.DataFrame(matrix, columns=partial_correlations.columns)
    return matrix
