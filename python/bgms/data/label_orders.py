"""What the data say about the order of labels that nobody has declared."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.labels import as_level, key_for, loose_key
from bgms.data.stray_codes import stray_codes
from bgms.data.variables import Level
from bgms.data.wording import low_then_high

# A number alone, or before or after words: "3", "(3) often", "3 = often", "often (3)" or "A3".
_NUMBERED = re.compile(r"[(\[]?(-?\d+)(?:[^\w]*[^\W\d].*|\+)?|\D*[^\W\d]\D*?(-?\d+)[)\]]?")
_MOST_LABELS = 7
_MOST_ITEMS = 20
# n·r² of the best pair of items, below which every order does about as well.
_LEAST_EVIDENCE = 30
# The z that each step must reach, and the share of everybody's variance that it may leave.
_CLEAR_RISE = 2.5
_WIDEST_MIDDLE = 0.9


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
    """The order of the items' labels, if the data show every step of it, and its least sure pair.

    The candidate is the order whose ranks give the items the strongest correlations. Their fourth
    powers are summed, so that the weak correlations of a response style count for little. Only the
    words can tell which end is high.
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
    spreads = np.sqrt(products.diagonal(axis1=1, axis2=2).clip(1e-9))
    r = products / spreads[:, None] / spreads[..., None] * (1 - np.eye(len(codes)))
    best = (r**4).sum(axis=(1, 2)).argmax()
    order = [labels[k] for k in ranks[best].argsort()]
    answers = np.array([item.sample.positions_in(order)[0] for item in items[:_MOST_ITEMS]])
    if _has_stray_middle(answers, r[best]):
        return (), ()
    z, step = min((_rise(answers, r[best], step), step) for step in range(len(order) - 1))
    if np.square(r[best]).max() * codes.shape[1] < _LEAST_EVIDENCE or z < _CLEAR_RISE:
        return (), ()
    ends = low_then_high(*sorted([order[0], order[-1]], key=str))
    return tuple(order if ends[0] == order[0] else order[::-1]), tuple(order[step : step + 2])


def _rise(answers: NDArray[np.float64], r: NDArray[np.float64], step: int) -> float:
    """The z by which those who answer `step` + 1 exceed those who answer `step` on the other items.

    People repeat a label, also one such as "I never do this" that is no step. So the other items
    must not tell the two labels apart: an end of the scale is left out, and inner labels merge.
    """
    end = 0 if step == 0 else step + 1 if step + 1 == np.nanmax(answers) else None
    others = pd.DataFrame(answers.T)
    others = others - (others > step) if end is None else others.mask(others == end)
    predicted = _predicted(others, r).where(np.isin(answers.T, (step, step + 1)))
    chosen = pd.DataFrame(answers.T).where(predicted.notna())
    by_person = ((chosen - chosen.mean()) * (predicted - predicted.mean())).sum(axis=1)
    return float(by_person.sum() / (np.sqrt(np.square(by_person).sum()) + 1e-9))


def _has_stray_middle(answers: NDArray[np.float64], r: NDArray[np.float64]) -> bool:
    """Whether an inner label is chosen by all sorts of people, as "don't know" is."""
    predicted = _predicted(pd.DataFrame(answers.T), r)
    scores = (predicted - predicted.mean()) / predicted.std()
    spreads = pd.Series(scores.to_numpy().ravel()).groupby(answers.T.ravel()).var()
    return bool(spreads.iloc[1:-1].max() > _WIDEST_MIDDLE)


def _predicted(answers: pd.DataFrame, r: NDArray[np.float64]) -> pd.DataFrame:
    """For each cell, the mean of the row's other answers, weighted by their correlations `r`."""
    totals = np.einsum("nj,ij->ni", (answers - answers.mean()).fillna(0), r)
    return pd.DataFrame(totals).div(pd.DataFrame(np.einsum("nj,ij->ni", answers.notna(), abs(r))))


def usual_order(found: tuple[Level, ...], dtype: object) -> list[int]:
    """The places of the labels from first to last: by their categories, or else by their words.

    Unordered categories that are merely sorted declare nothing, as pandas sorts them by itself.
    """
    if isinstance(dtype, pd.CategoricalDtype):
        categories = [as_level(category) for category in dtype.categories]
        if dtype.ordered or categories != sorted(categories, key=str):
            key = key_for(categories)
            keys = list(map(key, categories))
            return sorted(range(len(found)), key=lambda place: keys.index(key(found[place])))
    places = _core.label_order(list(map(str, found)))
    if len(found) == 2:
        return list(map(found.index, low_then_high(*(found[place] for place in places))))
    return places
