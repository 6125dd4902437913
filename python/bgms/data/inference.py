"""Decides what a column is, from all the rows given and what the user asked."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bgms.data.columns import Column, finite_numbers, plainest, read_column, text_cells
from bgms.data.findings import LEAVE_OUT, Finding, Findings, listing
from bgms.data.labels import BLANK, pair_order
from bgms.data.options import Request, Setting
from bgms.data.suspects import LONGEST_SCALE, suspicion
from bgms.data.variables import Kind, Level, Name


def prepare(
    name: Name, series: "pd.Series[Any]", request: Request, findings: Findings
) -> tuple[Column, Kind]:
    """The column with its values in their final order, and the model for it."""
    if request.type.value == "checkbox":
        ticks = read_column(name, series).without(request.missing_values)
        levels = (BLANK, *ticks.levels_of(ticks.distinct))
        request = replace(request, type=Setting("binary", True), levels=Setting(levels, True))
    raw = read_column(name, series, request.levels.value)
    column = plainest(raw.without(request.missing_values))
    if column.missing.all():
        raise Finding(name, "has no values", LEAVE_OUT)

    if request.type.value == "continuous" and request.levels.own:
        raise Finding(
            name,
            "is typed as continuous, but has levels",
            "Take it out of either variable_type= or levels=.",
        )
    declared = None if request.type.value == "continuous" else _in_declared_order(column, request)
    if declared is not None:
        return declared, _kind(declared, request)

    if column.labels is None or request.type.value == "continuous":
        column = finite_numbers(column)
    elif not column.ordered:
        column = _in_evident_order(column, request)
    # One type for all columns says little about this one, so it only softens a refusal.
    if not request.type.own and (suspect := suspicion(column)):
        findings.add(suspect, refuse=request.type.value is None)
    return column, _kind(column, request)


def _kind(column: Column, request: Request) -> Kind:
    match request.type.value:
        case "continuous" | "blume-capel" as kind:
            return kind
        case "binary" if len(column.distinct) > 2:
            raise Finding(
                column.name,
                f"is typed as binary, but has {listing(column.levels_of(column.distinct))}",
                "Change variable_type=, or declare the extra values with missing_values=.",
            )
        case None if not column.ordered:
            count = len(column.distinct)
            is_scale = count <= 2 or (count <= LONGEST_SCALE and column.whole)
            return "ordinal" if is_scale else "continuous"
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
    if len(labels) <= 2:
        pair = tuple(sorted(labels, key=pair_order))
        return replace(column, values=column.positions_in(pair)[0], labels=pair)
    unknown = column.positions_in(request.levels.value)[1]
    if len(unknown) < len(labels):
        raise _undeclared(column, unknown)
    raise Finding(
        column.name,
        f"has {len(labels)} labels in no known order: {listing(labels)}",
        "If the labels have an order, list them from low to high with levels={NAME: [...]}, or "
        "with levels=[...] for all columns on one scale. If they have none, leave the column out "
        "with columns=, or recode it into binary columns. Labels that stand for no answer belong "
        "in missing_values=.",
    )


def _undeclared(column: Column, unknown: list[Level]) -> Finding:
    return Finding(
        column.name,
        f"has {listing(unknown)}, which levels= does not list",
        "Add such a value to levels=, declare it with missing_values=, or correct it.",
    )
