"""Any table or array, as named pandas series."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from numbers import Integral
from os import PathLike
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import Column, plainest, read_column, times_as_labels
from bgms.data.declared import Declared, declarations
from bgms.data.findings import Finding, listing
from bgms.data.labels import BLANK, has_long_numbers, loose_key
from bgms.data.mentions import worded
from bgms.data.variables import Entry, Level, Name
from bgms.errors import DataError
from bgms.messages import Option

_MOST_UNKNOWN = 7


@dataclass(frozen=True)
class Frame:
    """A user's table, whose columns are converted only when they are asked for."""

    names: list[Name]
    rows: int
    series_at: Callable[[int], "pd.Series[Any]"]
    unnamed: bool = False
    declared: Mapping[Name, Declared] = field(default_factory=dict)

    @cached_property
    def positions(self) -> dict[Name, int]:
        """The place of each name that only one column has."""
        counts = Counter(map(str, self.names))
        return {name: j for j, name in enumerate(self.names) if counts[str(name)] == 1}

    @cached_property
    def weights(self) -> list[Name]:
        """The column that the file declares as its weight, if it is still there."""
        return [x for x, about in self.declared.items() if about.is_weight and x in self.positions]

    def series(self, name: Name) -> "pd.Series[Any]":
        """The one column of that name."""
        if name not in self.positions:
            raise Finding(name, "appears more than once", "Give each column a different name.")
        return self.series_at(self.positions[name])

    def take(self, rows: NDArray[np.intp]) -> "Frame":
        """These rows in this order. They keep their names."""
        return replace(self, rows=len(rows), series_at=lambda j: self.series_at(j).iloc[rows])

    def with_columns(self, added: Mapping[Name, "pd.Series[Any]"]) -> "Frame":
        """The table with more columns at its end."""
        count, more = len(self.names), list(added.values())
        return replace(
            self,
            names=[*self.names, *added],
            series_at=lambda j: self.series_at(j) if j < count else more[j - count],
        )

    def entry(self, name: Name) -> Entry:
        """What the file says of a column."""
        declared = self.declared.get(name, Declared())
        return Entry(question=declared.question, scale=declared.heading)

    def with_labels(self, name: Name, codes: Collection[Level]) -> tuple[Level, ...]:
        """Codes of a column, and the labels that the file shows in their place."""
        pairs = self.declared.get(name, Declared()).value_labels
        keys = set(map(loose_key, codes)) - {loose_key(label) for _, label in pairs}
        return (*codes, *(label for code, label in pairs if loose_key(code) in keys))

    def column(self, name: Name, entry: Entry, series: "pd.Series[Any] | None" = None) -> Column:
        """The cells of a column, or of a `series` by that name, less the entry's missing values."""
        levels = (BLANK,) if entry.type == "checkbox" else entry.levels
        column = read_column(name, self.series(name) if series is None else series, levels)
        if column.labels and self.declared.get(name, Declared()).value_labels:
            column = replace(column, coded=True)
        return plainest(column.without(entry.missing_values))

    def other_columns(self, taken: Collection[Name]) -> Iterator[Column]:
        """The columns that are not `taken`, if they hold numbers or labels that repeat."""
        for name in (name for name in self.names if name not in taken):
            # Nobody asked for this column, so what is wrong with it is no reason to stop.
            with suppress(Finding, TypeError):
                series = self.series(name)
                # Reading labels costs time for each distinct one, and free text has many.
                if series.dtype.kind in "biuf" or 2 * series.nunique() <= len(series):
                    yield self.column(name, Entry(), times_as_labels(series))

    def by_row(self, values: Any, option: Option) -> tuple[Name | None, "pd.Series[Any]"]:
        """The column that `values` are, if they are one, and those values, one for each row."""
        series = as_series(values)
        if len(series) != self.rows:
            fault = f"has {len(series)} values, but the data have {self.rows} rows"
            raise DataError(worded("{} {}.", option, fault))
        rows = self.series_at(0).index if self.names else series.index
        has_names = isinstance(values, pd.Series) and rows.nlevels == series.index.nlevels
        if has_names and not rows.equals(series.index) and rows.isin(series.index).all():
            raise DataError(
                worded(
                    "{} has the row names of the data in another order. Put it in their order, or "
                    "pass its .to_numpy() to match the rows by position.",
                    option,
                )
            )
        name = getattr(values, "name", None)
        if name in self.positions and self.series(name).set_axis(series.index).equals(series):
            return name, series
        return None, series.set_axis(rows)

    def expand(self, wanted: Iterable[Name], asked_by: str | Option) -> list[Name]:
        """The columns that some names, ranges such as "a:c" and patterns such as "a*" stand for."""
        names = [name for text in wanted for name in self._matches(text) or [text]]
        self.require(names, asked_by)
        return list(dict.fromkeys(names))

    def _matches(self, text: Name) -> list[Name]:
        if text in self.positions or text in self.names or not isinstance(text, str):
            return []
        places = {str(name): j for j, name in enumerate(self.names)}
        for cut in (cut for cut, letter in enumerate(text) if letter == ":"):
            ends = [places.get(end.strip()) for end in (text[:cut], text[cut + 1 :])]
            if (first := ends[0]) is not None and (last := ends[1]) is not None:
                return self.names[first : last + 1] or self.names[last : first + 1][::-1]
        # Brackets are first taken as they are written, as in LimeSurvey's "mood[SQ001]".
        literal = [name for name in self.names if fnmatchcase(str(name), text.replace("[", "[[]"))]
        return literal or [name for name in self.names if fnmatchcase(str(name), text)]

    def require(self, names: Iterable[Name], asked_by: str | Option) -> None:
        """Refuse the names that are no column's."""
        known = set(self.names)
        unknown = [name for name in names if name not in known][:_MOST_UNKNOWN]
        faults = [
            f"names {name!r}, which is not in the data. {self.hint(name)}" for name in unknown
        ]
        if faults:
            raise DataError(*(worded("{} {}", asked_by, fault) for fault in faults))

    def hint(self, name: Name) -> str:
        """A sentence with the column whose name is nearest, or else with the first columns."""
        spellings = {str(known).casefold(): known for known in self.names}
        if near := get_close_matches(str(name).casefold(), spellings, n=1):
            return f"Did you mean {spellings[near[0]]!r}?"
        return f"The columns are {listing(self.names)}."


