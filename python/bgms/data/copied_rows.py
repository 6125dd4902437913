"""Rows that were entered more than once, as by a merge that went wrong."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import Column
from bgms.data.mentions import worded
from bgms.data.variables import Kind
from bgms.errors import DataWarning, warn
from bgms.messages import Option

_LEAST_SHARE = 0.1
_BEYOND_CHANCE = 10
# More rows alike than this share are people on a floor, who gave the same answers by themselves.
_LARGEST_SHARE = 0.05


def clusters_of_copies(
    variables: Sequence[tuple[Column, Kind]],
    covariates: Sequence[Column],
    groups: NDArray[np.intp] | None,
    kept: NDArray[np.bool_],
) -> NDArray[np.intp] | None:
    """For each row, a number that its copies within a group share, if the `kept` rows have copies.

    Discrete answers often coincide. So the repeats are held against those that remain when the
    continuous values are passed round among the rows.
    """
    continuous = np.flatnonzero([kind == "continuous" for _, kind in variables])
    if not len(continuous):
        return None
    cells = [column.values for column in (*(column for column, _ in variables), *covariates)]
    rows = np.column_stack([*cells, *([] if groups is None else [groups])])[kept]
    if (repeats := pd.DataFrame(rows).duplicated().sum()) < _LEAST_SHARE * len(rows):
        return None
    shuffled = rows.copy()
    shuffled[:, continuous] = np.random.default_rng(0).permuted(rows[:, continuous], axis=0)
    if _unusual_repeats(rows) <= 3 * _unusual_repeats(shuffled) + _BEYOND_CHANCE:
        return None
    warn(
        worded(
            "{} of the {} rows repeat another row exactly, far more than chance explains. Each row "
            "and its copies count as one cluster, so that they add no evidence. If they are "
            "copies, drop them. If they are different people, say so with {}.",
            repeats,
            len(rows),
            Option("cluster", False),
        ),
        DataWarning,
    )
    _, numbers, counts = _patterns(rows)
    is_floor = counts[numbers] > _LARGEST_SHARE * len(rows)
    clusters = np.zeros(len(kept), np.intp)
    clusters[kept] = np.where(is_floor, -1 - np.arange(len(rows)), numbers)
    return clusters


def _patterns(
    rows: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.intp]]:
    """The distinct rows, the place of each row among them, and how often each occurs."""
    cells = np.nan_to_num(rows, nan=np.inf)
    patterns, numbers, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    return patterns, numbers.ravel(), counts


def _unusual_repeats(rows: NDArray[np.float64]) -> int:
    """How many of the distinct rows recur, among the half of them that have the rarest values.

    Related counts often coincide at their common values, whereas any row can be copied.
    """
    patterns, _, counts = _patterns(rows)
    tallies = (np.unique(cells, return_inverse=True, return_counts=True) for cells in patterns.T)
    commonness = np.sum([np.log(uses[places]) for _, places, uses in tallies], axis=0)
    return int((counts[np.argsort(commonness, kind="stable")[: len(counts) // 2]] > 1).sum())
