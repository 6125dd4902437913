"""Dates and durations, which statistical packages store as counts of some unit."""

from typing import Any

import pandas as pd

SECOND, DAY = 1000, 86_400_000
"""Units, in milliseconds."""

_FIRST, _LAST = pd.Timestamp("0001-01-01").as_unit("ms"), pd.Timestamp("9999-12-31").as_unit("ms")


def as_times(counts: "pd.Series[Any]", unit: int, origin: str | None = None) -> "pd.Series[Any]":
    """Durations or, with an `origin`, dates. A date that no calendar has becomes missing."""
    milliseconds = counts.astype(float) * unit
    spans = milliseconds.where(milliseconds.abs() < 2**53).round().astype("timedelta64[ms]")
    if origin is None:
        return spans
    dates: pd.Series[Any] = spans + pd.Timestamp(origin).as_unit("ms")
    return dates.where(dates.between(_FIRST, _LAST))