def as_name(label: object) -> Name:
    """A column label as a plain integer or as text."""
    return int(label) if isinstance(label, Integral) else str(label)


def as_frame(data: object) -> Frame:
    """Wrap a pandas frame, any frame that narwhals knows, or a two-dimensional array."""
    if isinstance(data, pd.DataFrame):
        labels, declared = list(map(as_name, data)), declarations(data)
        return Frame(labels, len(data), lambda j: as_series(data.iloc[:, j]), declared=declared)
    if isinstance(data, str | PathLike):
        raise TypeError(f"data must be a table, not a path: use bgms.read_table({str(data)!r}).")
    frame: Any = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        return Frame(list(map(as_name, names)), len(frame), lambda j: _to_pandas(frame[names[j]]))
    if isinstance(data, list | tuple) or hasattr(data, "__array__"):
        return _from_array(data)
    raise TypeError(f"data must be a data frame or a 2-D array, not {type(data).__name__}.")


def as_series(values: Any) -> "pd.Series[Any]":
    """One column from any library, with its missing values and its declared order."""
    if isinstance(values, pd.Series):
        if not isinstance(values.dtype, pd.ArrowDtype) or values.dtype.kind != "O":
            return values
        import pyarrow

        return as_series(pyarrow.array(values)).set_axis(values.index)
    if isinstance(values, pd.Categorical):
        return pd.Series(values)
    if isinstance(values, np.ma.MaskedArray):
        cells = values.data.astype(object) if values.dtype.kind == "S" else values.data
        is_long = cells.dtype.kind in "iu" and has_long_numbers(values.compressed())
        return pd.Series(cells, dtype=object if is_long else None).mask(np.ma.getmaskarray(values))
    if hasattr(values, "to_pylist"):
        return _from_arrow(values)
    series = nw.from_native(values, pass_through=True, allow_series=True)
    return _to_pandas(series) if isinstance(series, nw.Series) else from_cells(list(values))


def from_cells(cells: list[Any]) -> "pd.Series[Any]":
    """The cells in the type that pandas infers, unless that would round long integers to floats."""
    series = pd.Series(cells)
    if series.dtype.kind != "f" or not has_long_numbers(series):
        return series
    is_whole = all(pd.isna(cell) or float(cell).is_integer() for cell in cells)
    if is_whole and any(isinstance(cell, Integral) for cell in cells):
        return pd.Series([np.nan if pd.isna(cell) else int(cell) for cell in cells], dtype=object)
    return series


def _from_array(data: object) -> Frame:
    array = np.asanyarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if not isinstance(array, np.ma.MaskedArray):
        array = np.asarray(array)
    wrap = as_series if isinstance(array, np.ma.MaskedArray) else pd.Series
    if (fields := array.dtype.names) and array.ndim == 1:
        return Frame(list(map(as_name, fields)), len(array), lambda j: wrap(array[fields[j]]))
    if array.ndim != 2:
        raise DataError(
            "The data must have a row for each observation and a column for each variable, "
            f"but their shape is {array.shape}."
        )
    rows, width = array.shape
    names: list[Name] = [f"V{j + 1}" for j in range(width)]
    return Frame(names, rows, lambda j: wrap(array[:, j]), unnamed=True)


def _to_pandas(series: "nw.Series[Any]") -> "pd.Series[Any]":
    """Convert without pyarrow, and keep a declared order of categories."""
    dtype = series.dtype
    if dtype.is_numeric():
        numbers = series.cast(nw.Float64).to_numpy()
        if not dtype.is_float() and has_long_numbers(numbers):
            return pd.Series(series.to_list(), dtype=object)
        return pd.Series(numbers, copy=False)
    if series.implementation.is_pyarrow():
        return _from_arrow(series.to_native())
    # A polars Categorical may call itself ordered when it only lists labels as they first appear.
    if isinstance(dtype, nw.Enum):
        order = pd.CategoricalDtype(list(dtype.categories), ordered=True)
        return pd.Series(series.to_list(), dtype=order)
    return pd.Series(series.to_list())


def _from_arrow(array: Any) -> "pd.Series[Any]":
    """Chunks may differ in their dictionaries. One that covers all the others gives the order."""
    cells = array.to_pylist()
    if getattr(array.type, "ordered", False):
        chunks = getattr(array, "chunks", [array])
        orders = [chunk.dictionary.drop_null().to_pylist() for chunk in chunks]
        longest: list[Any] = max(orders, key=len, default=[])
        if all([label for label in longest if label in order] == order for order in orders):
            return pd.Series(cells, dtype=pd.CategoricalDtype(longest, ordered=True))
    return from_cells(cells)
