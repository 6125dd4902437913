"""The coding options, checked and laid over the codebook."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from typing import TypeGuard

import pandas as pd

from bgms.data.columns import read_column
from bgms.data.findings import Finding, listing
from bgms.data.frames import Frame, as_name
from bgms.data.labels import as_level
from bgms.data.mentions import worded
from bgms.data.variables import TYPES, Entry, Level, Name
from bgms.errors import DataError
from bgms.messages import Option


def select(frame: Frame, columns: object) -> list[Name]:
    """The names of the columns to use, in the order of the results."""
    if not _is_sequence(columns):
        raise TypeError(worded("{columns} must be a list of column names, not {!r}.", columns))
    names = [as_name(label) for label in columns]
    _refuse_repeats(names, Option("columns", ...))
    return frame.expand(names, Option("columns", ...))


def overridden(
    frame: Frame,
    codebook: Mapping[Name, Entry],
    roles: Mapping[Name, str],
    *,
    variable_type: object = None,
    baseline_category: object = None,
    levels: object = None,
    missing_values: object = None,
) -> dict[Name, Entry]:
    """The entry of each column that has one of the `roles`, with the keywords applied.

    A type or levels that name no column are for the variables alone. Codes that name no column are
    for every role, and add to those of the codebook.
    """
    variables = [name for name, role in roles.items() if role == "variable"]
    types, shared_type = _split(frame, "variable_type", variable_type, variables)
    baselines, shared_baseline = _split(frame, "baseline_category", baseline_category, variables)
    orders, shared_levels = _split(frame, "levels", levels)
    codes, scales = _split(frame, "missing_values", missing_values)[0], _scales(shared_levels)
    entries, codes_for_all = {}, shared_codes(missing_values)
    for name, role in roles.items():
        entry, is_variable = codebook.get(name) or frame.entry(name), role == "variable"
        kind = _type(types.get(name, shared_type if is_variable else None))
        baseline = baselines.get(name, shared_baseline if is_variable else None)
        named = shared_codes(codes[name]) if name in codes else entry.missing_values
        missing = (*frame.with_labels(name, named), *(() if name in codes else codes_for_all))
        order = as_levels(orders.get(name), Option("levels", ...))
        if is_variable and scales and kind != "continuous":
            order = _scale_of(frame, name, scales, missing)
        entries[name] = replace(
            entry,
            role=role,
            # Numbers have no levels, so either keyword also overrides the other's cell.
            type=kind or ("" if order and entry.type == "continuous" else entry.type),
            levels=order or (() if kind == "continuous" else entry.levels),
            missing_values=missing,
            baseline=None if baseline is None else as_level(baseline),
            vouched=entry.listed or name in types or bool(order),
        )
    for scale in scales:
        if all(entry.levels != scale for entry in entries.values()):
            raise DataError(
                worded(
                    "{levels} fits no column: each has values other than {}. List every category, "
                    "and declare codes for no answer with {missing_values}.",
                    listing(scale),
                )
            )
    # One value or a list also reaches the other variables, and means nothing for them.
    based = [name for name in variables if entries[name].baseline is not None]
    unused = [name for name in based if entries[name].type != "blume-capel"]
    if unused and (isinstance(baseline_category, Mapping) or len(unused) == len(variables)):
        raise ValueError(
            worded(
                "{baseline_category} is given for {}, but only a Blume-Capel variable has a "
                "baseline. Ask for one with {}.",
                listing(unused),
                Option("variable_type", "blume-capel"),
            )
        )
    return entries


def _is_sequence(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Set | Mapping)


def _split(
    frame: Frame, keyword: str, value: object, positions: list[Name] | None = None
) -> tuple[dict[Name, object], object]:
    """An option's values by name, and its value for all. A list may be one of `positions`."""
    if positions and isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        value = value.to_dict()
    elif positions and _is_sequence(value):
        if len(values := list(value)) != len(positions):
            problem = f"has {len(values)} entries for {len(positions)} columns. Give one for each"
            raise ValueError(worded("{} {}, or a dict by name.", Option(keyword, ...), problem))
        value = dict(zip(positions, values, strict=True))
    if not isinstance(value, Mapping):
        return {}, value
    frame.require(map(as_name, value), Option(keyword, ...))
    return {as_name(name): given for name, given in value.items() if given is not None}, None


def _scales(levels: object) -> list[tuple[Level, ...]]:
    """The one answer scale that `levels` lists for all columns, or the several."""
    listed = list(levels) if _is_sequence(levels) else levels
    scales = listed if isinstance(listed, list) and any(map(_is_sequence, listed)) else [listed]
    return [as_levels(scale, Option("levels", ...)) for scale in scales if scale is not None]


def _scale_of(
    frame: Frame, name: Name, scales: list[tuple[Level, ...]], missing: tuple[Level, ...]
) -> tuple[Level, ...]:
    """The scale that has all of a column's values, if there is one.

    Text that has no order yet takes a scale that has most of them, so its refusal names the rest.
    """
    fits = []
    for scale in scales:
        with suppress(Finding):
            column = read_column(name, frame.series(name), scale).without(missing)
            unknown, count = len(column.positions_in(scale)[1]), len(column.distinct)
            needs_order = count > 2 and not column.ordered and column.as_numbers() is None
            if not unknown or (needs_order and 2 * unknown < count):
                fits.append((unknown, scale))
    return min(fits, key=lambda fit: fit[0])[1] if fits else ()


def _type(value: object) -> str:
    if value is None or (isinstance(value, str) and value in TYPES):
        return value or ""
    error = ValueError if isinstance(value, str) else TypeError
    raise error(worded("{variable_type} must be one of {}, not {!r}.", listing(TYPES), value))


def as_levels(value: object, option: Option) -> tuple[Level, ...]:
    """The categories that an option lists."""
    if value is None:
        return ()
    if not _is_sequence(value):
        raise TypeError(
            worded("{} must list the categories from low to high, but has {!r}.", option, value)
        )
    levels = tuple(map(as_level, value))
    if len(levels) < 2:
        raise ValueError(
            worded("{} must list at least two categories, but has {}.", option, list(levels))
        )
    _refuse_repeats(levels, option)
    return levels


def shared_codes(value: object) -> tuple[Level, ...]:
    """The codes for no answer that are given as one or as a list, and not by name."""
    if value is None or isinstance(value, Mapping):
        return ()
    codes = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(as_level(code) for code in codes if code is not None)


def _refuse_repeats(values: Iterable[Level], option: Option) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(worded("{} lists {} more than once.", option, listing(repeated)))
