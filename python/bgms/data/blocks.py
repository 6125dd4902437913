"""Finds the questionnaires in a table: blocks of three or more columns on one answer scale."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.labels import BLANK, loose_key
from bgms.data.redundancy import correlations
from bgms.data.variables import Name

FEWEST_ITEMS = 3
_LONGEST_SLIDER = 200
# The share of a scale's points that an item must span to lack only a few.
_MOST_POINTS = 0.6
# The correlation that the items of a questionnaire usually reach with one of the others.
_RELATED = 0.25
# The unexplained variance of a diagnosis, at most, as a share of that of its best predicted item.
_VERDICT_VARIANCE = 0.7

# What precedes an item's number or key, as in "GAD3", "Q2_1", "dass1_S" and "G1Q4[SQ002]".
_STEM = re.compile(r"(.+?)[ _.-]*(?:\[.*\]|\d+\D*)|([^_]+)_.*", re.DOTALL)


def stem(name: Name) -> str:
    """The part of a name that the items of one questionnaire share, if it has such a part."""
    match = _STEM.fullmatch(str(name))
    return (match[1] or match[2]) if match and not str(name)[0].isdigit() else ""


def find_blocks(columns: Sequence[Column]) -> list[list[Column]]:
    """The blocks among `columns`, which are in the order of the table.

    There are three signs that two columns belong together: they are neighbours, their names have
    one stem, and they correlate. One sign will do if they have the same points. It takes two if one
    of them lacks a few of the other's points, and all three if it lacks many.
    """
    columns = [column for column in columns if _points(column)]
    if len(columns) < FEWEST_ITEMS:
        return []
    scales: dict[frozenset[object], int] = {}
    scale = [scales.setdefault(_points(column), len(scales)) for column in columns]
    needed = np.array([[_signs_needed(a, b) for b in scales] for a in scales])[np.ix_(scale, scale)]
    places, stems = np.arange(len(columns)), np.array([stem(column.name) for column in columns])
    named = (stems[:, None] == stems) & (stems != "") & (places[:, None] != places)
    r = np.abs(correlations([column.sample for column in columns])) - np.eye(len(columns))
    error = len(columns[0].sample.values) ** -0.5
    adjacent, related = abs(places[:, None] - places) == 1, r > max(_RELATED, 3 * error)
    blocks = []
    for members in _components(adjacent * 1 + named + related >= needed):
        closest, is_named = (x[np.ix_(members, members)].max(axis=1) for x in (r, named))
        members = members[_are_items([columns[k] for k in members], closest, is_named, error)]
        between = [k + 1 for k in members if k + 2 in members and needed[k, k + 1] <= 3]
        if len(members) >= FEWEST_ITEMS:
            blocks.append([columns[k] for k in sorted({*members, *between})])
    return blocks


def verdicts(block: Sequence[Column]) -> list[Column]:
    """The ends of a block of binary items that the others predict far better than inner ones."""
    if len(block) < 2 * FEWEST_ITEMS or any(len(item.distinct) > 2 for item in block):
        return []
    r, stems = correlations([item.sample for item in block]), [stem(x.name) for x in block]
    unexplained = 1 / np.linalg.inv(r + 1e-6 * np.eye(len(r))).diagonal()
    most = _VERDICT_VARIANCE * min(unexplained[1:-1].min(), 0.4)
    unnamed = [k for k in (0, -1) if not stems[k] or stems.count(stems[k]) == 1]
    return [block[k] for k in unnamed if unexplained[k] < most]


def _components(linked: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """The connected sets that are large enough. Each node takes the least number of its links."""
    least = np.arange(len(linked))
    while (
        least != (lower := np.where(linked, least, len(least)).min(axis=1).clip(max=least))
    ).any():
        least = lower[lower]
    return [np.flatnonzero(least == k) for k in np.flatnonzero(np.bincount(least) >= FEWEST_ITEMS)]


def _are_items(
    columns: list[Column], closest: NDArray[np.float64], is_named: NDArray[np.bool_], error: float
) -> NDArray[np.bool_]:
    """Marks the items among linked columns, given each one's `closest` correlation with another."""
    if _is_long(columns[0]):
        # Page times and counts are alike too, but only sliders are related and share an end.
        tops = sorted(column.distinct[-1] for column in columns)
        return np.asarray((closest > _RELATED) & (tops[-1] == tops[-2]))
    if len(columns[0].distinct) == 2 and np.median(closest) < _RELATED:
        # Any three flags have the same two values.
        return is_named
    # A wave or a group may lie beside the items, but it is far less related, or sorts the rows.
    is_related = closest + 2 * error > np.median(closest) / 3
    return np.asarray(is_named | (is_related & [not _is_sorted(column) for column in columns]))


def _is_sorted(column: Column) -> bool:
    changes = (np.diff(column.values) != 0).sum()
    return bool(changes < len(column.distinct) and column.tally[1].min() > LONGEST_SCALE)


def _is_long(column: Column) -> bool:
    """Whether it has more values than an answer scale, even with a few answers between points."""
    values, counts = column.tally
    whole = values == np.rint(values)
    return bool(whole.sum() > LONGEST_SCALE + 1 or counts[whole].sum() < 0.9 * counts.sum())


def _points(column: Column) -> frozenset[object]:
    """The points of the column's answer scale, or none if it has no such scale."""
    if column.labels is not None:
        if BLANK in column.labels:
            # What nearly everybody ticked is blank only for those who dropped out.
            ticks = (column.values != column.labels.index(BLANK)).sum()
            return frozenset([BLANK] if FEWEST_ITEMS <= ticks < 0.85 * len(column.values) else ())
        return frozenset(() if _is_long(column) else map(loose_key, column.declared or column.used))
    low, high = np.rint(column.distinct[[0, -1]]).tolist()
    points = range(int(low), int(high) + 1) if high - low <= _LONGEST_SLIDER else ()
    return frozenset((point, _is_long(column)) for point in points)


def _signs_needed(a: frozenset[object], b: frozenset[object]) -> int:
    if a == b:
        # Three or more labels are the same for no other reason than that they are one scale.
        return int(len(a) < 3 or not isinstance(next(iter(a)), str))
    if len(a & b) > 1 and isinstance(next(iter(a & b)), str):
        return 1
    if len(a & b) >= max(_MOST_POINTS * len(a | b), 3):
        return 2
    return 3 if a <= b or b <= a else 4
