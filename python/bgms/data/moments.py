"""Reads a column that says when: numbers, dates, timestamps, times of day, or labels in order."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import Column, finite_numbers, text_cells
from bgms.data.findings import Finding, listing
from bgms.data.frames import Frame
from bgms.data.labels import loose_key
from bgms.data.mentions import worded
from bgms.data.variables import Entry, Name

SECONDS_A_DAY = 86_400

_TIME_OF_DAY = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?", re.IGNORECASE
)
_DURATION = re.compile(r"\d+ days?,? \d\d?:\d\d.*")
_YEAR_LAST = re.compile(r"^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d),?")
_ZONE = re.compile(
    r"(?<=:\d\d)([.,]\d+)?( ?[AaPp][Mm])? ?(Z|(?:UTC|GMT)?[+-]\d\d?:?(?:\d\d)?|[A-Z]{3,5})$"
)
_NO_OFFSET = re.compile(r"Z|UTC|GMT|(UTC|GMT)?[+-][0:]+")
_NUMBERED = re.compile(r"(\D*?)(\d+)(\D*)")
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)-(\d\d)")

_REWRITE = worded(
    "Write dates with the year first, as in 2024-03-05 14:30, or declare a cell that stands for "
    "no time with {its_missing_values}."
)
_ORDER = worded("List such labels from first to last with {its_levels}, or number them.")


@dataclass(frozen=True, eq=False)
class Moments:
    """When each row was, with NaN where that is missing.

    A "local" or "universal" `scale` has seconds since 1970, by the people's clock or by another.
    A "time-of-day" has seconds since midnight.
    """

    values: NDArray[np.float64]
    scale: Literal["number", "time-of-day", "local", "universal"] = "number"

    @property
    def are_dates(self) -> bool:
        return self.scale in ("local", "universal")

    def rows(self, chosen: NDArray[Any]) -> "Moments":
        return replace(self, values=self.values[chosen])


def read_moments(frame: Frame, name: Name, entry: Entry) -> Moments:
    """The times in a column, or a `Finding` that says why it has none."""
    series = frame.series(name)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind == "m":
        return _of_durations(series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    if series.dtype.kind == "M":
        return _of_timestamps(series)
    column = frame.column(name, entry)
    if entry.levels:
        positions, unknown = column.positions_in(entry.levels)
        if unknown:
            raise Finding(name, f"has {listing(unknown)}, which its levels do not list", _ORDER)
        return Moments(positions + 1)
    if column.temporal:
        return _of_written_times(column)
    if column.labels is None or 2 * text_cells(column).sum() < (~column.missing).sum():
        # Nanoseconds since 1970 have more digits than a float, and need none of the last.
        return _of_numbers(finite_numbers(column.as_numbers() or column).values)
    return _of_labels(column)


def _of_numbers(numbers: NDArray[np.float64]) -> Moments:
    """Numbers such as 20240305 are dates, and those such as 202403 months."""
    seen = numbers[~np.isnan(numbers)]
    if len(seen) and (seen == np.rint(seen)).all():
        if 1900_00_00 < seen.min() <= seen.max() < 2100_00_00:
            digits = pd.Series(numbers).astype("Int64").astype("string")
            dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
            if dates.count() == len(seen):
                return _of_timestamps(dates)
        if 1900_00 < seen.min() <= seen.max() < 2100_00 and np.isin(seen % 100, range(1, 13)).all():
            return Moments(12 * (numbers // 100) + numbers % 100)
    return Moments(numbers)


def _of_durations(seconds: NDArray[np.float64]) -> Moments:
    """Spreadsheets and SPSS keep a time of day as a duration."""
    return Moments(
        seconds, "universal" if (seconds > 1.25 * SECONDS_A_DAY).any() else "time-of-day"
    )


def _of_timestamps(stamps: "pd.Series[Any]") -> Moments:
    """A zone's own clock is kept, as prompts follow it through the change to summer time."""
    stamps = pd.Series(pd.DatetimeIndex(stamps))
    zone, on_the_wall = stamps.dt.tz, stamps.dt.tz_localize(None)
    is_local = zone is None or not _NO_OFFSET.fullmatch(str(zone).removeprefix("Etc/"))
    seconds = (on_the_wall - pd.Timestamp(0).as_unit("s")).dt.total_seconds()
    # Stata, Excel and pandas keep a time of day as a timestamp on the first day of their calendar.
    if seconds.max() < SECONDS_A_DAY and (seconds // SECONDS_A_DAY).nunique() == 1:
        return Moments(np.asarray(seconds % SECONDS_A_DAY, np.float64), "time-of-day")
    return Moments(np.asarray(seconds, np.float64), "local" if is_local else "universal")


def _of_written_times(column: Column) -> Moments:
    texts = pd.Series(list(map(str, column.used)), dtype=object)
    if all(clocks := [_TIME_OF_DAY.fullmatch(text) for text in texts]):
        seconds = [_seconds_since_midnight(*clock.groups()) for clock in clocks if clock]
        return _of_durations(column.recoded(seconds))
    if texts.str.fullmatch(_DURATION).any():
        spans = pd.to_timedelta(texts, errors="coerce").dt.total_seconds()
        return _of_durations(_checked(column, np.asarray(spans, np.float64)))
    zones = [zone[3] for text in texts if (zone := _ZONE.search(text))]
    stamps = _parsed(column, texts.str.replace(_ZONE, r"\1\2", regex=True))
    is_universal = bool(zones) and all(map(_NO_OFFSET.fullmatch, zones))
    moments = _of_timestamps(stamps)
    return Moments(_checked(column, moments.values), "universal" if is_universal else moments.scale)


def _seconds_since_midnight(hour: str, minute: str, second: str | None, half: str | None) -> float:
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    return 3600 * hours + 60 * int(minute) + float(second or 0)


def _parsed(column: Column, texts: "pd.Series[Any]") -> "pd.Series[Any]":
    """Timestamps. Whether the day or the month comes first is settled for the whole column."""

    def reading(day: int, month: int) -> "pd.Series[Any]":
        def year_first(date: re.Match[str]) -> str:
            year = int(date[4]) + (0 if len(date[4]) == 4 else 2000 if int(date[4]) < 70 else 1900)
            # pandas would take a month past 12 for the day.
            return f"{year}-{date[month]:0>2}-{date[day]:0>2}" if int(date[month]) <= 12 else "?"

        dates = texts.str.replace(_YEAR_LAST, year_first, regex=True)
        stamps = pd.to_datetime(dates, format="ISO8601", errors="coerce", utc=True)
        if stamps.isna().any():
            dates = dates.mask(dates.str.startswith("?") | dates.str.fullmatch(_TIME_OF_DAY))
            stamps = pd.to_datetime(dates, format="mixed", errors="coerce", utc=True)
        return stamps.dt.tz_localize(None)

    day_first = reading(day=1, month=3)
    if not (first := next(filter(None, map(_YEAR_LAST.match, texts)), None)) or first[2] == ".":
        return day_first
    readings = sorted((day_first, reading(day=3, month=1)), key=lambda x: -x.count())
    if readings[0].count() > readings[1].count() or readings[0].equals(readings[1]):
        return readings[0]
    # The first twelve days of one month, read the other way, are a day in each month of a year.
    if in_one_month := [x for x in readings if (x.max() - x.min()).days < 12]:
        return in_one_month[0]
    fault = f"has dates such as {first[0]!r}, in which the day or the month could come first"
    raise Finding(column.name, fault, _REWRITE)


def _checked(column: Column, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's time, from the `seconds` of each distinct text."""
    values = column.recoded(seconds.tolist())
    if (unread := np.isnan(values) & ~column.missing).any():
        raise Finding(column.name, f"has what is no time: {column.cells(unread)}", _REWRITE)
    return values


def _of_labels(column: Column) -> Moments:
    """Labels have an order if they differ only in a number, or their type or a file declares it."""
    texts = list(map(str, column.used))
    if all(months := list(map(_YEAR_AND_MONTH.fullmatch, texts))):
        return Moments(column.recoded([12 * int(x[1]) + int(x[2]) for x in months if x]))
    parts = [match for text in texts if (match := _NUMBERED.fullmatch(text))]
    wordings = {(loose_key(part[1]), loose_key(part[3])) for part in parts}
    numbers = [float(part[2]) for part in parts]
    is_numbered = len(wordings) == 1 and len(set(numbers)) == len(texts)
    if is_numbered and (numbers == sorted(numbers) or not column.ordered):
        return Moments(column.recoded(numbers))
    # Codes in the order of the alphabet were given by a program, which knew no better one.
    if column.ordered or (column.coded and texts != sorted(texts, key=str.casefold)):
        return Moments(column.values + 1)
    if 2 * sum(bool(re.match(r"\d+([-/.])\d+\1\d+", text)) for text in texts) > len(texts):
        return _of_written_times(column)
    fault = f"has {len(texts)} labels in no known order: {listing(column.used, most=7)}"
    raise Finding(column.name, fault, _ORDER)
