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

# The least `surprise` of a pattern, beyond what a search among all columns finds by chance.
BEYOND_CHANCE = 20
# Less will do for adjacent columns with common answers, as the dummies of one question are.
_COMMON_SHARE = 0.4
_BEYOND_CHANCE_IF_LIKELY = 4.5
# A rare symptom can miss some rows by chance, and is not named with the amounts.
_LEAST_FOR_AN_AMOUNT = 3
# The share of people who may have answered against the rules of the questionnaire.
MOST_STRAYS = 0.02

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


def dummies(columns: Sequence[Column]) -> Iterator[Finding]:
    """Sets of binary columns that are never high together, or never low.

    A study may admit only people with one of two symptoms. So two columns that are never low
    together count only if they are coded 1 and 2, where 1 is often yes.
    """
    binary = [column for column in columns if len(column.distinct) == 2]
    seen, taken = [as_bits(~column.missing) for column in binary], set[int]()
    for end in (1, 0):
        ticks = [as_bits(column.values == column.distinct[end]) for column in binary]
        order = sorted(range(len(binary)), key=lambda k: -ticks[k].bit_count())
        for first in order:
            members, covered, rows, surprises = [first], ticks[first], seen[first], [0.0]
            for k in (k for k in order if k not in taken and not ticks[k] & covered):
                rows &= seen[k]
                members.append(k)
                # Each member was picked from all the columns, and chance had that choice too.
                surprises.append(surprise(ticks[k], covered, rows) - log(len(binary)))
                covered |= ticks[k]
            totals = list(accumulate(surprises))
            members = members[: totals.index(max(totals)) + 1]
            ticked = sum(ticks[k].bit_count() for k in members)
            is_common = ticked >= _COMMON_SHARE * seen[first].bit_count()
            is_likely = is_common and max(members) - min(members) < len(members)
            least = _BEYOND_CHANCE_IF_LIKELY + log(len(binary)) if is_likely else BEYOND_CHANCE
            is_tick = end == 1 or all(binary[k].used == (1, 2) for k in members)
            fewest = 2 if is_tick else 3
            if first not in taken and max(totals) >= least and len(members) >= fewest:
                taken.update(members)
                column, *others = (binary[k] for k in sorted(members))
                yield Finding(
                    column.name,
                    f"is never {listing([column.used[end]])} together with "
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
        (column, as_bits(column.values > column.distinct[0]), as_bits(~column.missing))
        for column in columns
        if gates and len(column.distinct) > 2
    ]
    for gate in gates if amounts else ():
        for no, yes in (gate.distinct, gate.distinct[::-1]):
            closed, opened = as_bits(gate.values == no), as_bits(gate.values == yes)
            gated, some, rows = [], 0, 0
            for column, above, seen in amounts:
                if not above & closed and surprise(above, closed, seen) >= _LEAST_FOR_AN_AMOUNT:
                    gated.append(column)
                    some, rows = some | above, rows | seen
            is_measured = any(len(column.distinct) > LONGEST_SCALE for column in gated)
            least = (0.5 if is_measured else 1 - MOST_STRAYS) * (rows & opened).bit_count()
            is_beyond_chance = surprise(some, closed, rows) >= BEYOND_CHANCE + log(len(columns))
            if is_beyond_chance and (some & opened).bit_count() >= least:
                names = listing(column.name for column in gated)
                where = f"where it is {listing([gate.level_of(no)])}"
                fault = f"is a gate: {where}, there is only the lowest value in {names}"
                yield Finding(gate.name, fault, _AMOUNTS)


def surprise(first: int, second: int, rows: int) -> float:
    """−log of the chance that two sets of their sizes among `rows` have no row in common."""
    n, a, b = rows.bit_count(), (first & rows).bit_count(), (second & rows).bit_count()
    return lgamma(n + 1) + lgamma(n - a - b + 1) - lgamma(n - a + 1) - lgamma(n - b + 1)


def as_bits(rows: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(rows).tobytes())
