"""One column with its storage type forgotten: numbers, or positions in a list of labels."""

import datetime
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.findings import Finding, listing
from bgms.data.labels import (
    BLANK,
    MISSING_MARKS,
    Key,
    aliases,
    as_level,
    has_long_numbers,
    key_for,
    loose_key,
)
from bgms.data.mentions import worded
from bgms.data.ticks import advice_on_ticks
from bgms.data.variables import Level, Name
from bgms.messages import Option

LONGEST_SCALE = 11
"""Whole numbers with more distinct values than this are taken to be continuous."""

_SAMPLED_ROWS = 4000

NO_NUMBERS = worded("Convert such a column to numbers, or leave it out with {exclude}.")

_INFINITIES = Option(
    "missing_values", [np.inf, -np.inf], python="missing_values=[float('inf'), float('-inf')]"
)
_TIMES = (
    datetime.date,
    datetime.time,
    datetime.timedelta,
    np.datetime64,
    np.timedelta64,
    pd.Period,
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WRITTEN_TIME = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?)([ T].*)?"
    rf"|(\d\d?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )\d\d(\d\d)?([ :].*)?"
    r"|(\d+ days?,? )?\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column.

    Attributes
    ----------
    values
        Numbers or, if there are `labels`, positions among them. NaN is missing.
    index
        The user's names for the rows.
    ordered
        Whether the user declared the order, in the column's type or with ``levels=``.
    coded
        Whether the labels are in the order of their codes, which need not be a scale.
    boolean
        Whether the numbers stand for False and True.
    temporal
        Whether the labels are dates, times or durations.
    nominal
        Whether it is typed as unordered, so that its values only name its categories.
    removed
        The numbers that occurred, but were declared missing.
    """

    name: Name
    values: NDArray[np.float64]
    index: "pd.Index[Any]"
    labels: tuple[Level, ...] | None = None
    ordered: bool = False
    coded: bool = False
    boolean: bool = False
    temporal: bool = False
    nominal: bool = False
    removed: tuple[float, ...] = ()

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    @cached_property
    def tally(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The distinct observed values in ascending order, and how often each occurs."""
        return np.unique(self.values[~self.missing], return_counts=True)

    @property
    def distinct(self) -> NDArray[np.float64]:
        return self.tally[0]

    @cached_property
    def used(self) -> tuple[Level, ...]:
        """What the user calls the distinct values."""
        return self.levels_of(self.distinct)

    @property
    def ends(self) -> tuple[Level, ...]:
        """What the user calls the lowest and the highest value, if there are any values."""
        return self.levels_of(self.distinct[[0, -1]]) if len(self.distinct) else ()

    @property
    def codes(self) -> NDArray[np.float64]:
        """Each cell's place among the distinct values."""
        return self.recoded(range(len(self.distinct)))

    @cached_property
    def sample(self) -> "Column":
        return self.rows(sampled(len(self.values)))

    @property
    def has_many_labels(self) -> bool:
        return self.labels is not None and len(self.distinct) > LONGEST_SCALE

    @cached_property
    def whole(self) -> bool:
        return bool((self.distinct == np.rint(self.distinct)).all())

    @property
    def is_scale(self) -> bool:
        """Whether it holds few enough whole numbers to be ordinal."""
        return self.labels is None and is_short_scale(self.distinct)

    @property
    def declared(self) -> tuple[Level, ...]:
        """The labels, used or not, if their order was declared."""
        return self.labels if self.labels and self.ordered else ()

    @property
    def counting(self) -> str:
        """What a message adds to the name of a row, if that name is only its position."""
        return " (counting from 0)" if self.index.equals(pd.RangeIndex(len(self.index))) else ""

    def levels_of(self, values: NDArray[np.float64]) -> tuple[Level, ...]:
        """What the user calls these values."""
        if self.labels is not None:
            return tuple(self.labels[int(position)] for position in values)
        return tuple(map(bool if self.boolean else as_level, values.tolist()))

    def level_of(self, value: float) -> Level:
        return self.levels_of(np.array([value]))[0]

    def lacks(self, what: str, rows: NDArray[np.bool_]) -> str:
        """The fault that the marked rows have no weight, group or the like."""
        return f"has no {what} in {rows.sum()} of the rows, first in row {self.index[rows][0]}"

    def rows(self, kept: NDArray[Any] | slice) -> "Column":
        """These rows only. They lose their names, which costs time to carry along."""
        if len(values := np.ascontiguousarray(self.values[kept])) == len(self.values):
            return self
        return replace(self, values=values, index=pd.RangeIndex(len(values)))

    def cells(self, where: NDArray[np.bool_], most: int = 3) -> str:
        """Quotes the first few marked cells, each with its row."""
        rows = np.flatnonzero(where)
        shown = zip(self.levels_of(self.values[rows[:most]]), self.index[rows[:most]], strict=True)
        text = ", ".join(f"{listing([cell])} in row {row}" for cell, row in shown)
        text += self.counting
        return text if len(rows) <= most else f"{text} and {len(rows) - most} more such cells"

    def positions_in(self, levels: Sequence[Level]) -> tuple[NDArray[np.float64], list[Level]]:
        """Each cell's position in `levels`, and the values that have none and so give NaN."""
        key = key_for(levels)
        position = {key(level): code for code, level in enumerate(levels)}
        unknown = [level for level in self.used if key(level) not in position]
        return self.recoded([position.get(key(level), np.nan) for level in self.used]), unknown

    def recoded(self, targets: Sequence[float]) -> NDArray[np.float64]:
        """The cells, with each of the distinct values replaced by its target."""
        # NaN sorts last, so that it finds the extra entry.
        return np.array([*targets, np.nan])[np.searchsorted(self.distinct, self.values)]

    def relabelled(self, labels: Sequence[Level]) -> "Column":
        """The column with these labels in this order. Any other value becomes missing."""
        return replace(self, values=self.positions_in(labels)[0], labels=tuple(labels))

    def as_numbers(self) -> "Column | None":
        """The column as numbers, if every label that occurs is one."""
        if self.labels is None:
            return self
        keys: list[Any] = list(map(loose_key, takewhile(_is_number, self.used)))
        if len(keys) < len(self.used):
            return None
        return replace(
            self,
            values=self.recoded(list(map(float, keys))),
            labels=None,
            boolean=all(isinstance(label, bool) for label in self.labels),
        )

    def without(self, missing_values: Collection[Level]) -> "Column":
        """The column with these values missing."""
        if not missing_values:
            return self
        keys = set(map(loose_key, missing_values))
        named: dict[float, Key] = (
            {key: key for key in keys if not isinstance(key, str)}
            if self.labels is None
            else {j: loose_key(x) for j, x in enumerate(self.labels) if aliases(x) & keys}
        )
        gone = {at: key for at, key in named.items() if at in self.values}
        return replace(
            self,
            values=np.where(np.isin(self.values, list(gone)), np.nan, self.values),
            removed=tuple(sorted(key for key in gone.values() if not isinstance(key, str))),
        )


