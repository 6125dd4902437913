"""Columns that can be coded, but are probably not what they seem."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column
from bgms.data.findings import Finding, listing
from bgms.data.labels import as_level, loose_key

LONGEST_SCALE = 11
"""Whole numbers with more distinct values than this are taken to be continuous."""

_LEAST_GAP = 3
_RARE = 0.05
_MOST_CODES = 3

# 77, 88, 97, 98 and 99, their longer forms and their negatives; and -7, -8 and -9.
_CUSTOMARY_CODES = {-7, -8, -9} | {
    sign * int(digits)
    for width in range(2, 8)
    for digits in ("7" * width, "8" * width, *("9" * (width - 1) + last for last in "789"))
    for sign in (1, -1)
}
_NON_ANSWER = re.compile(
    r"refused?|missing|skipped|no (answer|response)|not (applicable|answered|asked)"
    r"|(i )?(don'?t|do not) know|(i )?prefer not to (say|answer)"
)
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[_ .])id)$|[a-z]I[dD]$")


def suspicion(column: Column) -> Finding | None:
    """Why the column should not be used as it stands, if there is a reason."""
    if column.labels is None:
        if _is_identifier(column):
            return Finding(
                column.name,
                "looks like an identifier or a row number",
                "Leave such a column out with columns=. If it is a measurement, say so with "
                'variable_type={NAME: "continuous"}.',
            )
        codes = column.levels_of(stray_codes(column))
    else:
        labels = column.levels_of(column.distinct)
        codes = tuple(label for label in labels if _NON_ANSWER.fullmatch(str(loose_key(label))))
    if not codes:
        return None
    others = column.without(codes)
    ends = others.levels_of(others.distinct[[0, -1]]) if len(others.distinct) else ()
    return Finding(
        column.name,
        f"has {listing(codes)} in {others.missing.sum() - column.missing.sum()} of "
        f"{len(column.values)} rows, apart from its scale of {' to '.join(map(repr, ends))}",
        "If such values stand for no answer, declare them with missing_values={NAME: [...]}, or "
        "with missing_values=[...] for all columns. If they are real, type the column with "
        'variable_type={NAME: "ordinal"} or "continuous".',
    )


def stray_codes(column: Column) -> NDArray[np.float64]:
    """The numbers that look like codes for no answer, such as 7 and 9 on a scale of 0 to 3."""
    stray = _beyond_a_scale(column) | _customary_and_remote(column.distinct)
    return column.distinct[stray]


def _beyond_a_scale(column: Column) -> NDArray[np.bool_]:
    """Marks rare whole numbers well beyond the ends of an otherwise unbroken short scale."""
    distinct, counts = column.tally
    none = np.zeros(len(distinct), dtype=np.bool_)
    if len(distinct) < 3 or distinct[-1] - distinct[0] < len(distinct) or not column.whole:
        return none
    run = np.cumsum(np.diff(distinct, prepend=distinct[0]) > 1)
    outside: NDArray[np.bool_] = run != np.bincount(run, weights=counts).argmax()
    scale, others, shares = distinct[~outside], distinct[outside], counts[outside] / counts.sum()
    remote = (others <= scale[0] - _LEAST_GAP) | (others >= scale[-1] + _LEAST_GAP)
    rare = shares.sum() < _RARE or (len(others) <= _MOST_CODES and (shares < _RARE).all())
    return outside if 2 <= len(scale) <= LONGEST_SCALE and remote.all() and rare else none


def _customary_and_remote(distinct: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Marks codes such as 999 that lie further from the other values than those spread."""
    customary = np.zeros(len(distinct), dtype=np.bool_)
    for end in (slice(_MOST_CODES), slice(-_MOST_CODES, None)):
        customary[end] = [value in _CUSTOMARY_CODES for value in distinct[end].tolist()]
    rest = distinct[~customary]
    if len(rest) < 2:
        return np.zeros_like(customary)
    spread = rest[-1] - rest[0]
    customary &= (distinct < rest[0] - spread) | (distinct > rest[-1] + spread)
    return customary


def _is_identifier(column: Column) -> bool:
    distinct, counts = column.tally
    if len(distinct) <= LONGEST_SCALE or not column.whole:
        return False
    if _IDENTIFIER_NAME.search(str(column.name)) or (np.diff(column.values) > 0).all():
        return True
    # n measurements among m possible values give at least n(n - 1) / 2m tied pairs on average. To
    # find none where 5.5 are due, as in 12 row numbers, has a chance of under 0.5%. A few ties are
    # allowed in long tables, where somebody has often been entered twice.
    n, m = counts.sum(), distinct[-1] - distinct[0] + 1
    ties = (counts * (counts - 1)).sum() / 2
    return bool(n * (n - 1) / (2 * m) >= 5.5 + 10 * ties)


def swallowed_answers(columns: Sequence[Column]) -> Iterator[Finding]:
    """Columns in which a missing-value code that is meant for others looks like a real answer.

    It may lie amid the column's values, as 7 does in hours of sleep. Or it may be the next step of
    this scale while it stands apart from another, as 7 is on seven points beside a scale of 0 to 3.
    """
    beyond = {
        column: {c: max(column.distinct[0] - c, c - column.distinct[-1]) for c in column.removed}
        for column in columns
        if column.labels is None
    }
    apart = {code for gaps in beyond.values() for code, gap in gaps.items() if gap >= _LEAST_GAP}
    for column, gaps in beyond.items():
        if lost := [code for code, gap in gaps.items() if gap < 0 or (gap <= 1 and code in apart)]:
            yield Finding(
                column.name,
                f"loses {listing(map(as_level, lost))} to missing_values=, although that looks "
                "like a real value there",
                "A list applies to every column. To declare codes for some columns only, give "
                "missing_values= a dict by name.",
            )
