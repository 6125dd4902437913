"""Proposes the person, day and time of repeated measures, from the pattern of the rows alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.codebook.reading import with_role
from bgms.data.columns import Column, sampled
from bgms.data.copied_rows import stacked_people
from bgms.data.findings import Finding
from bgms.data.frames import Frame
from bgms.data.moments import SECONDS_A_DAY, read_moments
from bgms.data.repeats import lagged_likeness, standard_scores
from bgms.data.screening import Screening
from bgms.data.variables import Entry, Name

_MOST_CANDIDATES = 30
_MOST_PEOPLE_COLUMNS = 8
_FEWEST_STEPS = 3
_MOST_PROMPTS = 24
# The share of rows that may repeat another's person and time, as double entries do.
_DOUBLE_ENTRIES = 0.01
# The mean correlation, over the variables, at which neighbours in time count as one person's.
_ALIKE = 0.15

_FAULTS = {
    "person": "has values that each recur at several times",
    "day": "has values that each hold several of a person's times",
    "time": "tells apart the rows of a person, and puts them in an order",
}


class _Time(NamedTuple):
    """A column that could say when each row was."""

    name: Name
    values: NDArray[np.float64]
    scale: str

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return len(np.unique(self.values[~np.isnan(self.values)]))

    @property
    def is_clock(self) -> bool:
        """Whether it holds dates, or numbers as large as Unix time."""
        return self.scale in ("local", "universal") or bool(np.nanmin(self.values) > 6e8)

    @property
    def is_count(self) -> bool:
        """Whether it holds whole numbers or dates that several rows share."""
        unit = SECONDS_A_DAY if self.scale in ("local", "universal") else 1
        return not (self.values % unit > 0).any() and 2 * self.distinct <= len(self.values)


def propose_schedule(table: Screening, frame: Frame) -> None:
    """Give the roles person, day and time, if the rows are repeated measures."""
    clusters, variables = with_role(table.entries, "cluster"), table.columns
    if len(variables) < 2 or stacked_people(variables) is not None:
        return
    times = list(islice(_times(table, frame), _MOST_CANDIDATES))
    if not (roles := _roles(table, times) if times else {}):
        return
    for name in (name for name in clusters if name not in roles.values()):
        if roles.get("person") in clusters:
            table.repair(replace(table.faults[name][-1], repair={"role": "person"}))
        else:
            table.repair(Finding(name, "only groups the times", ""))
    for role, name in roles.items():
        # One network can adjust for people who are too few to be clusters.
        are_few = role == "person" and 1 < len(table.read[name].distinct) < _core.MIN_CLUSTERS
        cells = {"type": "unordered"} if are_few and len(clusters) < 2 else {}
        table.repair(Finding(name, _FAULTS[role], "", {"role": role, **cells}))


def _roles(table: Screening, times: Sequence[_Time]) -> dict[str, Name]:
    first = next(iter(table.read.values()))
    only_person = {"person": first.name} if len(first.distinct) == 1 else {}
    scores = standard_scores(table.columns).to_numpy()
    for people in islice(_people(table, scores), _MOST_PEOPLE_COLUMNS):
        rows = np.flatnonzero(np.isin(people.values, people.distinct[sampled(len(scores))]))
        others = [x._replace(values=x.values[rows]) for x in times if x.name != people.name]
        series = _Series(people.values[rows], scores[rows], others)
        if found := series.day_and_prompt() or series.time_alone():
            alone = _Series(np.zeros(len(scores)), scores, times)
            day = next((x for x in times if x.name == people.name), None)
            if "day" not in found and day and alone.has_as_days(day, bool(only_person)):
                return only_person | {"day": day.name} | found
            return {"person": people.name} | found
    alone = _Series(np.zeros(len(scores)), scores, times)
    return only_person | found if (found := alone.of_one_person()) else {}


def _times(table: Screening, frame: Frame) -> Iterator[_Time]:
    """The columns that hold times or numbers, beginning with those that are no variables."""
    for name in sorted(frame.positions, key=lambda name: name in table.typed):
        column = table.read.get(name)
        is_text = column is not None and column.labels is not None and not column.temporal
        if column and is_text and 2 * len(column.distinct) > frame.rows:
            continue
        with suppress(Finding):
            moments = read_moments(frame, name, Entry())
            time = _Time(name, moments.values, moments.scale)
            if time.distinct > 1 and (name not in table.typed or time.is_count):
                yield time


def _people(table: Screening, scores: NDArray[np.float64]) -> Iterator[Column]:
    """The cluster if there is one, and then the other columns whose rows are alike."""
    clusters, units = (with_role(table.entries, role) for role in ("cluster", "covariate"))
    if clusters:
        # People may be numbered within studies.
        labels = np.nan_to_num([table.read[name].values for name in clusters], nan=-1)
        numbers = np.unique(labels, axis=1, return_inverse=True)[1].ravel()
        yield Column(clusters[0], numbers.astype(np.float64), pd.RangeIndex(len(numbers)))
    yield from (table.read[name] for name in units)
    known = {*clusters, *units}
    for name, column in table.read.items():
        is_shared = 1 < len(column.distinct) <= len(scores) / 2
        is_item = name in table.typed and column.is_scale
        if name not in known and is_shared and not is_item and (column.labels or column.whole):
            order = np.argsort(column.values, kind="stable")
            if lagged_likeness(scores[order], column.values[order], 1) > _ALIKE:
                yield column


class _Series:
    """The rows of some people, with their answers as standard `scores`."""

    def __init__(
        self, person: NDArray[np.float64], scores: NDArray[np.float64], times: Sequence[_Time]
    ) -> None:
        self.person, self.scores = person, scores
        # A missed prompt may have a row with no answers, and then often has no time either.
        answered = ~np.isnan(scores).all(axis=1)
        self.times = [x for x in times if np.isnan(x.values[answered]).mean() < 0.05]

    def day_and_prompt(self) -> dict[str, Name]:
        """Two columns that form a grid, in which each person has most cells once."""
        shared = [x for x in self.times if not self._tells_apart(x)]
        grids = [
            (day, prompt)
            for day, prompt in permutations(shared, 2)
            if day.is_count
            and (prompt.scale == "time-of-day" or prompt.distinct <= _MOST_PROMPTS)
            and not prompt.is_clock
            and self._tells_apart(day, prompt)
            and self._is_dense(day, prompt)
        ]
        if not grids:
            return {}
        day, prompt = max(grids, key=lambda grid: self._merit(*grid))
        return {"day": day.name, "time": prompt.name}

    def time_alone(self) -> dict[str, Name]:
        """A wave, a timestamp or a running number, and the day of that number if there is one."""
        unique = [x for x in self.times if self._tells_apart(x) and x.distinct >= _FEWEST_STEPS]
        unique = [x for x in unique if x.scale != "time-of-day"]
        counts = [x for x in unique if x.is_count and (self._is_balanced(x) or self._is_serial(x))]
        waves = [x for x in counts if x.distinct <= _MOST_PROMPTS / 2]
        # The time at which a prompt was sent has fewer values than that at which it was answered.
        clocks = sorted((x for x in unique if x.is_clock), key=lambda x: x.distinct)
        elapsed = (x for x in unique if not x.is_count and self._restarts(x) and self._is_serial(x))
        usable = (x for x in clocks if self._timing(x) is not None)
        time = next((x for group in (waves, usable, counts, elapsed) for x in group), None)
        if time is None:
            return {}
        days = (x for x in self.times if not time.is_clock and self._parts(x, time))
        day = next(days, None)
        return {"time": time.name} | ({} if day is None else {"day": day.name})

    def of_one_person(self) -> dict[str, Name]:
        """A time in whose order the rows follow a schedule, and each is like the one before."""
        found = self.day_and_prompt()
        grid = [x for name in found.values() for x in self.times if x.name == name]
        if grid and self._serial_likeness(*grid) > _ALIKE and self.has_as_days(grid[0], True):
            return found
        for time in (x for x in self.times if self._tells_apart(x)):
            is_alike = self._serial_likeness(time) > max(_ALIKE, 3 / np.sqrt(time.distinct))
            timing = self._timing(time) if is_alike else None
            if timing is not None and (time.is_clock or "day" in timing):
                return {"time": time.name}
        return {}

    def has_as_days(self, unit: _Time, is_plausible: bool) -> bool:
        """Whether the `unit`s, which could be people, are the days of one person.

        They are if a clock has its nights between them, or if each is like the next. If one person
        `is_plausible` already, it is enough that they lack the lasting differences of people.
        """
        for time in (x for x in self.times if x is not unit and self._tells_apart(x)):
            timing = None if time.is_count else self._timing(time)
            if timing is not None and "day" in timing:
                pairs = timing.assign(unit=unit.values[timing.index])[["day", "unit"]]
                if len(pairs.drop_duplicates()) <= 1.1 * pairs.nunique().min():
                    return True
        by_unit = pd.DataFrame(self.scores).groupby(unit.values).mean()
        means = ((by_unit - by_unit.mean()) / by_unit.std()).to_numpy()
        if unit.is_clock or lagged_likeness(means, np.zeros(len(means)), 1) > max(
            _ALIKE, 3 / np.sqrt(len(means))
        ):
            return True
        order = np.argsort(unit.values, kind="stable")
        return (
            is_plausible and lagged_likeness(self.scores[order], unit.values[order], 3) < _ALIKE / 2
        )

    def _table(self, *times: _Time) -> pd.DataFrame:
        return pd.DataFrame(np.column_stack([self.person, *(x.values for x in times)])).dropna()

    def _tells_apart(self, *times: _Time) -> bool:
        table = self._table(*times)
        # Most candidates repeat too often in their first rows, which saves searching the rest.
        parts = table[: len(table) // 20], table
        return len(table) > 0 and all(
            part.duplicated().sum() / len(table) <= _DOUBLE_ENTRIES for part in parts
        )

    def _is_dense(self, day: _Time, prompt: _Time) -> bool:
        days = len(self._table(day).drop_duplicates())
        size = len(self._table(day, prompt)) / days
        is_full = prompt.scale == "time-of-day" or size >= 0.3 * prompt.distinct
        return size >= 1.3 and is_full and days >= 2 * len(np.unique(self.person))

    def _merit(self, day: _Time, prompt: _Time) -> tuple[float, ...]:
        """A grid can be read either way. But files keep a day's rows together, a day has few
        prompts, and their answers are usually more alike than those a day apart."""
        are_together = bool((np.diff(day.values) == 0).mean() > 1 / day.distinct + 0.2)
        are_few = prompt.distinct <= _MOST_PROMPTS / 2
        return are_together, are_few, self._serial_likeness(day, prompt)

    def _is_balanced(self, time: _Time) -> bool:
        """Whether many people have a row at every one of the times."""
        return bool((self._table(time)[0].value_counts() == time.distinct).mean() > 0.4)

    def _is_serial(self, time: _Time) -> bool:
        """Whether a person's successive rows are more alike than those further apart."""
        order = np.lexsort([time.values, self.person])
        near, far = (lagged_likeness(self.scores[order], self.person[order], lag) for lag in (1, 2))
        return bool(near - far > 1.5 / np.sqrt(len(order)))

    def _serial_likeness(self, *times: _Time) -> float:
        """Of successive rows of a person, within a day if the `times` are a day and a prompt."""
        order = np.lexsort([*(x.values for x in reversed(times)), self.person])
        keys = np.column_stack([self.person, *(x.values for x in times[:-1])])[order]
        run = np.cumsum(np.diff(keys, axis=0, prepend=np.nan).any(axis=1))
        return lagged_likeness(self.scores[order], run, 1)

    def _restarts(self, time: _Time) -> bool:
        """Whether it rises through each person's rows but, unlike a row number, not through all."""
        changes = self._table(time).groupby(0)[1].diff().dropna()
        return bool((changes > 0).mean() > 0.98 and (np.diff(time.values) < 0).any())

    def _parts(self, day: _Time, time: _Time) -> bool:
        """Whether the `day` rises with a running `time`, once in every few rows."""
        changes = (
            self._table(time, day)
            .set_index([0, 1])
            .sort_index()
            .groupby(level=0)[2]
            .diff()
            .dropna()
        )
        is_rising = day.is_count and time.distinct > _MOST_PROMPTS / 2 and (changes >= 0).all()
        return bool(is_rising and 1 / _MOST_PROMPTS <= (changes > 0).mean() <= 0.7)

    def _timing(self, time: _Time) -> pd.DataFrame | None:
        """The occasions of the rows that have a time, if the times follow a schedule."""
        table = self._table(time).drop_duplicates()
        scale = "number" if time.scale == "time-of-day" else time.scale
        try:
            read = _core.read_times(
                pd.factorize(table[0])[0].tolist(), None, table[1].tolist(), scale
            )
        except _core.OptionError:
            return None
        occasions = pd.DataFrame(read["occasions"], table.index).dropna(axis=1)
        return occasions if occasions.duplicated().mean() <= _DOUBLE_ENTRIES else None
