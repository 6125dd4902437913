"""What the data say about the order of labels that nobody has declared."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, permutations

import numpy as np

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.labels import loose_key
from bgms.data.stray_codes import stray_codes
from bgms.data.variables import Level
from bgms.data.wording import low_then_high

# A number alone, or before or after words: "3", "(3) often", "3 = often", "often (3)" or "A3".
_NUMBERED = re.compile(r"[(\[]?(-?\d+)(?:[^\w]*[^\W\d].*|\+)?|\D*[^\W\d]\D*?(-?\d+)[)\]]?")
_MOST_LABELS = 7
_MOST_ITEMS = 20
# n·r² of the best pair of items, below which every order does about as well.
_LEAST_EVIDENCE = 30


def carried_numbers(column: Column) -> Column | None:
    """The numbers that the labels carry in their text, if they count the steps of one scale."""
    if not column.labels or column.temporal or not 2 < len(column.distinct) <= LONGEST_SCALE + 3:
        return None
    matches = [_NUMBERED.fullmatch(str(label)) for label in column.used]
    numbers = [int(match[1] or match[2]) for match in matches if match]
    if len(set(numbers)) < len(matches):
        return None
    carried = Column(column.name, column.recoded(numbers), column.index)
    steps = np.diff(np.setdiff1d(numbers, stray_codes(carried)))
    return carried if steps.max(initial=0) <= 2 else None


def by_carried_numbers(column: Column, *, is_shared: bool) -> Column:
    """The column with its labels in the order of their numbers, if they carry any.

    Numbers are only codes, unless several columns share the labels or some are bare numbers.
    """
    if column.ordered or (carried := carried_numbers(column)) is None:
        return column
    rows = np.unique(carried.values, return_index=True)[1][: len(carried.distinct)]
    labels = column.levels_of(column.values[rows])
    is_scale = is_shared or sum(not isinstance(loose_key(label), str) for label in labels) > 1
    return replace(column.relabelled(labels), ordered=is_scale, coded=True)


def likeliest_order(items: Sequence[Column]) -> tuple[tuple[Level, ...], tuple[Level, ...]]:
    """The order of the labels that some items share, if the data show one, and its least sure pair.

    It is the order whose ranks give the items the strongest correlations. Their fourth powers are
    summed, so that the weak correlations of a response style count for little. Which end is high
    is a guess.
    """
    labels = list({loose_key(label): label for item in items for label in item.used}.values())
    if len(labels) > _MOST_LABELS:
        return (), ()
    codes = np.array([item.sample.positions_in(labels)[0] for item in items[:_MOST_ITEMS]])
    chosen = (codes[..., None] == np.arange(len(labels))).astype(np.float64)
    seen = chosen.sum(axis=2, keepdims=True)
    chosen -= seen * chosen.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
    ranks = np.array(list(permutations(range(len(labels)))))
    products = np.einsum("oa,ob,ina,jnb->oij", ranks, ranks, chosen, chosen, optimize=True)
    variances = products.diagonal(axis1=1, axis2=2).clip(1e-9)
    squares = np.triu(products**2 / variances[:, None] / variances[..., None], k=1)
    merits = np.square(squares).sum(axis=(1, 2))
    best = merits.argmax()
    if squares[best].max() * codes.shape[1] < _LEAST_EVIDENCE:
        return (), ()
    order = [labels[k] for k in ranks[best].argsort()]
    swaps = np.flatnonzero(np.abs(ranks - ranks[best]).sum(axis=1) == 2)
    swapped = ranks[swaps[merits[swaps].argmax()]] != ranks[best]
    ends = low_then_high(*sorted([order[0], order[-1]], key=str))
    return tuple(order if ends[0] == order[0] else order[::-1]), tuple(compress(labels, swapped))
