"""Rows that are not one person each: copies, stacked imputations and frequency tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.findings import Finding, Findings
from bgms.data.mentions import worded
from bgms.data.variables import Kind
from bgms.errors import DataWarning, warn
from bgms.messages import Option

Cells: TypeAlias = Sequence[NDArray[Any]]

_LEAST_SHARE = 0.1
_BEYOND_CHANCE = 10
# More rows alike than this share are people on a floor, who gave the same answers by themselves.
_LARGEST_SHARE = 0.05

# The pairs of like rows that must be due before it says anything that there is none.
_LEAST_TIES = 7
_MOST_VERSIONS = 200
_FEWEST_PEOPLE = 20
# Two versions of a person differ in at most this share of the cells in which strangers differ.
_MOST_REDRAWN = 0.35

_INDEPENDENT = Option("cluster", False)


class Copies(NamedTuple):
    """A number for each row that its copies share, and the evidence.

    They are `certain` if even continuous values repeat exactly.
    """

    clusters: NDArray[np.intp]
    evidence: str
    certain: bool

    def report(self, findings: Findings, *, refuse: bool) -> None:
        remedy = worded("If they are different people, say so with {}.", _INDEPENDENT)
        if refuse and not self.certain:
            keep = worded("Keep one row for each person, or say who is who with {cluster}.")
            findings.of_the_table.append(worded("{} {} {}", self.evidence, keep, remedy))
        else:
            outcome = "Each row and its copies count as one cluster, so that they add no evidence."
            warn(worded("{} {} {}", self.evidence, outcome, remedy), DataWarning)


def find_copies(
    variables: Sequence[tuple[Column, Kind]],
    kept: NDArray[np.bool_],
    covariates: Sequence[Column] = (),
    membership: NDArray[np.intp] | None = None,
) -> Copies | None:
    """The copies among the `kept` rows, within the strata that `membership` numbers."""
    columns = [column for column, _ in variables]
    strata = np.zeros(len(kept), np.intp) if membership is None else membership
    continuous = [j for j, (_, kind) in enumerate(variables) if kind == "continuous"]
    exact = _exact_copies([*(x.values for x in (*columns, *covariates)), strata], kept, continuous)
    count, people = np.inf if exact is None else len(set(exact[kept])), stacked_people(columns)
    if (
        people is not None
        and _patterns([people, strata]).max() + 1 == (size := people.max() + 1) < count
    ):
        stack = f"The rows repeat {size} people {len(people) // size} times"
        return Copies(people, f"{stack}, as stacked imputations or copies do.", certain=False)
    repeats = f"{kept.sum() - count} of the {kept.sum()} rows repeat another row exactly"
    evidence = f"{repeats}, far more than chance explains."
    return None if exact is None else Copies(exact, evidence, certain=bool(continuous))


def stacked_people(columns: Sequence[Column]) -> NDArray[np.intp] | None:
    """The person of each row, if everybody has k versions, in order of version or of person.

    A person's first version is compared with their last, and with the last of the person before.
    """
    places = np.arange(rows := len(columns[0].values))
    for k in (k for k in range(min(_MOST_VERSIONS, rows // _FEWEST_PEOPLE), 1, -1) if not rows % k):
        for layout in (places.reshape(k, -1).T, places.reshape(-1, k)):
            some = np.arange(1, len(layout), 1 + len(layout) // 300)
            chosen = np.array([layout[some, 0], layout[some, -1], layout[some - 1, -1]])
            first, last, before = np.stack([column.values[chosen] for column in columns], axis=-1)
            redrawn, strange = ((np.abs(first - cells) > 0).sum() for cells in (last, before))
            is_alike = strange >= 100 and redrawn <= _MOST_REDRAWN * strange
            if is_alike and _patterns(list(last.T)).max() >= _FEWEST_PEOPLE:
                return np.argsort(layout.ravel()) // k
    return None


def frequencies(variables: Sequence[Column], counts: Iterable[Column]) -> Iterator[Finding]:
    """The one of the `counts` that says how often each pattern of answers occurs, if any does.

    People share a pattern at least as often as independent answers would have them do. In a
    frequency table no two rows share one.
    """
    rows = len(variables[0].values)
    agreements = {column: np.square(column.tally[1] / rows).sum() for column in variables}
    if rows**2 * np.prod(sorted(agreements.values())[1:]) < _LEAST_TIES:
        return
    if _patterns([column.values for column in variables]).max() < rows - 1:
        return
    for count in counts:
        items = [column for column in variables if column is not count]
        is_full = rows == np.prod([float(len(item.distinct)) for item in items])
        if (
            len(items) > 1
            and all(len(item.distinct) <= LONGEST_SCALE for item in items)
            and (count.labels is None and count.whole and not count.missing.any())
            and (count.distinct[0] >= 0 and len(count.distinct) > 3)
            and (
                rows**2 * np.prod([agreements[item] for item in items]) >= 2 * _LEAST_TIES
                or is_full
            )
            and _patterns([item.values for item in items]).max() == rows - 1
            and not (is_full and _is_response(count, items))
        ):
            remedy = worded(
                "A fit needs a row for each person, as {} has, and not that column. If each row is "
                "one observation, say so with {}.",
                f"data.loc[data.index.repeat(data[{count.name!r}])]",
                _INDEPENDENT,
            )
            fault = (
                "seems to count the people with each pattern of answers, as no two rows share one"
            )
            yield Finding(count.name, fault, remedy)
            return


def _is_response(column: Column, factors: Sequence[Column]) -> bool:
    """Whether a column is the outcome of an experiment with one row for each cell.

    Frequencies vary at least as Poisson counts do. If they vary little, the margins are even, so
    that the factors explain little of it one at a time.
    """
    y = pd.Series(column.values)
    main_effects = sum(y.groupby(x.values).transform("mean").var() for x in factors)
    is_regular = y.var() < y.mean() / 2 or main_effects > y.var() / 2
    return bool(y.max() < LONGEST_SCALE or (y.std() < y.mean() / 2 and is_regular))


def _exact_copies(
    cells: Cells, kept: NDArray[np.bool_], continuous: Sequence[int]
) -> NDArray[np.intp] | None:
    """Discrete answers often coincide. So the repeats are held against those that remain when the
    `continuous` values, or else all values, are passed round among the rows."""
    most = (1 - _LEAST_SHARE) * kept.sum()
    if (numbers := _patterns((values[kept] for values in cells), most)).max() >= most:
        return None
    cells, random = [values[kept] for values in cells], np.random.default_rng(0)
    moved = continuous or range(len(cells))
    shuffled = [random.permutation(x) if j in moved else x for j, x in enumerate(cells)]
    # Related answers coincide more often than shuffled ones, but not in a quarter of the rare rows.
    least = 3 * _unusual_repeats(shuffled) + _BEYOND_CHANCE + (not continuous) * numbers.max() / 8
    if _unusual_repeats(cells) <= least:
        return None
    is_floor = np.bincount(numbers)[numbers] > _LARGEST_SHARE * len(numbers)
    clusters = np.zeros(len(kept), np.intp)
    clusters[kept] = np.where(is_floor, -1 - np.arange(len(numbers)), numbers)
    return clusters


def _patterns(cells: Iterable[NDArray[Any]], most: float = np.inf) -> NDArray[np.intp]:
    """A number from 0 for each distinct row. It gives up once there are more than `most`."""
    numbers = np.zeros(1, np.intp)
    for values in cells:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        if (numbers := pd.factorize(numbers * len(distinct) + codes)[0]).max() >= most:
            break
    return numbers


def _unusual_repeats(cells: Cells) -> int:
    """How many of the distinct rows recur, among the half of them that have the rarest values.

    Related counts often coincide at their common values, whereas any row can be copied.
    """
    _, rows, counts = np.unique(_patterns(cells), return_index=True, return_counts=True)
    codes = [_patterns([values[rows]]) for values in cells]
    commonness = np.sum([np.log(np.bincount(places)[places]) for places in codes], axis=0)
    return int((counts[np.argsort(commonness, kind="stable")[: len(counts) // 2]] > 1).sum())
