"""Decides what a column is, from all the rows given and its entry in the codebook."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, NO_NUMBERS, Column, finite_numbers, text_cells
from bgms.data.findings import LEAVE_OUT, Finding, listing
from bgms.data.labels import BLANK, loose_key
from bgms.data.mentions import worded
from bgms.data.ticks import advice_on_ticks
from bgms.data.variables import Entry, Kind, Level
from bgms.data.wording import low_then_high, non_answers

# From so many values on, a score's ties are fine enough for it to be fitted by its ranks.
FEWEST_RANKED_VALUES = 8
# The gap between two groups' shares at one end of a score at which one of them sits on that end.
_UNEVEN_HEAPS = 0.2

NO_KNOWN_ORDER = "labels in no known order"

_RETYPE = worded("Change {variable_type}, or declare the extra values with {missing_values}.")
_ORDER = worded(
    "If the labels have an order, list them from low to high with {its_levels}, or with "
    "{shared_levels} for all columns on one scale. If they have none, say so with {as_unordered}, "
    "adjust for the column with {covariates}, or leave it out with {exclude}. Labels that stand "
    "for no answer belong in {missing_values}."
)


def prepare(column: Column, entry: Entry) -> tuple[Column, Kind]:
    """The column with its values in their final order, and the model for it."""
    _refuse_empty_or_constant(column)
    name, used = column.name, column.levels_of(column.distinct[: LONGEST_SCALE + 1])
    # Two labels are a binary variable, which is the same model.
    if entry.type == "unordered" and len(used) > 2:
        return replace(_in_listed_order(column, entry), nominal=True), "unordered"
    if entry.type == "checkbox":
        if len(ticks := [label for label in used if label != BLANK]) > 1:
            raise Finding(name, f"is typed as a checkbox, but has {listing(ticks)}", _RETYPE)
        return column.relabelled((BLANK, *ticks)), "ordinal"
    if entry.type == "continuous" and entry.levels:
        remedy = worded("Take it out of either {variable_type} or {levels}.")
        raise Finding(name, "is typed as continuous, but has levels", remedy)
    if entry.levels:
        column = _in_declared_order(column, entry.levels)
    elif column.temporal and not column.ordered:
        remedy = worded("{} If they are categories, list them with {its_levels}.", NO_NUMBERS)
        raise Finding(name, f"holds dates, times or durations, such as {listing(used[:1])}", remedy)
    elif column.labels is None or entry.type == "continuous":
        column = finite_numbers(column)
    elif not column.ordered:
        column = _in_evident_order(column, entry)
    match entry.type:
        case "continuous" | "blume-capel" as kind:
            return column, kind
        case "binary" if len(used) > 2:
            raise Finding(name, f"is typed as binary, but has {listing(column.used)}", _RETYPE)
    is_discrete = entry.type or column.ordered or len(used) <= 2 or column.is_scale
    return column, "ordinal" if is_discrete else "continuous"


def kind_in_groups(column: Column, kind: Kind, entry: Entry, membership: NDArray[np.intp]) -> Kind:
    """A score such as 0 to 10 is continuous if one group sits on its floor or its ceiling.

    The lowest category of that group then holds a far wider range of people than the other's. As an
    ordinal variable it would have other weights there, although nothing but its level differs.
    """
    if entry.type or column.ordered or column.labels or len(column.distinct) < FEWEST_RANKED_VALUES:
        return kind
    values = pd.Series(column.values).dropna()
    ends = pd.DataFrame({"floor": values == values.min(), "ceiling": values == values.max()})
    shares = ends.groupby(membership[values.index]).mean()
    return "continuous" if (shares.max() - shares.min()).max() >= _UNEVEN_HEAPS else kind


def _refuse_empty_or_constant(column: Column) -> None:
    if column.missing.all():
        raise Finding(column.name, "has no values", LEAVE_OUT)
    if len(column.distinct) > 1:
        return
    fault = f"is constant: it is always {listing(column.used)}"
    if not column.missing.any():
        raise Finding(column.name, fault, LEAVE_OUT)
    remedy = worded(
        'If a blank means "not ticked", say so with {as_checkbox}. Otherwise leave such a column '
        "out with {exclude}."
    )
    raise Finding(column.name, f"{fault} or blank", remedy, {"type": "checkbox"})


def _in_declared_order(column: Column, levels: Sequence[Level]) -> Column:
    positions, unknown = column.positions_in(levels)
    if unknown:
        order = listing([" < ".join(map(str, levels))])
        raise Finding(
            column.name,
            worded("has {}, which {levels} does not list in {}", listing(unknown), order),
            worded(
                "Add such a value to {levels}, declare it with {missing_values}, or correct it."
            ),
        )
    return replace(column, values=positions, labels=tuple(levels), ordered=True)


def _in_listed_order(column: Column, entry: Entry) -> Column:
    """The order in which results list an unordered variable's labels: as declared, or sorted."""
    if entry.levels:
        return _in_declared_order(column, entry.levels)
    if column.labels is None:
        return finite_numbers(column)
    if column.ordered or column.coded:
        return column
    return column.relabelled(sorted(column.used, key=lambda label: str(loose_key(label))))


def _in_evident_order(column: Column, entry: Entry) -> Column:
    """Put two labels in order. Three or more are refused, unless their codes are typed ordinal."""
    if column.coded and entry.type in ("ordinal", "blume-capel"):
        return replace(column, ordered=True)
    text, labels = text_cells(column), column.used
    numbers = column.values[~text & ~column.missing]
    if len(numbers) > text.sum() or len(np.unique(numbers)) > LONGEST_SCALE:
        return finite_numbers(column)
    if len(labels) == 2:
        labels = labels if column.coded else tuple(sorted(labels, key=lambda x: str(loose_key(x))))
        return column.relabelled(low_then_high(*labels))
    fault = f"has {len(labels)} {NO_KNOWN_ORDER}: {listing(labels, most=7)}"
    remedy = worded("{}{}", _ORDER, advice_on_ticks(labels[:100]))
    if column.coded:
        remedy = worded("If they rise as they are listed, say so with {as_ordinal}. {}", remedy)
    if len(labels) <= 2 * LONGEST_SCALE and (unanswered := non_answers(labels, ordered=False)):
        fault += f", of which {listing(unanswered)} may stand for no answer"
        raise Finding(column.name, fault, remedy, {"missing_values": tuple(unanswered)})
    raise Finding(column.name, fault, remedy)