def _is_number(label: Level) -> bool:
    return not isinstance(loose_key(label), str)


def sampled(rows: int) -> slice:
    """A few thousand of the rows, spread over the table: enough for correlations."""
    return slice(None, None, 1 + rows // _SAMPLED_ROWS)


def complete_rows(columns: Sequence[Column]) -> NDArray[np.bool_]:
    return ~np.asarray(np.any([column.missing for column in columns], axis=0))


def is_short_scale(distinct: NDArray[np.float64]) -> bool:
    return len(distinct) <= LONGEST_SCALE and bool((distinct == np.rint(distinct)).all())


def read_column(name: Name, series: "pd.Series[Any]", declared: Sequence[Level] = ()) -> Column:
    """Read a series. Spellings of one label merge; marks such as "NA" are missing if undeclared."""
    if BLANK in declared:
        blank = series.isna() | (series.astype(str).str.strip() == "")
        series = series.astype(object).mask(blank, BLANK)
    dtype = series.dtype
    values = series.to_numpy(np.float64, na_value=np.nan) if dtype.kind in "biuf" else None
    if values is not None and (dtype.kind in "bf" or not has_long_numbers(values)):
        values = np.ascontiguousarray(values)
        # pandas reads the zeros of a SAS transport file as 16⁻⁶⁵, and writes that on to text.
        if (zeros := (values > 5.39e-79) & (values < 5.41e-79)).any():
            values = np.where(zeros, 0.0, values)
        return Column(name, values, series.index, boolean=dtype.kind == "b")
    if dtype.kind in "mMc":
        raise Finding(name, f"holds values of type {dtype}", NO_NUMBERS)
    ordered = coded = False
    if isinstance(dtype, pd.CategoricalDtype):
        positions, cells = series.cat.codes.to_numpy(), dtype.categories
        ordered = bool(dtype.ordered)
        # pandas sorts categories by itself, and Arrow lists them as they first appear.
        appearance = pd.Index(pd.unique(positions[positions >= 0]))
        coded = not (
            cells.astype(str).is_monotonic_increasing or appearance.is_monotonic_increasing
        )
    else:
        try:
            positions, cells = pd.factorize(series)
        except TypeError:
            raise Finding(name, "holds lists or other collections", NO_NUMBERS) from None
    spellings = [str(x) if isinstance(x, _TIMES) else as_level(x) for x in cells.tolist()]
    counts = np.bincount(positions + 1, minlength=len(spellings) + 1)[1:]
    labels, targets = _merge_spellings(spellings, counts, declared, ordered)
    temporal = any(isinstance(cell, _TIMES) for cell in cells) or (
        bool(labels) and all(_WRITTEN_TIME.fullmatch(str(label)) for label in labels[:1000])
    )
    values = np.array([*targets, np.nan])[positions]
    return Column(name, values, series.index, labels, ordered, coded, temporal=temporal)


def times_as_labels(series: "pd.Series[Any]") -> "pd.Series[Any]":
    """Dates and durations in a type that `read_column` takes, for where they only name rows."""
    return series.astype(object) if series.dtype.kind in "mM" else series


def _merge_spellings(
    spellings: list[Level], counts: NDArray[np.intp], declared: Sequence[Level], ordered: bool
) -> tuple[tuple[Level, ...], list[float]]:
    """The labels, each in its commonest spelling, and every spelling's position among them."""
    key = key_for(declared or (spellings if ordered else ()))
    marks = MISSING_MARKS.difference(map(loose_key, declared))
    groups: dict[Key, list[int]] = {}
    for j, spelling in enumerate(spellings):
        if (meaning := loose_key(spelling)) not in marks:
            groups.setdefault(meaning if key is loose_key else key(spelling), []).append(j)
    targets = [np.nan] * len(spellings)
    for position, group in enumerate(groups.values()):
        for j in group:
            targets[j] = position
    labels = tuple(spellings[max(group, key=counts.__getitem__)] for group in groups.values())
    return labels, targets


def plainest(column: Column) -> Column:
    """Labels that are all numbers as those numbers, unless they are declared in another order.

    Long whole numbers stay labels too, as they may differ in digits that a float lacks.
    """
    if column.labels is None or (numbers := column.as_numbers()) is None:
        return column
    if has_long_numbers(numbers.distinct):
        return column
    is_ascending = (np.diff([float(loose_key(level)) for level in column.used]) > 0).all()
    return numbers if is_ascending or not column.ordered else column


def finite_numbers(column: Column) -> Column:
    """The column as finite numbers, or a finding that names the cells that are something else."""
    numbers = column.as_numbers()
    if numbers is None:
        text = text_cells(column)
        strays = [label for label in column.used if not _is_number(label)]
        # One word amid numbers means no answer. Several are typing errors only if they are rare.
        is_word = len(strays) == 1 and not re.search(r"\d", str(strays[0]))
        is_rare = len(strays) <= LONGEST_SCALE and text.sum() < 0.02 * len(text)
        raise Finding(
            column.name,
            f"should hold numbers, but has {column.cells(text)}",
            worded(
                "Correct such a cell, or declare its text with {its_missing_values}. If the text "
                "is a category, give the order of all categories with {its_levels}. If the whole "
                "row holds units, questions or totals, delete the row.{}",
                advice_on_ticks(strays[:100]),
            ),
            {"missing_values": tuple(strays)} if is_word or is_rare else {"role": "unused"},
        )
    if len(numbers.distinct) < len(column.distinct) and has_long_numbers(numbers.distinct):
        raise Finding(
            column.name,
            "looks like an identifier: its numbers differ only beyond their 15th digit",
            worded(
                "Leave such a column out with {exclude}, or name it in {cluster} if rows share it."
            ),
        )
    if (infinite := np.isinf(numbers.values)).any():
        raise Finding(
            column.name,
            f"has {numbers.cells(infinite)}",
            worded(
                "Values must be finite. Correct such a cell, or declare it with {}.", _INFINITIES
            ),
        )
    return numbers


def text_cells(column: Column) -> NDArray[np.bool_]:
    """Marks the cells that are neither numbers nor missing."""
    labels = enumerate(column.labels or ())
    return np.isin(column.values, [j for j, label in labels if not _is_number(label)])
