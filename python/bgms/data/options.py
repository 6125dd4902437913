"""The coding options, checked and dealt out to the columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Generic, TypeGuard, TypeVar

import pandas as pd

from bgms.data.findings import listing
from bgms.data.frames import Frame, as_name
from bgms.data.labels import as_level
from bgms.data.mentions import worded
from bgms.data.variables import Level, Name
from bgms.messages import Option

_TYPES = ("binary", "checkbox", "ordinal", "blume-capel", "continuous", "unordered")

T = TypeVar("T")


@dataclass(frozen=True)
class Setting(Generic[T]):
    """An option's value for one column, and whether it was given for that very column."""

    value: T
    own: bool


@dataclass(frozen=True)
class Request:
    """All that the user asked for one column."""

    type: Setting[str | None]
    baseline: Level | None
    levels: Setting[tuple[Level, ...]]
    missing_values: tuple[Level, ...]

    @property
    def own(self) -> bool:
        """Whether the user said of this very column what it is."""
        return self.type.own or self.levels.own


def select(frame: Frame, columns: object) -> list[Name]:
    """The names of the columns to use, in the order of the results."""
    if columns is None:
        return list(dict.fromkeys(frame.names))
    if not _is_sequence(columns):
        raise TypeError(worded("{columns} must be a list of column names, not {!r}.", columns))
    names = [as_name(label) for label in columns]
    frame.require(names, Option("columns", ...))
    _refuse_repeats(names, Option("columns", ...))
    return names


def requests(
    frame: Frame,
    names: list[Name],
    *,
    variable_type: object,
    baseline_category: object,
    levels: object,
    missing_values: object,
) -> dict[Name, Request]:
    """What the options ask for each of the named columns."""
    types = _deal(frame, names, Option("variable_type", ...), variable_type, by_position=True)
    baselines = _deal(
        frame, names, Option("baseline_category", ...), baseline_category, by_position=True
    )
    orders = _deal(frame, names, Option("levels", ...), levels)
    missing = missing_codes(frame, names, missing_values)
    dealt = {
        name: Request(
            Setting(_type(types[name].value), types[name].own),
            _baseline(baselines[name].value),
            Setting(as_levels(orders[name].value, Option("levels", ...)), orders[name].own),
            missing[name],
        )
        for name in names
    }
    # One value or a list also reaches the other variables, and means nothing for them.
    unused = [
        name
        for name, request in dealt.items()
        if request.baseline is not None and request.type.value != "blume-capel"
    ]
    if unused and (isinstance(baseline_category, Mapping) or len(unused) == len(names)):
        raise ValueError(
            worded(
                "{baseline_category} is given for {}, but only a Blume-Capel variable has a "
                "baseline. Ask for one with {}.",
                listing(unused),
                Option("variable_type", "blume-capel"),
            )
        )
    return dealt


def missing_codes(
    frame: Frame, names: list[Name], missing_values: object
) -> dict[Name, tuple[Level, ...]]:
    """The values that stand for no answer in each of the named columns."""
    dealt = _deal(frame, names, Option("missing_values", ...), missing_values)
    return {name: _missing_values(setting.value) for name, setting in dealt.items()}


def _is_sequence(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Set | Mapping)


def _deal(
    frame: Frame, names: list[Name], option: Option, value: object, *, by_position: bool = False
) -> dict[Name, Setting[object]]:
    """Deal out one value for all, a dict by name or, `by_position`, a list of one for each."""
    if isinstance(value, pd.Series) and by_position and not isinstance(value.index, pd.RangeIndex):
        value = value.to_dict()
    elif by_position and _is_sequence(value):
        entries = list(value)
        if len(entries) != len(names):
            raise ValueError(
                worded(
                    "{} has {} entries for {} columns. Give one for each column, or a dict by "
                    "name.",
                    option,
                    len(entries),
                    len(names),
                )
            )
        value = dict(zip(names, entries, strict=True))
    if not isinstance(value, Mapping):
        return dict.fromkeys(names, Setting(value, own=False))
    by_name = {as_name(label): entry for label, entry in value.items()}
    frame.require(by_name, option)
    return {name: Setting(by_name.get(name), by_name.get(name) is not None) for name in names}


def _type(value: object) -> str | None:
    if value is None or (isinstance(value, str) and value in _TYPES):
        return value
    error = ValueError if isinstance(value, str) else TypeError
    raise error(worded("{variable_type} must be one of {}, not {!r}.", listing(_TYPES), value))


def _baseline(value: object) -> Level | None:
    return None if value is None else as_level(value)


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


def _missing_values(value: object) -> tuple[Level, ...]:
    if value is None:
        return ()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(as_level(code) for code in value if code is not None)
    return (as_level(value),)


def _refuse_repeats(values: Iterable[Level], option: Option) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(worded("{} lists {} more than once.", option, listing(repeated)))
