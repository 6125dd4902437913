"""Rows that were entered more than once, as by a merge that went wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.mentions import worded
from bgms.data.variables import CodedTable
from bgms.errors import DataWarning, warn
from bgms.messages import Option

_LEAST_SHARE = 0.1
_BEYOND_CHANCE = 10
# More rows alike than this share are people on a floor, who gave the same answers by themselves.
_LARGEST_SHARE = 0.05


def with_copies_as_clusters(table: CodedTable, groups: NDArray[np.intp] | None) -> CodedTable:
    """The table, in which a row and its copies within a group are one cluster, if it has copies.

    Discrete answers often coincide. So the repeats are held against those that remain when the
    continuous values are passed round among the rows.
    """
    continuous = np.flatnonzero([variable.kind == "continuous" for variable in table.variables])
    if not len(continuous):
        return table
    others = [table.design.values] * bool(table.design.covariates)
    rows = np.column_stack([table.values, *others, *([] if groups is None else [groups])])
    if (repeats := pd.DataFrame(rows).duplicated().sum()) < _LEAST_SHARE * len(rows):
        return table
    shuffled = rows.copy()
    shuffled[:, continuous] = np.random.default_rng(0).permuted(rows[:, continuous], axis=0)
    if _unusual_repeats(rows) <= 3 * _unusual_repeats(shuffled) + _BEYOND_CHANCE:
        return table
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
    clusters = pd.factorize(np.where(is_floor, -1 - np.arange(len(rows)), numbers))[0]
    design = replace(table.design, clusters=clusters, cluster_count=int(clusters.max()) + 1)
    return replace(table, design=design)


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
