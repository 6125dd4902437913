"""The columns that place each row: its person, its day and its time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import must
from bgms.data import Entry, Level, Name
from bgms.data.codebook.reading import with_role
from bgms.data.columns import read_column, times_as_labels
from bgms.data.design import is_amid
from bgms.data.findings import Finding, listing
from bgms.data.frames import Frame, as_name
from bgms.data.labels import as_level
from bgms.data.mentions import worded
from bgms.data.moments import SECONDS_A_DAY, Moments, read_moments
from bgms.data.selection import Selection
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Option
from bgms.temporal.occasions import Occasions

# A suggestion looks at pairs among so many columns.
_MOST_PAIRED = 8
# The share of the repeats that may remain once the column that was forgotten is named.
_FEW_REPEATS = 0.05


def key_roles(frame: Frame, book: Mapping[Name, Entry], **given: object) -> dict[Name, str]:
    """The columns that a keyword, or else the codebook, makes the person, the day or the time.

    The codebook may have several for the person, as when people are numbered within studies.
    """
    roles: dict[Name, str] = {}
    for role, name in ((role, name) for role, name in given.items() if name is not None):
        if isinstance(name, bool) or not isinstance(name, str | int | np.integer):
            raise TypeError(must(role, f"be the name of one column, not {type(name).__name__}."))
        frame.require([as_name(name)], Option(role, ...))
        if (other := roles.setdefault(as_name(name), role)) != role:
            both = worded("{} and {}", Option(other, ...), Option(role, ...))
            raise DataError(worded("{} both name {!r}. Give only one.", both, name))
    for role in (role for role, name in given.items() if name is None):
        # What `bgm` takes as a cluster is a person here, unless another column is.
        names = with_role(book, role) or (with_role(book, "cluster") if role == "person" else [])
        names = [name for name in names if name not in roles]
        if len(names) > 1 and role != "person":
            fault = f"The codebook gives {listing(names)} the role {role}, but a fit takes one"
            raise DataError(worded("{}. Choose it there, or with {}.", fault, Option(role, ...)))
        roles |= dict.fromkeys(names, role)
    return roles


@dataclass(frozen=True, eq=False)
class Keys:
    """What the `columns`, by role, say of some rows. A number is NaN where its cell is missing.

    `person` has each row's place among the `people`, whose labels are in order.
    """

    columns: Mapping[str, Name]
    people: tuple[Level, ...]
    person: NDArray[np.float64]
    day: NDArray[np.float64] | None
    time: Moments

    @classmethod
    def read(cls, selection: Selection, roles: Mapping[Name, str]) -> Self:
        frame, findings, moments = selection.frame, selection.findings, dict[str, Moments]()
        columns, labels, day = {role: name for name, role in reversed([*roles.items()])}, [], None
        for name, role in roles.items():
            with findings.collect():
                entry = _own_entry(selection, name)
                if role == "person":
                    labels.append(_labels(frame.series(name), name, entry))
                else:
                    moments[role] = read_moments(frame, name, entry)
        findings.raise_refusals()
        time = moments.get("time") or moments["day"]
        if len(moments) == 2:
            with findings.collect():
                day, time = _in_days(columns["day"], moments["day"], time)
        elif time.scale == "time-of-day":
            remedy = worded("Name such a column in {time}, and the day or date in {day}.")
            name = columns.get("time", columns.get("day", ""))
            findings.refusals.append(Finding(name, "has times of day, but no dates", remedy))
        findings.raise_refusals()
        people, person = _numbered(labels) if labels else ((1,), np.zeros(frame.rows))
        return cls(columns, people, person, day, time)

    @property
    def table(self) -> pd.DataFrame:
        parts = {"person": self.person, "day": self.day, "time": self.time.values}
        return pd.DataFrame({role: values for role, values in parts.items() if values is not None})

    @property
    def time_column(self) -> Name:
        return self.columns["time" if "time" in self.columns else "day"]

    def rows(self, chosen: NDArray[Any]) -> Self:
        day = None if self.day is None else self.day[chosen]
        return replace(self, person=self.person[chosen], day=day, time=self.time.rows(chosen))

    def refuse_repeats(self, frame: Frame) -> None:
        """Refuse two rows of one person and time. `frame` has the same rows."""
        if not (repeats := self.table.duplicated().to_numpy()).any():
            return
        whose = "person and " if "person" in self.columns else ""
        fault = (
            f"Column {self.time_column!r} repeats: {repeats.sum()} of the {len(repeats)} rows have "
            f"the {whose}{'day and ' * (self.day is not None)}time of another row"
        )
        remedy = next(self._forgotten(frame, repeats.sum()), None) or worded(
            "Keep one row for each {}time.{}", whose, "" if whose else _NAME_THE_PERSON
        )
        raise DataError(worded("{}, {}. {}", fault, _first_pair(frame, repeats), remedy))

    def _forgotten(self, frame: Frame, repeats: int) -> Iterator[str]:
        """Remedies that name columns, such as the person, which part the repeated rows."""
        lacking = [role for role in ("person", "day", "time") if role not in self.columns]
        others = list(frame.other_columns(set(self.columns.values())))
        others = [x for x in others if 1 < len(x.distinct) <= frame.rows / 2]
        singles = combinations(sorted(others, key=lambda column: len(column.distinct)), 1)
        pairs = combinations(others[:_MOST_PAIRED], 2) if len(lacking) > 1 else ()
        # The prompts of a day can be few, but a time is given only beside its day.
        roles = [role for role in lacking if role != "time" or "day" in self.columns]
        for found in chain(singles, pairs) if roles else ():
            table = self.table.assign(**{f"x{k}": x.values for k, x in enumerate(found)})
            # Answers part most pairs of rows too, but by chance, and so never all of many.
            if repeats >= 20 and table.duplicated().sum() <= _FEW_REPEATS * min(repeats, 100):
                named = [Option(role, x.name) for role, x in zip(roles, found, strict=False)]
                options = named[0] if len(found) == 1 else worded("{} and {}", named[0], named[1])
                meaning = " and the ".join(roles[: len(found)])
                names = " and ".join(repr(column.name) for column in found)
                yield worded(
                    "Such rows differ in {}. If that is the {}, say so with {}.",
                    names,
                    meaning,
                    options,
                )

    def occasions(self, frame: Frame) -> tuple[Occasions, NDArray[np.intp]]:
        """The occasions in their order, and the row of each. `frame` has the same rows."""
        present, person = np.unique(self.person.astype(np.intp), return_inverse=True)
        day = None if self.day is None else self.day.clip(-(2**62), 2**62).astype(np.int64).tolist()
        time, scale = self.time.values, self.time.scale
        if scale == "time-of-day":
            time, scale = time / 3600, "number"
        try:
            timing = _core.read_times(person.tolist(), day, time.tolist(), scale)
        except _core.OptionError as error:
            name = self.columns.get(error.option, self.time_column)
            raise DataError(f"Column {name!r} {error.problem}.") from None
        found = pd.DataFrame(timing["occasions"], columns=["person", "day", "step"]).dropna(axis=1)
        found = found.sort_values(list(found.columns), kind="stable")
        order = found.index.to_numpy(np.intp)
        if (repeats := found.duplicated().to_numpy()).any():
            pair = _first_pair(frame.take(order), repeats)
            raise DataError(
                f"Column {self.time_column!r} puts {repeats.sum()} of the {len(order)} rows at the "
                f"same step as another row of that person, {pair}. {timing['reading']} Keep one "
                "row for each step, or give the number of each prompt or wave as the time."
            )
        for caution in timing["cautions"]:
            warn(f"Column {self.time_column!r}: {caution}", DataWarning)
        return Occasions(
            person=person[order],
            day=found["day"].to_numpy(np.int64) if "day" in found else None,
            step=found["step"].to_numpy(np.int64),
            people=tuple(self.people[number] for number in present),
            person_column=self.columns.get("person"),
            day_column=self.columns.get("day"),
            time_column=self.columns.get("time"),
            reading=timing["reading"],
        ), order


_NAME_THE_PERSON = worded(" If they come from several people, say who is who with {person}.")


def _first_pair(frame: Frame, repeats: NDArray[np.bool_]) -> str:
    """Names the first of the `repeats`, in rows that are sorted, and the row before it."""
    second, names = int(repeats.argmax()), frame.series_at(0).index
    return f"as rows {names[second - 1]} and {names[second]} do"


def _own_entry(selection: Selection, name: Name) -> Entry:
    """The entry, without the codes for all columns that here number a person or a prompt."""
    entry, series = selection.entries[name], selection.frame.series(name)
    if not selection.codes or series.dtype.kind in "mM":
        return entry
    column = read_column(name, series)
    numbers: Sequence[Level] = [code for code in selection.codes if is_amid(code, column)]
    return replace(entry, missing_values=tuple(x for x in entry.missing_values if x not in numbers))


def _labels(series: "pd.Series[Any]", name: Name, entry: Entry) -> "pd.Series[Any]":
    """Each row's label, or None. Letter case counts, and every digit of a long number."""
    missing = read_column(name, times_as_labels(series)).without(entry.missing_values).missing
    codes, cells = pd.factorize(series)
    labels = np.array([*map(as_level, cells.tolist()), None], object)
    return pd.Series(labels[np.where(missing, -1, codes)], dtype=object)


