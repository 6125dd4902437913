"""How columns vary within people and days, and what that says of their roles."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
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
from bgms.data.repeats import lagged_likeness, standard_scores
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Option
from bgms.temporal.keys import Keys

# A column counts time if it rises so often, and falls in at most this share of its changes.
_FEWEST_RISES = 12
_MOST_FALLS = 0.02
# So many pairs of rows show that a column does not change within days.
_FEWEST_PAIRS = 30
# An item that is asked once a day may still have two answers in this share of those pairs.
_STRAYS = 0.01
_FEWEST_PEOPLE = 3
_MOST_CANDIDATES = 40
# The mean correlation, over the variables, between successive rows that are one person's.
_ALIKE = 0.15
# When a day's last answers are in, and its first not yet due.
_END_OF_DAY = 4 * 3600

_OF_THE_PERSON = worded(
    "A network over time needs variables that change. Adjust for what describes a person with "
    "{covariates}, or leave it out with {exclude}."
)
_OF_THE_TIME = worded(
    "The model has trends of its own, so leave such a column out with {exclude}, or name it in "
    "{day} if it is the day. If it is a measurement, say so with {as_ordinal_or_continuous}."
)
_OF_THE_DAY = worded(
    "Lags join the prompts of one day. Adjust for what describes a day with {covariates}, or leave "
    "it out with {exclude}."
)


def filled_in(
    frame: Frame, name: Name, entry: Entry, series: "pd.Series[Any]", keys: Keys
) -> "pd.Series[Any]":
    """A covariate with its value on all rows of a person, if no person has two values.

    Failing that, it has its value on all rows of a person's day, if no such day has two.
    """
    groupings = [[keys.person]]
    # A clock that is not local does not show where a day ends.
    if keys.day is not None or keys.time.scale == "local":
        groupings.append([keys.person, _days(keys)])
    with suppress(Finding):
        column = frame.column(name, entry, series)
        for groups in groupings:
            if column.missing.any() and not _changes(column, *groups).any():
                rows = pd.Series(np.arange(len(series)))
                source = rows.mask(column.missing).groupby(groups).transform("first").fillna(rows)
                return series.iloc[source.to_numpy(np.intp)].set_axis(series.index)
    return series


def unchanging(columns: list[Column], vouched: set[Name], keys: Keys) -> Iterator[Finding]:
    """The `columns` that never vary within a person or a day, and those that only count time.

    The rows are in the order of their `keys`.
    """
    days = _days(keys)
    row_pairs_in_days = np.count_nonzero((np.diff(keys.person) == 0) & (np.diff(days) == 0))
    for column in (column for column in columns if len(column.distinct) > 1):
        changes, in_days = _changes(column, keys.person), _changes(column, keys.person, days)
        # A rare symptom may by chance change only overnight, but not a dozen times.
        is_daily = len(in_days) >= _FEWEST_PAIRS and not in_days.any()
        is_daily &= bool(np.count_nonzero(changes) >= _FEWEST_RISES) and not _only_rises(changes)
        if not len(changes):
            yield Finding(column.name, "is never observed twice in one person", _OF_THE_PERSON)
        elif not changes.any():
            yield Finding(column.name, "never varies within a person", _OF_THE_PERSON)
        elif row_pairs_in_days >= _FEWEST_PAIRS and len(in_days) <= _STRAYS * row_pairs_in_days:
            yield Finding(column.name, "is answered only once a day", _OF_THE_DAY)
        elif is_daily:
            yield Finding(column.name, "never varies within a day", _OF_THE_DAY)
        elif column.name in vouched or column.labels is not None or len(column.distinct) < 3:
            continue
        elif _only_rises(changes):
            yield Finding(column.name, "only rises with the time, as a clock does", _OF_THE_TIME)
        elif _only_rises(in_days):
            fault = "only rises within each day, as the number of a prompt does"
            yield Finding(column.name, fault, _OF_THE_TIME)


def refuse_several_people(frame: Frame, taken: Collection[Name], columns: list[Column]) -> None:
    """Refuse rows that are given as one person's, if some other column shows them to be several.

    The rows are in the order of time, in which several people's are interleaved. Each is then much
    more like the person's own last row than like the row before it.
    """
    if len(varying := [x for x in columns if len(x.distinct) > 1]) < 2:
        return
    with np.errstate(invalid="ignore"):
        scores = standard_scores(varying).to_numpy()
    in_time = max(lagged_likeness(scores, np.zeros(len(scores)), 1), 0)
    for column in islice(frame.other_columns(taken), _MOST_CANDIDATES):
        if _FEWEST_PEOPLE <= len(column.distinct) <= frame.rows / 3 and _takes_turns(column):
            order = np.argsort(column.values, kind="stable")
            if lagged_likeness(scores[order], column.values[order], 1) > _ALIKE + 1.5 * in_time:
                raise DataError(
                    worded(
                        "The rows seem to come from several people: those that share a value of "
                        "{!r} are far more alike than neighbours in time. Say so with {}. If they "
                        "are one person's, name a constant column in {person}.",
                        column.name,
                        Option("person", column.name),
                    )
                )


def _takes_turns(column: Column) -> bool:
    """Whether successive rows share a value less often than by chance, as no answer or state does.

    Labels may instead be names of people who took part at different times.
    """
    by_chance = np.square(column.tally[1]).sum() / len(column.values)
    is_rarer = (np.diff(column.values) == 0).sum() < by_chance - 3 * np.sqrt(by_chance)
    return bool(is_rarer or (column.has_many_labels and not column.temporal))


def warn_of_unnamed_day(frame: Frame, taken: Collection[Name], keys: Keys) -> None:
    """Warn if a running number has no days, but another column rises once in every few rows."""
    for column in islice(frame.other_columns(taken), _MOST_CANDIDATES):
        changes = _changes(column, keys.person)
        rises = np.count_nonzero(changes) if column.temporal else (changes > 0).sum()
        is_rising = column.temporal or (column.labels is None and _only_rises(changes))
        is_long = len(changes) > _FEWEST_RISES * len(np.unique(keys.person))
        if is_rising and is_long and len(changes) / 24 <= rises <= 0.7 * len(changes):
            warn(
                worded(
                    "The time shows no nights, so lags cross them. If {!r} is the day, say so "
                    "with {}.",
                    column.name,
                    Option("day", column.name),
                ),
                DataWarning,
            )
            return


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
        return np.floor((keys.time.values - _END_OF_DAY) / SECONDS_A_DAY)
    return keys.person if keys.day is None else keys.day
