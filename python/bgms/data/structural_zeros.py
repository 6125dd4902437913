"""Finds combinations of answers that the questionnaire itself rules out.

A model takes such a structural zero for a very strong edge. Every column here has only the rows
that are used. A set of rows is held as the bits of an integer, so that many pairs cost little.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import lgamma, log

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.findings import Finding, listing
from bgms.data.mentions import worded
from bgms.messages import Option

# The least `_surprise` of a pattern, beyond what a search among all columns finds by chance.
_BEYOND_CHANCE = 20
# A rare symptom can miss some rows by chance, and is not named with the amounts.
_LEAST_FOR_AN_AMOUNT = 3
# The share of people who may have answered against the rules of the questionnaire.
_MOST_STRAYS = 0.02

_AS_BINARY = Option("variable_type", "binary", "NAME")
_DUMMIES = worded(
    "Answers to one question exclude each other, which would show as strong false edges. Adjust "
    "for them with {covariates}, or leave all but one out with {exclude}. If they are separate "
    "questions, say so with {}.",
    _AS_BINARY,
)
_AMOUNTS = worded(
    "Its edges with them would only be arithmetic. Leave either it or them out with {exclude}. To "
    "study the amounts, keep only the rows that have some. If the amounts were measured whatever "
    "its value, say so with {}.",
    _AS_BINARY,
)
_FOLLOW_UP = worded(
    "Imputation would invent answers for people who were never asked, and edges with them. Leave "
    "such a column out with {exclude}, or keep only the rows in which it was asked."
)


def dummies(columns: Sequence[Column]) -> Iterator[Finding]:
    """Sets of binary columns that are never high together, or, if three or more, never low."""
    binary = [column for column in columns if len(column.distinct) == 2]
    seen, taken = [_bits(~column.missing) for column in binary], set[int]()
    for end, fewest in ((1, 2), (0, 3)):
        ticks = [_bits(column.values == column.distinct[end]) for column in binary]
        order = sorted(range(len(binary)), key=lambda k: -ticks[k].bit_count())
        for first in order:
            members, covered, rows, surprises = [first], ticks[first], seen[first], [0.0]
            for k in (k for k in order if k not in taken and not ticks[k] & covered):
                rows &= seen[k]
                members.append(k)
                # Each member was picked from all the columns, and chance had that choice too.
                surprises.append(_surprise(ticks[k], covered, rows) - log(len(binary)))
                covered |= ticks[k]
            totals = list(accumulate(surprises))
            members = members[: totals.index(max(totals)) + 1]
            if first not in taken and max(totals) >= _BEYOND_CHANCE and len(members) >= fewest:
                taken.update(members)
                column, *others = (binary[k] for k in sorted(members))
                yield Finding(
                    column.name,
                    f"is never {_value(column, column.distinct[end])} together with "
                    f"{listing((other.name for other in others), most=30)}, like dummies",
                    _DUMMIES,
                )


def gated_amounts(columns: Sequence[Column]) -> Iterator[Finding]:
    """The binary columns that only say whether any of some amounts is above its floor.

    A mild symptom can be absent from a whole group, so short scales must match the gate in nearly
    every row. A measurement that is 0 for all who said no need not be above 0 for all the others.
    """
    gates = [column for column in columns if len(column.distinct) == 2]
    amounts = [
        (column, _bits(column.values > column.distinct[0]), _bits(~column.missing))
        for column in columns
        if gates and len(column.distinct) > 2
    ]
    for gate in gates if amounts else ():
        for no, yes in (gate.distinct, gate.distinct[::-1]):
            closed, opened = _bits(gate.values == no), _bits(gate.values == yes)
            gated, some, rows = [], 0, 0
            for column, above, seen in amounts:
                if not above & closed and _surprise(above, closed, seen) >= _LEAST_FOR_AN_AMOUNT:
                    gated.append(column)
                    some, rows = some | above, rows | seen
            is_measured = any(len(column.distinct) > LONGEST_SCALE for column in gated)
            least = (0.5 if is_measured else 1 - _MOST_STRAYS) * (rows & opened).bit_count()
            is_beyond_chance = _surprise(some, closed, rows) >= _BEYOND_CHANCE + log(len(columns))
            if is_beyond_chance and (some & opened).bit_count() >= least:
                names = listing(column.name for column in gated)
                fault = f"is a gate: where it is {_value(gate, no)}, there is only the lowest value"
                yield Finding(gate.name, f"{fault} in {names}", _AMOUNTS)


def follow_ups(columns: Sequence[Column]) -> Iterator[Finding]:
    """The columns whose missing values are mostly those of a skip: of some answers to another."""
    incomplete = [column for column in columns if column.missing.any()]
    gates = [(gate, _bits(~gate.missing), _answers(gate)) for gate in columns if incomplete]
    for column in incomplete:
        answered, missing = _bits(~column.missing), _bits(column.missing)
        blanks, explanations = missing.bit_count(), []
        for gate, seen, answers in gates:
            skips = [
                (value, rows)
                for value, rows, count in answers
                if (1 - _MOST_STRAYS) * count <= blanks
                and (rows & answered).bit_count() <= _MOST_STRAYS * count
            ]
            skipped = sum(rows for _, rows in skips) & missing
            if skipped and 2 * skipped.bit_count() >= (missing & seen).bit_count():
                values = [value for value, _ in skips]
                explanations.append((_surprise(skipped, answered, seen), gate, values))
        if explanations:
            surprise, gate, values = max(explanations, key=lambda found: found[0])
            if surprise >= _BEYOND_CHANCE + 2 * log(len(columns)):
                where = " or ".join(_value(gate, value) for value in values)
                fault = f"is missing wherever {gate.name!r} is {where}, like a follow-up question"
                yield Finding(column.name, fault, _FOLLOW_UP)


def _answers(column: Column) -> list[tuple[float, int, int]]:
    """The values that could lead to a skip, with their rows and their counts.

    Of a measurement, only an end can, as in 0 cigarettes a day.
    """
    values, counts = column.tally
    places = range(len(values)) if len(values) <= LONGEST_SCALE else (0, -1)
    return [(values[k], _bits(column.values == values[k]), int(counts[k])) for k in places]


def _surprise(first: int, second: int, rows: int) -> float:
    """−log of the chance that two sets of their sizes among `rows` have no row in common."""
    n, a, b = rows.bit_count(), (first & rows).bit_count(), (second & rows).bit_count()
    return lgamma(n + 1) + lgamma(n - a - b + 1) - lgamma(n - a + 1) - lgamma(n - b + 1)


def _bits(rows: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(rows).tobytes())


def _value(column: Column, value: float) -> str:
    return listing(column.levels_of(np.array([value])))
