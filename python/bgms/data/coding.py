"""Codes one column, on the rows that are kept."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.findings import Finding, Findings, listing
from bgms.data.labels import key_for, loose_key
from bgms.data.mentions import worded
from bgms.data.variables import Entry, Kind, Level, Variable
from bgms.data.wording import non_answers

MOST_CATEGORIES = 64
_MOST_UNDECLARED_CATEGORIES = 25
_FEW = 2

_FEWER_CATEGORIES = worded(
    "Type such a column with {as_continuous}, group its values into fewer categories, or leave it "
    "out with {exclude}."
)


def code_column(
    given: Column, kept: NDArray[np.bool_], kind: Kind, entry: Entry, findings: Findings
) -> tuple[Variable, NDArray[np.float64]]:
    """The variable, and its codes or numbers in the kept rows."""
    require_variation(given, kept)
    column = given.rows(kept)
    if kind == "continuous":
        return Variable(column.name, kind), column.values
    if kind == "blume-capel":
        variable, codes = _blume_capel(column, entry.baseline, findings)
    elif kind == "unordered":
        return _unordered(column), column.codes
    else:
        variable, codes = _ordinal(column)
    findings.notes += _thin_categories(column, variable, entry)
    return variable, codes


def require_variation(column: Column, kept: NDArray[np.bool_]) -> None:
    values = column.values[kept & ~column.missing]
    if len(values) and values.min() == values.max():
        raise Finding(
            column.name,
            f"is constant: it is always {listing(column.levels_of(values[:1]))} in the "
            f"{kept.sum()} complete rows",
            worded("Keep incomplete rows with {impute}, or leave the column out with {exclude}."),
        )


def _thin_categories(column: Column, variable: Variable, entry: Entry) -> Iterator[Finding]:
    """The declared levels that are no category of the variable, and its rarest categories."""
    unused = [
        level
        for level in column.declared
        if level not in variable.levels
        and level not in non_answers(column.declared, ordered=True)
        and loose_key(level) not in map(loose_key, entry.missing_values)
    ]
    if unused:
        yield Finding(
            column.name,
            f"is never {listing(unused)} in the rows that are used",
            "A level that nobody chose is no category of the fit, so the levels on either side of "
            "it count as one step apart. If it should occur, check its spelling.",
        )
    rare = column.levels_of(column.distinct[column.tally[1] <= _FEW])
    if variable.kind == "ordinal" and rare:
        yield Finding(
            column.name,
            f"has {listing(rare)} only once or twice{' each' * (len(rare) > 1)}",
            "The prior largely decides the threshold of so rare a category. Check that it is no "
            "typing error, and consider merging it with its neighbour.",
        )


def _ordinal(column: Column) -> tuple[Variable, NDArray[np.float64]]:
    distinct, counts = column.tally
    if counts.max() == 1:
        raise Finding(column.name, "cannot be ordinal, as no value repeats", _FEWER_CATEGORIES)
    _refuse_past_limit(column, len(distinct))
    if len(distinct) > _MOST_UNDECLARED_CATEGORIES and not column.ordered:
        raise Finding(
            column.name,
            f"has {len(distinct)} distinct values, and as an ordinal variable would need "
            f"{len(distinct) - 1} thresholds",
            worded("{} To keep every category, list them with {its_levels}.", _FEWER_CATEGORIES),
        )
    return Variable(column.name, "ordinal", column.used), column.codes


def _unordered(column: Column) -> Variable:
    count = len(column.distinct)
    if count > MOST_CATEGORIES or 2 * count > column.tally[1].sum():
        raise Finding(
            column.name,
            f"has {count} labels in {column.tally[1].sum()} rows",
            worded(
                "An unordered variable can have at most {} labels, and needs two rows for each on "
                "average. Merge the rarer ones, or leave the column out with {exclude}. Rows that "
                "share an identifier belong in {cluster}.",
                MOST_CATEGORIES,
            ),
        )
    return Variable(column.name, "unordered" if count > 2 else "ordinal", column.used)


def _blume_capel(
    column: Column, baseline: Level | None, findings: Findings
) -> tuple[Variable, NDArray[np.float64]]:
    name, distinct = column.name, column.distinct
    if not column.whole or len(distinct) < 3:
        raise Finding(
            name,
            f"has the values {listing(column.used, most=5)}",
            worded(
                "A Blume-Capel variable needs whole numbers or ordered labels, at least three "
                "distinct ones. Type the column with {as_ordinal_or_continuous}."
            ),
        )
    _refuse_past_limit(column, distinct[-1] - distinct[0] + 1)
    levels = column.levels_of(np.arange(distinct[0], distinct[-1] + 1))
    key = key_for(levels)
    keys = [key(level) for level in levels]
    span = f"runs from {levels[0]!r} to {levels[-1]!r}"
    if baseline is None or key(baseline) not in keys:
        lack = "has no baseline" if baseline is None else f"has no category {baseline!r}"
        raise Finding(
            name,
            f"{span} and {lack}",
            worded(
                "A Blume-Capel variable needs a baseline within its observed range, such as the "
                "neutral answer. Give it in the column's values with {baseline_category}."
            ),
        )
    if len(levels) > LONGEST_SCALE:
        remedy = worded(
            "A Blume-Capel variable scores every step of its range, used or not. Check for codes "
            "that belong in {missing_values}, or consider {as_continuous}."
        )
        findings.doubts.append(Finding(name, f"{span}, in {len(levels)} categories", remedy))
    variable = Variable(name, "blume-capel", levels, keys.index(key(baseline)))
    return variable, column.values - distinct[0]


def _refuse_past_limit(column: Column, categories: float) -> None:
    if categories > MOST_CATEGORIES:
        fault = f"would have {categories:.0f} categories, and the limit is {MOST_CATEGORIES}"
        raise Finding(column.name, fault, _FEWER_CATEGORIES)
