"""The value labels of a statistical package, put in place of their codes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bgms.data.blocks import FEWEST_ITEMS
from bgms.data.columns import is_short_scale, read_column
from bgms.data.declared import Declared, declarations
from bgms.data.labels import as_level, with_code
from bgms.data.stray_codes import scales_of, stray_codes
from bgms.data.variables import Level
from bgms.data.wording import is_yes_and_no, low_then_high, non_answers


def apply_labels(codes: "pd.Series[Any]", declared: Declared) -> "pd.Series[Any]":
    """A variable with its declared missing codes removed, and its labels for the others.

    Codes stay if some lack a label of their own, as on a scale that names only its ends. A code
    that seems to stand for no answer, by its label or by its number, shows both, so that it is
    refused later and can be declared missing by either.
    """
    missing: Sequence[tuple[Any, Any]] = declared.missing
    nominal = declared.measure == "nominal"
    for low, high in missing:
        codes = codes.mask(codes.between(low, high))
    names: dict[Any, Level] = {
        code: as_level(label)
        for code, label in declared.value_labels
        if any(map(str.isalnum, label)) and not any(low <= code <= high for low, high in missing)
    }
    if not names:
        return codes
    numeric, used = codes.dtype.kind in "iuf", set(codes.dropna().unique().tolist())
    unanswered = non_answers(list(names.values()), ordered=numeric and not nominal)
    doubted = {code for code, name in names.items() if name in unanswered}
    if numeric:
        doubted |= _stray(codes, list(names))
    marked = {code: with_code(str(names.get(code, "")), as_level(code)) for code in doubted & used}
    answers = {code: name for code, name in names.items() if code not in doubted}

    if used - doubted <= answers.keys() and len(set(answers.values())) == len(answers):
        order = list(answers.values())
        if len(order) == 2:
            order = list(low_then_high(*order))
        ordered = len(order) == 2 or (
            numeric and declared.measure == "ordinal" and _is_scale(order)
        )
    elif marked.keys() & names.keys():
        answers = {code: as_level(code) for code in sorted(used - doubted)}
        order, ordered = list(answers.values()), numeric and is_short_scale(np.array([*answers]))
    else:
        return codes
    categories = pd.CategoricalDtype([*order, *(marked[code] for code in sorted(marked))], ordered)
    return codes.map(pd.Series(answers | marked, dtype=object)).astype(categories)


def order_shared_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Codes give labels no order, but labels that several columns share are an answer scale."""
    declared = declarations(table)
    uses = Counter(label for about in declared.values() for label in map(tuple, about.value_labels))
    for name, about in declared.items():
        shared = [uses[tuple(label)] >= FEWEST_ITEMS for label in about.value_labels]
        is_shared = 2 * sum(shared) > len(shared) and not isinstance(about.value_labels[0][0], str)
        is_open = is_shared and about.measure != "nominal" and table[name].dtype == "category"
        if is_open and _is_scale(table[name].cat.categories):
            table[name] = table[name].cat.as_ordered()
    return table


def _stray(codes: "pd.Series[Any]", labelled: Sequence[float]) -> set[float]:
    """The codes that stand apart from the steps of a scale, or lie unlabelled beyond its end."""
    column = read_column("", codes)
    # Labels show that the column is an answer scale, as items with the same values would.
    stray = set(stray_codes(column, scales_of([column] * FEWEST_ITEMS)).tolist())
    # Refusals are rare, so several well-used labels are answers whose numbers skip a few.
    shares = [(codes == code).sum() / codes.count() for code in stray]
    if len(stray) > 1 and stray <= {*labelled} & {*range(10)} and min(shares) > 0.05:
        stray = stray if sum(shares) < 0.25 else set()
    if len(labelled) < 3 or (np.diff(labelled) != 1).any():
        return stray
    unlabelled = set(column.distinct.tolist()).difference(labelled)
    return unlabelled if len(unlabelled) == 1 else stray.difference(labelled)


def _is_scale(labels: Iterable[Level]) -> bool:
    """Questionnaires number "Yes" before "No" as often as after it, and then add "Sometimes"."""
    return not any(is_yes_and_no(*pair) for pair in pairwise(labels))
