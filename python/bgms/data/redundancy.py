"""Finds what a table says twice: copied columns, totals beside their items, and copied rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import Column
from bgms.data.findings import Finding, Findings, listing

# Shares of a column's variance that the other columns leave unexplained.
_EXACT = 1e-9
_ALL_BUT_ROUNDING = 1e-4

_RIDGE = 1e-12
_LEAST_WEIGHT = 5e-3
_MOST_TOTALS = 20
_BEYOND_CHANCE = 10

_REMEDY = (
    "An edge shows what two variables share given all the others, so a copy or a total distorts "
    "the edges of every column that it repeats. Leave one of them out with columns=."
)


def find_redundancy(columns: Sequence[Column], kept: NDArray[np.bool_], findings: Findings) -> None:
    """Refuse exact dependence; warn if it is inexact, or rests on few enough rows for chance."""
    complete = ~np.any([column.missing for column in columns], axis=0)
    # With few rows, every column is a combination of the others. Copies can still be told.
    enough_rows = complete.sum() >= 2 * len(columns)
    rows = complete if enough_rows else kept
    if rows.sum() < 3:
        return
    correlation = _correlation(np.array([column.values[rows] for column in columns]))

    def add(j: int, fault: str, unexplained: float) -> None:
        counts = columns[j].rows(rows).tally[1]
        exact = unexplained < _EXACT
        finding = Finding(columns[j].name, f"is {'' if exact else 'almost '}{fault}", _REMEDY)
        findings.add(finding, refuse=exact and counts.sum() - counts.max() >= _BEYOND_CHANCE)

    copied = np.tril(correlation**2 > 1 - _ALL_BUT_ROUNDING, k=-1)
    is_copy = np.any(copied, axis=1)
    for j in np.flatnonzero(is_copy).tolist():
        first = copied[j].argmax()
        fault = f"a copy of {columns[first].name!r}, apart from any change of scale"
        add(j, fault, 1 - correlation[j, first] ** 2)
    if enough_rows:
        for j, parts, unexplained in _totals(correlation, np.flatnonzero(~is_copy)):
            names = listing((columns[part].name for part in parts), most=30)
            add(j, f"a total, a mean or another weighted sum of {names}", unexplained)


def copied_rows(values: NDArray[np.float64], continuous: NDArray[np.bool_]) -> int:
    """The complete rows that repeat an earlier one, or 0 if chance could explain them.

    Discrete answers often coincide. So the repeats are held against those that remain when the
    continuous values are passed round among the rows.
    """
    if not continuous.any():
        return 0
    rows = values[~np.isnan(values).any(axis=1)]
    if (repeats := pd.DataFrame(rows).duplicated().sum()) < len(rows) / 10:
        return 0
    rng = np.random.default_rng(0)
    rows[:, continuous] = rng.permuted(rows[:, continuous], axis=0)
    by_chance = pd.DataFrame(rows).duplicated().sum()
    return int(repeats) if repeats > 3 * by_chance + _BEYOND_CHANCE else 0


def _correlation(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Correlates the rows of `table`, which it overwrites. A missing value counts as the mean.

    It avoids BLAS, whose threads spin for longer than a small fit takes, whatever `cores` says.
    """
    lower = np.zeros((len(table), len(table)))
    for j, row in enumerate(table):
        missing = np.isnan(row)
        row -= row[~missing][0]
        row /= np.abs(row[~missing]).max() or 1
        row -= row[~missing].mean()
        row[missing] = 0
        row /= np.sqrt(np.square(row).sum()) or 1
        lower[j, :j] = np.einsum("kn,n->k", table[:j], row)
    return lower + lower.T + np.eye(len(table))


def _totals(
    correlation: NDArray[np.float64], active: NDArray[np.intp]
) -> Iterator[tuple[int, list[int], float]]:
    """Each column that others determine, with those others and the variance left unexplained.

    With P the inverse correlation matrix, regressing j on the rest leaves 1 / P_jj and has weights
    -P_jk / P_jj. A total varies more than any of its items, so it has the largest P_jj.
    """
    for _ in range(_MOST_TOTALS):
        block = correlation[np.ix_(active, active)] + _RIDGE * np.eye(len(active))
        precision = np.abs(np.linalg.inv(block))
        j = precision.diagonal().argmax()
        if 1 / precision[j, j] > _ALL_BUT_ROUNDING:
            return
        involved = active[precision[j] > _LEAST_WEIGHT * precision[j, j]]
        yield int(active[j]), involved[involved != active[j]].tolist(), 1 / precision[j, j]
        active = np.delete(active, j)