def _numbered(parts: "list[pd.Series[Any]]") -> tuple[tuple[Level, ...], NDArray[np.float64]]:
    """The people's labels in order, and each row's place among them. `parts` are joined by "/"."""
    labels = parts[0]
    for part in parts[1:]:
        labels = (labels.map(str) + "/" + part.map(str)).where(labels.notna() & part.notna())
    codes, found = pd.factorize(labels)
    people = sorted(found.tolist(), key=lambda label: (isinstance(label, str), label))
    place = {label: number for number, label in enumerate(people)}
    return tuple(people), np.array([*map(place.get, found.tolist()), np.nan], np.float64)[codes]


def _in_days(name: Name, day: Moments, time: Moments) -> tuple[NDArray[np.float64], Moments]:
    """The number of each row's day, and its time with the date, if it lacks that."""
    dates = np.floor(time.values[~np.isnan(time.values)] / SECONDS_A_DAY)
    if time.are_dates and len(np.unique(dates)) == 1:
        # A time of day that was read as a timestamp gets some date, such as 1 January 1900.
        time = Moments(time.values % SECONDS_A_DAY, "time-of-day")
    if day.are_dates:
        number = np.floor(day.values / SECONDS_A_DAY)
        if time.scale == "time-of-day":
            time = Moments(number * SECONDS_A_DAY + time.values, "local")
        return number, time
    if day.scale != "number" or (day.values % 1 > 0).any():
        remedy = worded("If such a column says when each row was, name it in {time} alone.")
        raise Finding(
            name, "is given as the day, but holds neither dates nor whole numbers", remedy
        )
    return day.values, time
