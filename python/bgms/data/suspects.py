"""Columns that can be coded, but are probably not what they seem."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bgms import _core
from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.findings import Finding, listing
from bgms.data.label_orders import carried_numbers
from bgms.data.labels import aliases, as_level, loose_key
from bgms.data.mentions import worded
from bgms.data.stray_codes import Scales, scales_of, skipped_pages, stray_codes
from bgms.data.ticks import SPLIT_TICKS, are_lists_of_ticks
from bgms.data.variables import Level
from bgms.data.wording import non_answers
from bgms.messages import Message

_WELL_APART = 3
# Rows to an identifier. Fewer may be people who were entered twice.
_REPEATING = 1.05
# Of a prorated score, only a few values are fractions.
_LEAST_TICKED = 0.1

_NO_ANSWER = worded(
    "If such values stand for no answer, declare them with {its_missing_values}, or with "
    "{shared_missing_values} for all columns. If they are real, type the column with "
    "{as_ordinal_or_continuous}."
)
_IDENTIFIER = worded(
    "Leave such a column out with {exclude}. If it is a measurement, say so with {as_continuous}."
)

IDENTIFIER_NAME = re.compile(r"(?i:(^|[_ .])id)$|[a-z]I[dD]$")
# What read_table, pandas, readr and polars call a column that has no heading.
_NO_NAME = re.compile(r"(unnamed:? [01](\.\d+)?|\.\.\.1|__index_level_0__)?", re.IGNORECASE)
_COUNTER_NAME = re.compile(
    r"X(\.\d)?|(?i:index|level_0|row ?(names?)?|no\.?|nr\.?"
    r"|(case|participant|person|record|respondent|subj(ect)?|row)"
    r"[_ .]?(n[or]\.?|num(ber)?|code|id)?)"
)


def find_suspects(questioned: Sequence[Column], table: Sequence[Column]) -> Iterator[Finding]:
    """Why some of the `questioned` columns of a table should not be used as they stand."""
    scales, unsuspected = scales_of(table), []
    for column in questioned:
        if finding := _suspicion(column, scales):
            yield finding
        else:
            unsuspected.append(column)
    for items, value, rows in skipped_pages(unsuspected):
        for item in items:
            fault = (
                f"has {as_level(value)} in the same {rows} rows as {len(items) - 1} other columns "
                "and hardly anywhere else, as if those rows had skipped the questions"
            )
            yield Finding(item.name, fault, _NO_ANSWER, {"missing_values": (as_level(value),)})


def false_ends(questioned: Sequence[Column], table: Sequence[Column]) -> list[Finding]:
    """The `questioned` items with an end category whose rows are not extreme on the other items.

    A questionnaire offers "don't know" with all of its items. So an end that many items have must
    be false in two of them, and if it is false in a third of them it is false in all.
    """
    items = [column for column in table if 2 < len(column.distinct) <= LONGEST_SCALE + 1]
    predictors = [*items, *(column for column in table if len(column.distinct) == 2)]
    found = _core.false_ends([item.sample.values for item in predictors]) if questioned else []
    ends = {(items[j], items[j].level_of(x)) for j, x in found if j < len(items)}
    uses = Counter(end for item in items for end in item.ends)
    votes, scales = Counter(end for _, end in ends), {(item.used, end) for item, end in ends}
    reason = ", but those rows are not at that end of the related columns"
    return [
        _no_answer(item, [end], reason)
        for item in questioned
        for end in item.ends
        if ((item, end) in ends and (uses[end] < 3 or votes[end] > 1))
        or (votes[end] >= max(2, uses[end] / 3) and (item.used, end) in scales)
    ]


def codes_of_siblings(
    questioned: Sequence[Column], found: Mapping[Column, Sequence[Level]]
) -> Iterator[Finding]:
    """The columns that end in a code which was `found` beside the same scale in two others."""
    keys = {column: set().union(*map(aliases, codes)) for column, codes in found.items()}
    votes = Counter((column.ends, key) for column in keys for key in keys[column])
    for column in questioned if votes else ():
        for end in (0, -1) if len(column.distinct) > 2 else ():
            rest = replace(column, values=np.delete(column.distinct, end))
            if any(votes[rest.ends, key] > 1 for key in aliases(column.ends[end])):
                yield _no_answer(
                    column, [column.ends[end]], ", as other columns on that scale have"
                )


def _suspicion(column: Column, scales: Scales) -> Finding | None:
    if column.labels is not None:
        labels = non_answers(column.labels, ordered=column.ordered)
        if numbers := carried_numbers(column):
            strays = column.values[np.isin(numbers.values, stray_codes(numbers))]
            labels += column.levels_of(np.unique(strays))
        labels = [label for label in column.used if label in labels] if labels else []
        return _no_answer(column, labels) if labels else None
    if is_identifier(column):
        if column.tally[1].mean() <= _REPEATING:
            return Finding(column.name, "looks like an identifier or a row number", _IDENTIFIER)
        remedy = worded("If those rows are from one person or unit, name the column in {cluster}. ")
        fault = "looks like an identifier that several rows share"
        return Finding(column.name, fault, Message(remedy, _IDENTIFIER), {"role": "cluster"})
    if _holds_ticks_as_decimals(column):
        return Finding(
            column.name,
            f"has the values {listing(column.used)}, like lists of ticks",
            worded("{} If they are numbers, say so with {as_continuous}.", SPLIT_TICKS),
        )
    codes = column.levels_of(stray_codes(column, scales))
    return _no_answer(column, codes) if codes else None


def _no_answer(column: Column, codes: Sequence[Level], reason: str = "") -> Finding:
    others = column.without(codes)
    scale = " to ".join(map(repr, dict.fromkeys(others.ends))) or "nothing else"
    rows = others.missing.sum() - column.missing.sum()
    fault = f"has {listing(codes)} in {rows} of {len(column.values)} rows, beside {scale}"
    return Finding(column.name, fault + reason, _NO_ANSWER, {"missing_values": tuple(codes)})


def is_identifier(column: Column) -> bool:
    distinct, counts = column.tally
    name = str(column.name)
    if column.labels or not column.whole or len(distinct) <= 2:
        return False
    if _NO_NAME.fullmatch(name) and (len(distinct) > LONGEST_SCALE or counts.max() == 1):
        return True
    if len(distinct) <= LONGEST_SCALE:
        return False
    if IDENTIFIER_NAME.search(name) or (_COUNTER_NAME.fullmatch(name) and counts.max() == 1):
        return True
    if (np.diff(column.values) > 0).all():
        return True
    # n measurements among m possible values give at least n(n - 1) / 2m tied pairs on average. To
    # find none where 5.5 are due, as in 12 row numbers, has a chance of under 0.5%. A few ties are
    # allowed in long tables, where somebody has often been entered twice.
    # The numbers of a panel's people each recur a few times, but far more evenly than by chance.
    n, m = counts.sum(), distinct[-1] - distinct[0] + 1
    ties, due = (counts * (counts - 1)).sum() / 2, n * (n - 1) / (2 * m)
    is_panel = len(distinct) >= 100 and counts.mean() <= 5 and due - ties > 5 * np.sqrt(due)
    return bool(due >= 5.5 + 10 * ties or is_panel)


def _holds_ticks_as_decimals(column: Column) -> bool:
    """A spreadsheet turns the ticks "1,3" into 1.3."""
    values, counts = column.tally
    lists = counts[values != np.rint(values)]
    if not 3 <= len(lists) <= 100 or len(values) > len(column.values) / 3 or values[0] < 1:
        return False
    if lists.sum() < _LEAST_TICKED * counts.sum():
        return False
    return are_lists_of_ticks([f"{value:.15g}" for value in values], ".", len(column.values))


def swallowed_answers(columns: Sequence[Column], codes: Sequence[Level]) -> Iterator[Finding]:
    """Columns in which one of the `codes`, which are given for all, looks like a real answer.

    It may lie amid the column's values, as 7 does in hours of sleep. Or it may be the next step of
    this scale while it stands apart from another, as 7 is on seven points beside a scale of 0 to 3.
    """
    keys = set(map(loose_key, codes))
    # How far each code lies beyond the values that are left. Amid them, that is negative.
    beyond = {
        column: {
            code: max(column.distinct[0] - code, code - column.distinct[-1])
            for code in column.removed
            if code in keys
        }
        for column in columns
        if column.labels is None
    }
    apart = {code for gaps in beyond.values() for code, gap in gaps.items() if gap >= _WELL_APART}
    for column, gaps in beyond.items():
        if lost := [code for code, gap in gaps.items() if gap < 0 or (gap <= 1 and code in apart)]:
            yield Finding(
                column.name,
                worded(
                    "loses {} to {missing_values}, although that looks like a real value there",
                    listing(map(as_level, lost)),
                ),
                worded(
                    "A list applies to every column. To declare codes for some columns only, give "
                    "{missing_values} a dict by name."
                ),
            )
