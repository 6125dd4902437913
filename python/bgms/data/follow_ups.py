"""Finds the questions that were only asked after certain answers, and must not be imputed.

A set of rows is held as the bits of an integer, as for the structural zeros.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from math import log
from typing import NamedTuple

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.findings import Finding, listing
from bgms.data.mentions import worded
from bgms.data.structural_zeros import BEYOND_CHANCE, MOST_STRAYS, as_bits, surprise

_REMEDY = worded(
    "Imputation would invent answers for people who were never asked, and edges with them. Leave "
    "such a column out with {exclude}, or keep only the rows in which it was asked."
)
_REMEDY_IF_UNUSED = worded(
    "{} If chance decided who was asked, delete the column that says so from the data.", _REMEDY
)


class _Gate(NamedTuple):
    """A column, its observed rows, and each value that may lead to a skip: (value, rows, count)."""

    column: Column
    seen: int
    values: list[tuple[float, int, int]]


class _Skip(NamedTuple):
    """The rows that a `condition` keeps from a question, among those in which it is `seen`."""

    rows: int
    seen: int
    condition: str


def follow_ups(
    columns: Sequence[Column], covariates: Sequence[Column] = (), unused: Iterable[Column] = ()
) -> Iterator[Finding]:
    """The columns that are missing mostly where certain answers to other columns skipped them."""
    answered = {column: as_bits(~column.missing) for column in columns if column.missing.any()}
    if not answered:
        return
    used = list(map(_as_gate, [*columns, *covariates]))
    others = [gate for gate in map(_as_gate, unused) if not _is_form(gate, answered.values())]
    least = BEYOND_CHANCE + 2 * log(len(used) + len(others))
    searches = [(used, _REMEDY)] + [(used + others, _REMEDY_IF_UNUSED)] * bool(others)
    for column, answers in answered.items():
        missing = as_bits(column.missing)
        for gates, remedy in searches:
            skips = [*_by_one(gates, answers, missing), *_by_floors(gates, answers, missing)]
            explanations = [
                (surprise(rows & missing, answers, seen), condition)
                for rows, seen, condition in skips
                if 2 * (rows & missing).bit_count() >= (missing & seen).bit_count()
            ]
            evidence, condition = max(explanations, key=lambda found: found[0], default=(0, ""))
            if evidence >= least:
                fault = f"is missing wherever {condition}, like a follow-up question"
                yield Finding(column.name, fault, remedy)
                break


def _as_gate(column: Column) -> _Gate:
    """Of a measurement, only an end can lead to a skip, as in 0 cigarettes a day."""
    values, counts = column.tally
    places = range(len(values)) if len(values) <= LONGEST_SCALE else (0, -1)
    sets = [(values[k], as_bits(column.values == values[k]), int(counts[k])) for k in places]
    return _Gate(column, as_bits(~column.missing), sets)


def _is_unasked(rows: int, answers: int) -> bool:
    return (rows & answers).bit_count() <= MOST_STRAYS * rows.bit_count()


def _is_form(gate: _Gate, questions: Collection[int]) -> bool:
    """Whether each value lacks some question, as the forms of a planned design do."""
    return all(any(_is_unasked(rows, asked) for asked in questions) for _, rows, _ in gate.values)


def _by_one(gates: Sequence[_Gate], answers: int, missing: int) -> Iterator[_Skip]:
    """For each gate, its values after which the question goes unanswered."""
    most = missing.bit_count() / (1 - MOST_STRAYS)
    for gate, seen, values in gates:
        skips = {
            v: rows for v, rows, count in values if count <= most and _is_unasked(rows, answers)
        }
        if skips:
            where = " or ".join(listing([gate.level_of(value)]) for value in skips)
            yield _Skip(sum(skips.values()), seen, f"{gate.name!r} is {where}")


def _by_floors(gates: Sequence[_Gate], answers: int, missing: int) -> Iterator[_Skip]:
    """The items that are all at their lowest where the question goes unanswered, if there are any.

    Each step adds the item whose floor leaves the smallest share of answers among the rows.
    """
    blanks = missing.bit_count()
    floors = {column: (values[0][1], seen) for column, seen, values in gates if values}
    rows = known = answers | missing
    items: list[Column] = []
    while not _is_unasked(rows, answers):
        kept = {item: (rows & floor & missing).bit_count() for item, (floor, _) in floors.items()}
        floors = {item: floors[item] for item, count in kept.items() if 2 * count >= blanks}
        if not floors:
            return
        items.append(max(floors, key=lambda k: kept[k] / (rows & floors[k][0]).bit_count()))
        floor, seen = floors.pop(items[-1])
        rows, known = rows & floor, known & seen
    if len(items) > 1:
        yield _Skip(rows, known, f"{listing(item.name for item in items)} are all at their lowest")
