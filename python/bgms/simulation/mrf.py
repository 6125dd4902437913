"""Data from a network that the user specifies."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bgms import _core
from bgms.arguments import choice, whole
from bgms.data import Kind, Name, Variable, decode
from bgms.data.findings import listing
from bgms.data.frames import as_name
from bgms.planning import kinds
from bgms.progress import Watcher
from bgms.results.prediction import simulation_settings

_KINDS: tuple[Kind, ...] = ("ordinal", "blume-capel", "continuous")
MOST_CODES = 1000


def simulate_mrf(
    num_states: int,
    num_variables: int | None = None,
    num_categories: int | Sequence[int | None] | Mapping[Any, int] | None = None,
    pairwise: ArrayLike | pd.DataFrame | None = None,
    main: Iterable[Any] | Mapping[Any, Any] | None = None,
    variable_type: str | Sequence[str] | Mapping[Any, str] = "ordinal",
    baseline_category: int | Sequence[int | None] | Mapping[Any, int] | None = None,
    iter: int | None = None,
    *,
    seed: int | None = None,
    cores: int | None = None,
    display_progress: bool = False,
) -> pd.DataFrame:
    """Draw independent rows from a network with given parameters.

    Options for each variable take one value for all, a list, or a dict by name.

    Parameters
    ----------
    num_states
        The number of rows.
    num_variables
        The number of columns; by default that of `pairwise`.
    num_categories
        The highest code of each discrete variable, so 1 for a binary one. Codes start at 0. For
        an ordinal variable the default is its number of thresholds.
    pairwise
        The symmetric matrix of weights ω, with any diagonal. Where both variables are continuous
        it holds their precision matrix instead, diagonal included. A DataFrame names the variables.
    main
        A row for each variable: the thresholds of its codes 1, 2, ..., its linear and quadratic
        Blume-Capel effects, or its mean when all discrete scores are 0. NaN pads a short row. By
        default they are all 0.
    variable_type
        "ordinal", "blume-capel" or "continuous".
    baseline_category
        The baseline code of each Blume-Capel variable.
    iter, seed, cores, display_progress
        As in `Fit.simulate`.
    """
    settings = simulation_settings(whole("num_states", num_states, 1), iter, seed)
    variables, effects, weights = read_network(
        pairwise, main, variable_type, num_categories, baseline_category
    )
    if num_variables is not None and whole("num_variables", num_variables) != len(weights):
        raise ValueError(f"num_variables is {num_variables}, but pairwise has {len(weights)} rows.")
    columns, no_rows = kinds(variables), np.empty((0, len(variables)))
    with Watcher(cores, display_progress) as watcher:
        values = _core.simulate_mrf(columns, no_rows, effects, weights, settings, watcher)
    table = decode(variables, values)
    table.attrs["seed"] = settings[-1]
    return table


def read_network(
    pairwise: object,
    main: object,
    variable_type: object,
    num_categories: object,
    baseline_category: object,
) -> tuple[list[Variable], list[list[float]], NDArray[np.float64]]:
    """The variables, the main effects and the weights that these arguments stand for."""
    weights = np.array(pairwise, dtype=np.float64)
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1] or len(weights) < 2:
        raise ValueError(f"pairwise must be square and at least 2 × 2, not {weights.shape}.")
    names: list[Name] = [f"V{j + 1}" for j in range(len(weights))]
    if isinstance(pairwise, pd.DataFrame):
        names = list(map(as_name, pairwise.columns))
        if len(set(names)) < len(names):
            raise ValueError(f"pairwise must name each variable once, not {listing(names)}.")

    if isinstance(main, pd.DataFrame):
        main = pd.Series(list(main.to_numpy()), main.index)
    rows = [_unpadded(row) for row in for_each("main", main, names)]
    options = zip(
        names,
        for_each("variable_type", variable_type, names),
        for_each("num_categories", num_categories, names),
        for_each("baseline_category", baseline_category, names),
        rows,
        strict=True,
    )
    variables = [_variable(*option) for option in options]
    effects = [_zeros(v) if row is None else row for v, row in zip(variables, rows, strict=True)]
    return variables, effects, weights


def for_each(argument: str, value: object, names: Sequence[Name]) -> list[Any]:
    """The value for each variable; None where a dict has none."""
    if isinstance(value, pd.Series) and len(value) == len(names) and value.index.isin(names).any():
        value = value.to_dict()
    if isinstance(value, Mapping):
        if unknown := [name for name in value if name not in names]:
            raise ValueError(f"{argument} names {listing(unknown)}, not one of {listing(names)}.")
        return [value.get(name) for name in names]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value] * len(names)
    if len(values := list(value)) != len(names):
        raise ValueError(f"{argument} must have {len(names)} entries, not {len(values)}.")
    return values


def _unpadded(row: ArrayLike | None) -> list[float] | None:
    if row is None:
        return None
    values: list[float] = np.ravel(np.array(row, dtype=np.float64)).tolist()
    while values and np.isnan(values[-1]):
        values.pop()
    return values


def _variable(
    name: Name, type: object, top: object, baseline: object, main: list[float] | None
) -> Variable:
    kind = choice("variable_type", "ordinal" if type is None else type, *_KINDS)
    if kind == "continuous":
        return Variable(name, kind)
    if top is None and (kind == "blume-capel" or main is None):
        raise ValueError(f"num_categories must give the highest code of {name!r}.")
    top = whole("num_categories", len(main or ()) if top is None else top, 1, MOST_CODES)
    if kind == "ordinal":
        return Variable(name, kind, tuple(range(top + 1)))
    if baseline is None:
        raise ValueError(f"baseline_category must give the baseline code of {name!r}.")
    return Variable(name, kind, tuple(range(top + 1)), whole("baseline_category", baseline, 0, top))


def _zeros(variable: Variable) -> list[float]:
    counts = {"ordinal": len(variable.levels) - 1, "blume-capel": 2, "continuous": 1}
    return [0.0] * counts[variable.kind]
