"""A column's values, as bars to draw and as answers to put in order or to mark as no answer."""

from typing import TypedDict

import numpy as np

from bgms.data.columns import Column
from bgms.data.labels import aliases, key_for, loose_key
from bgms.data.variables import Entry

_MOST_BARS = 20
_MOST_ANSWERS = 30
# Codes for no answer lie at the ends of a long range of numbers.
_AT_EACH_END = 4
# The range of larger numbers could overflow.
_LARGEST = 1e300


class Answer(TypedDict):
    """One value. `codes` are those of the entry's missing values that stand for it."""

    text: str
    count: int
    codes: list[str]


def bars(column: Column, entry: Entry) -> list[tuple[str, int]]:
    """A bar for each value, for the commonest labels if there are many, or else a histogram."""
    values, counts = column.tally
    if len(values) <= _MOST_BARS or column.labels:
        shown = _shown(column, entry, _MOST_BARS)
        return [(str(column.level_of(values[k])), int(counts[k])) for k in shown]
    is_drawn = np.abs(values) < _LARGEST
    if is_drawn.sum() < 2:
        return []
    values, counts = values[is_drawn], counts[is_drawn]
    low, span = values[0], values[-1] - values[0]
    # Whole numbers get bins of a whole width, or else every few bins would hold one value more.
    width = np.ceil((span + 1) / _MOST_BARS) if column.whole else span / _MOST_BARS
    heights = np.bincount(np.minimum((values - low) // width, _MOST_BARS - 1).astype(int), counts)
    return [(f"from {low + k * width:.4g}", int(count)) for k, count in enumerate(heights)]


def answers(column: Column, entry: Entry) -> list[Answer]:
    """The values of a `column` that still has its codes for no answer, or some if they are many."""
    values, counts = column.tally
    if len(values) <= _MOST_ANSWERS or column.labels:
        shown = _shown(column, entry, _MOST_ANSWERS)
    else:
        shown = [*range(_AT_EACH_END), *range(len(values) - _AT_EACH_END, len(values))]
    levels = column.levels_of(values[shown])
    return [
        Answer(
            text=str(level),
            count=int(count),
            codes=[str(x) for x in entry.missing_values if loose_key(x) in aliases(level)],
        )
        for level, count in zip(levels, counts[shown], strict=True)
    ]


def _shown(column: Column, entry: Entry, most: int) -> list[int]:
    """The places among the distinct values of the commonest, or of all in the entry's order."""
    if len(column.distinct) > most:
        return [int(k) for k in np.argsort(-column.tally[1], kind="stable")[:most]]
    key = key_for(entry.levels)
    ranks = {key(level): rank for rank, level in enumerate(entry.levels)}
    return sorted(range(len(column.used)), key=lambda k: ranks.get(key(column.used[k]), len(ranks)))
