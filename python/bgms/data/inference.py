"""Decides what a column is, from all the rows given and what the user asked."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.columns import (
    LONGEST_SCALE,
    NO_NUMBERS,
    Column,
    finite_numbers,
    plainest,
    read_column,
    text_cells,
)
from bgms.data.findings import LEAVE_OUT, Finding, listing
from bgms.data.labels import BLANK, loose_key
from bgms.data.mentions import worded
from bgms.data.options import Request
from bgms.data.ticks import advice_on_ticks
from bgms.data.variables import Kind, Level, Name
from bgms.data.wording import low_then_high, non_answers

# From so many values on, a score's ties are fine enough for it to be fitted by its ranks.
_FEWEST_RANKED_VALUES = 8
# The gap between two groups' shares at one end of a score at which one of them sits on that end.
_UNEVEN_HEAPS = 0.2


def read_as_asked(name: Name, series: "pd.Series[Any]", request: Request) -> Column:
    """The cells of a column, without those that the user declared missing."""
    declared = (BLANK,) if request.type.value == "checkbox" else request.levels.value
    return plainest(read_column(name, series, declared).without(request.missing_values))


def prepare(column: Column, request: Request) -> tuple[Column, Kind]:
    """The column with its values in their final order, and the model for it."""
    _require_variation(column)
    if request.type.value == "unordered":
        raise Finding(
            column.name,
            "is typed as unordered, which no variable of a network can be",
            worded("Adjust for such a column with {covariates}, or leave it out with {exclude}."),
        )
    if request.type.value == "checkbox":
        return _checkbox(column), "ordinal"
    if request.type.value == "continuous" and request.levels.own:
        raise Finding(
            column.name,
            "is typed as continuous, but has levels",
            worded("Take it out of either {variable_type} or {levels}."),
        )
    declared = None if request.type.value == "continuous" else _in_declared_order(column, request)
    if declared is not None:
        return declared, _kind(declared, request)

    if column.temporal and not column.ordered:
        remedy = worded("{} If they are categories, list them with {its_levels}.", NO_NUMBERS)
        first = listing(column.levels_of(column.distinct[:1]))
        raise Finding(column.name, f"holds dates, times or durations, such as {first}", remedy)
    if column.labels is None or request.type.value == "continuous":
        column = finite_numbers(column)
    elif not column.ordered:
        column = _in_evident_order(column, request)
    return column, _kind(column, request)


def kind_in_groups(
    column: Column, kind: Kind, request: Request, membership: NDArray[np.intp]
) -> Kind:
    """A score such as 0 to 10 is continuous if one group sits on its floor or its ceiling.

    The lowest category of that group then holds a far wider range of people than the other's. As an
    ordinal variable it would have other weights there, although nothing but its level differs.
    """
    is_inferred = request.type.value is None and not column.ordered and column.labels is None
    if not is_inferred or len(column.distinct) < _FEWEST_RANKED_VALUES:
        return kind
    values = pd.Series(column.values).dropna()
    ends = pd.DataFrame({"floor": values == values.min(), "ceiling": values == values.max()})
    shares = ends.groupby(membership[values.index]).mean()
    return "continuous" if (shares.max() - shares.min()).max() >= _UNEVEN_HEAPS else kind


def _require_variation(column: Column) -> None:
    if column.missing.all():
        raise Finding(column.name, "has no values", LEAVE_OUT)
    if len(column.distinct) > 1:
        return
    fault = f"is constant: it is always {listing(column.levels_of(column.distinct))}"
    if not column.missing.any():
        raise Finding(column.name, fault, LEAVE_OUT)
    raise Finding(
        column.name,
        f"{fault} or blank",
        worded(
            'If a blank means "not ticked", say so with {as_checkbox}. Otherwise leave such a '
            "column out with {exclude}."
        ),
    )


def _checkbox(column: Column) -> Column:
    ticks = [label for label in column.levels_of(column.distinct) if label != BLANK]
    if len(ticks) > 1:
        raise Finding(
            column.name,
            f"is typed as a checkbox, but has {listing(ticks)}",
            worded(
                "A checkbox holds one kind of tick, and blanks. Change {variable_type}, or "
                "declare the extra values with {missing_values}."
            ),
        )
    return _relabelled(column, (BLANK, *ticks))


def _relabelled(column: Column, labels: tuple[Level, ...]) -> Column:
    return replace(column, values=column.positions_in(labels)[0], labels=labels)


def _kind(column: Column, request: Request) -> Kind:
    match request.type.value:
        case "continuous" | "blume-capel" as kind:
            return kind
        case "binary" if len(column.distinct) > 2:
            raise Finding(
                column.name,
                f"is typed as binary, but has {listing(column.levels_of(column.distinct))}",
                worded(
                    "Change {variable_type}, or declare the extra values with {missing_values}."
                ),
            )
        case None if not column.ordered:
            return "ordinal" if len(column.distinct) <= 2 or column.is_scale else "continuous"
        case _:
            return "ordinal"


def _in_declared_order(column: Column, request: Request) -> Column | None:
    """The column on the scale that ``levels=`` declares, if that scale is meant for it."""
    levels = request.levels.value
    if not levels or (not request.levels.own and len(column.distinct) > len(levels)):
        return None
    positions, unknown = column.positions_in(levels)
    if not unknown:
        return replace(column, values=positions, labels=levels, ordered=True)
    if request.levels.own:
        raise _undeclared(column, unknown)
    return None


def _in_evident_order(column: Column, request: Request) -> Column:
    """Text with two labels in their order. More labels have none that may be guessed."""
    text = text_cells(column)
    numbers = column.values[~text & ~column.missing]
    if len(numbers) > text.sum() or len(np.unique(numbers)) > LONGEST_SCALE:
        return finite_numbers(column)
    labels = column.levels_of(column.distinct)
    if len(labels) == 2:
        return _relabelled(column, low_then_high(*sorted(labels, key=lambda x: str(loose_key(x)))))
    unknown = column.positions_in(request.levels.value)[1]
    if len(unknown) < len(labels):
        raise _undeclared(column, unknown)
    fault = f"has {len(labels)} labels in no known order: {listing(labels)}"
    if len(labels) <= 2 * LONGEST_SCALE and (unanswered := non_answers(labels, ordered=False)):
        fault += f", of which {listing(unanswered)} may stand for no answer"
    raise Finding(
        column.name,
        fault,
        worded(
            "If the labels have an order, list them from low to high with {its_levels}, or with "
            "{shared_levels} for all columns on one scale. If they have none, adjust for the "
            "column with {covariates}, or leave it out with {exclude}. Labels that stand for no "
            "answer belong in {missing_values}.{}",
            advice_on_ticks(labels),
        ),
    )


def _undeclared(column: Column, unknown: list[Level]) -> Finding:
    return Finding(
        column.name,
        worded("has {}, which {levels} does not list", listing(unknown)),
        worded("Add such a value to {levels}, declare it with {missing_values}, or correct it."),
    )
