"""How columns vary within people: covariates that do not, and variables that must."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data import Entry, Name
from bgms.data.columns import Column
from bgms.data.findings import Finding
from bgms.data.frames import Frame
from bgms.data.mentions import worded
from bgms.data.moments import SECONDS_A_DAY
from bgms.temporal.keys import Keys

# A column counts time if it rises so often, and falls in at most this share of its changes.
_FEWEST_RISES = 12
_MOST_FALLS = 0.02

_OF_THE_PERSON = worded(
    "A network over time needs variables that change. Adjust for what describes a person with "
    "{covariates}, or leave it out with {exclude}."
)
_OF_THE_TIME = worded(
    "The model has trends of its own, so leave such a column out with {exclude}. If it is a "
    "measurement, say so with {as_ordinal_or_continuous}."
)


def filled_in(
    frame: Frame, name: Name, entry: Entry, series: "pd.Series[Any]", person: NDArray[np.float64]
) -> "pd.Series[Any]":
    """A covariate with its value on all rows of a person, if no person has two values."""
    with suppress(Finding):
        column = frame.column(name, entry, series)
        if column.missing.any() and not _changes(column, person).any():
            rows = np.arange(len(series))
            source = pd.Series(rows).mask(column.missing).groupby(person).transform("first")
            source = source.fillna(pd.Series(rows))
            return series.iloc[source.to_numpy(np.intp)].set_axis(series.index)
    return series


def unchanging(columns: list[Column], vouched: set[Name], keys: Keys) -> Iterator[Finding]:
    """The `columns` that never vary within a person, and those that only count time.

    The rows are in the order of their `keys`.
    """
    for column in (column for column in columns if len(column.distinct) > 1):
        changes = _changes(column, keys.person)
        if not len(changes):
            yield Finding(column.name, "is never observed twice in one person", _OF_THE_PERSON)
        elif not changes.any():
            yield Finding(column.name, "never varies within a person", _OF_THE_PERSON)
        elif column.name in vouched or column.labels is not None or len(column.distinct) < 3:
            continue
        elif _only_rises(changes):
            yield Finding(column.name, "only rises with the time, as a clock does", _OF_THE_TIME)
        elif _only_rises(_changes(column, keys.person, _days(keys))):
            fault = "only rises within each day, as the number of a prompt does"
            yield Finding(column.name, fault, _OF_THE_TIME)


def _changes(column: Column, *groups: NDArray[np.float64]) -> NDArray[np.float64]:
    """The differences between successive observed values within the `groups`."""
    seen = ~column.missing
    order = np.lexsort([group[seen] for group in reversed(groups)])
    together = np.all([np.diff(group[seen][order]) == 0 for group in groups], axis=0)
    values = column.values[seen][order]
    # Infinities are refused later, by name.
    return np.diff(np.nan_to_num(values, posinf=0, neginf=0))[together]


def _only_rises(changes: NDArray[np.float64]) -> bool:
    rises = (changes > 0).sum()
    return bool(rises >= _FEWEST_RISES and (changes < 0).sum() <= _MOST_FALLS * rises)


def _days(keys: Keys) -> NDArray[np.float64]:
    if keys.day is None and keys.time.are_dates:
        return np.floor(keys.time.values / SECONDS_A_DAY)
    return keys.person if keys.day is None else keys.day
