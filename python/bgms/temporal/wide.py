"""Turns a panel with a row for each person into one with a row for each person and wave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bgms.data import Entry, Level, Name
from bgms.data.codebook.reading import as_record, read_codebook, with_role
from bgms.data.columns import LONGEST_SCALE
from bgms.data.findings import Findings, listing
from bgms.data.frames import Frame, as_name
from bgms.data.mentions import worded
from bgms.data.options import select
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Option
from bgms.temporal.waves import Layout, declared, recognised

# If so many of one wave's answers lie outside all of another's, the two may be on different scales.
_OUTSIDE_SHARE = 0.15
_FEWEST_ANSWERS = 50


@dataclass(frozen=True)
class Request:
    """A table, and the keywords that name its columns.

    `keys` has the person, day and time. The user's table lacks the columns that were `added`.
    """

    frame: Frame
    keys: Mapping[str, Name | None]
    columns: Iterable[Name] | None
    covariates: object
    coding: Mapping[str, Any]
    added: Sequence[Name] = ()
    moderators: Sequence[Name] = ()


def in_long_form(
    asked: Request, codebook: object, waves: object
) -> tuple[Request, dict[Name, Entry], str]:
    """The request and the codebook for a table in long form, and a sentence if it was wide.

    Keywords and a codebook may name the items, or else their columns at the waves.
    """
    frame, record = asked.frame, None if codebook is None else as_record(codebook)
    layout = _recognised(asked, record or {}) if waves is None else declared(frame, waves)
    if layout is None:
        return asked, read_codebook(record, frame), ""
    if clashing := [
        item for item in layout.items if item in frame.names and item not in layout.item_of
    ]:
        raise DataError(
            f"The data have {listing(clashing)} as a column, and also as an item with a column for "
            "each wave. Rename that column."
        )
    is_by_item = any(item not in frame.names and item in (record or ()) for item in layout.items)
    book = {} if is_by_item else read_codebook(record, frame)
    is_named = asked.covariates is not None
    covariates = _names(asked.covariates) if is_named else with_role(book, "covariate")
    adjusted = _columns(frame, layout, covariates, Option("covariates", ...))
    # A covariate that has only some of an item's columns, such as a baseline, describes the person.
    whole = {x: at for x, at in layout.items.items() if set(at.values()) <= set(adjusted)}
    chosen = _chosen(asked, layout, book)
    items = {
        item: {wave: name for wave, name in at.items() if name in chosen and name not in adjusted}
        for item, at in layout.items.items()
    }
    layout = Layout(layout.times, {item: at for item, at in (items | whole).items() if at})
    item_of = layout.item_of

    long, keys = _stacked(asked, layout, book, record or {})
    book = read_codebook(record, long) if is_by_item else _merged(book, layout)
    variables = [item_of.get(name, name) for name in chosen if name not in adjusted]
    coding = {
        keyword: {item_of.get(as_name(x), x): given for x, given in value.items()}
        if isinstance(value, Mapping)
        else value
        for keyword, value in asked.coding.items()
    }
    columns = None if book and asked.columns is None else list(dict.fromkeys(variables))
    covariates = list(dict.fromkeys(item_of.get(name, name) for name in adjusted))
    if not book and asked.columns is None:
        used = (*item_of, *adjusted, *asked.moderators, *keys.values())
        _warn_of_others([name for name in frame.names if name not in used])
    sentence = f"The data had a row for each person, with columns for {len(layout.times)} waves."
    added = [name for role, name in keys.items() if name is not None and asked.keys[role] is None]
    in_long = Request(long, keys, columns, covariates if is_named else None, coding, added)
    return in_long, book, sentence


def _recognised(asked: Request, record: Mapping[str, Mapping[str, str]]) -> Layout | None:
    """A table that has a time, or several rows for a person, is long whatever its names are."""
    roles = {cells.get("role", "").casefold() for cells in record.values()}
    if roles & {"day", "time"} or any(asked.keys[role] is not None for role in ("day", "time")):
        return None
    person, frame = asked.keys["person"], asked.frame
    if isinstance(person, str | int) and person in frame.positions:
        labels = frame.series(person).dropna()
        if 2 * labels.nunique() <= len(labels):
            return None
    return recognised(frame.names)


def _names(covariates: Any) -> list[Name]:
    names = [covariates] if isinstance(covariates, str | int) else covariates
    if not isinstance(names, list | tuple | pd.Index):
        raise TypeError(worded("For a panel in wide form, {covariates} must name columns."))
    return list(map(as_name, names))


def _columns(frame: Frame, layout: Layout, wanted: Iterable[Name], option: Option) -> list[Name]:
    """The columns that some items, names, ranges and patterns stand for."""
    parts = (layout.items[x].values() if x in layout.items else [x] for x in wanted)
    return frame.expand((name for part in parts for name in part), option)


def _chosen(asked: Request, layout: Layout, book: Mapping[Name, Entry]) -> list[Name]:
    """The columns that hold variables."""
    if asked.columns is not None:
        known = asked.frame.with_columns(dict.fromkeys(layout.items, pd.Series(dtype=float)))
        return _columns(asked.frame, layout, select(known, asked.columns), Option("columns", ...))
    if not book:
        return list(layout.item_of)
    chosen = with_role(book, "variable")
    used = {layout.item_of.get(name) for name in chosen}
    unused = (x for x, item in layout.item_of.items() if item in used and x not in chosen)
    if left_out := [x for x in unused if book.get(x, Entry()).role != "covariate"]:
        warn(
            f"The codebook leaves out {listing(left_out)}, but uses the same item at other waves. "
            "Such a column counts as missing. To use it, give it the role variable.",
            DataWarning,
        )
    return chosen


def _stacked(
    asked: Request, layout: Layout, book: Mapping[Name, Entry], record: Mapping[str, Any]
) -> tuple[Frame, dict[str, Name | None]]:
    """The long table, wave after wave, and its keys. Other columns are repeated at each wave."""
    frame, count, item_of = asked.frame, len(layout.times), layout.item_of
    others = [j for j, name in enumerate(frame.names) if name not in item_of]
    declarations = {
        item: frame.declared.get(next(iter(at.values()))) for item, at in layout.items.items()
    }
    long = Frame(
        [frame.names[j] for j in others],
        frame.rows,
        lambda j: frame.series_at(others[j]),
        declared={**frame.declared, **{item: x for item, x in declarations.items() if x}},
    ).take(rows := np.tile(np.arange(frame.rows), count))

    findings, index, added = Findings(), frame.series_at(0).index, dict[Name, "pd.Series[Any]"]()
    for item, columns in layout.items.items():
        with findings.collect():
            waves = {wave: frame.series(name) for wave, name in columns.items()}
            added[item] = _one_column(item, waves, count).set_axis(index[rows])
            _warn_of_shift(frame, columns.values(), book)
    findings.raise_refusals()

    keys, roles = dict(asked.keys), {x.get("role", "").casefold() for x in record.values()}
    if keys["time"] is None and keys["day"] is None:
        keys["time"] = name = _unused_name("wave", [*frame.names, *added])
        added[name] = pd.Series(np.repeat(layout.times, frame.rows), index[rows])
    if keys["person"] is None and not roles & {"person", "cluster"}:
        keys["person"] = name = _unused_name("row", [*frame.names, *added])
        is_label = index.is_unique and index.nlevels == 1
        added[name] = pd.Series(index[rows] if is_label else rows, index[rows])
    return long.with_columns(added), keys


def _one_column(item: Name, waves: Mapping[int, "pd.Series[Any]"], count: int) -> "pd.Series[Any]":
    """An item's waves one after another, with the order of its labels if that is declared."""
    size = len(next(iter(waves.values())))
    seen = {wave: series for wave, series in waves.items() if series.notna().any()} or waves
    parts = [x.set_axis(range(wave * size, (wave + 1) * size)) for wave, x in seen.items()]
    types = [x.dtype for x in parts if isinstance(x.dtype, pd.CategoricalDtype)]
    if len(types) == len(parts):
        is_ordered = any(dtype.ordered for dtype in types)
        order = _common_order([list(dtype.categories) for dtype in types])
        if order is None and is_ordered:
            raise DataError(_two_scales(item, "labels"))
        if order is not None:
            parts = [x.cat.set_categories(order, ordered=is_ordered) for x in parts]
    stacked: pd.Series[Any] = pd.concat(parts)
    return stacked.reindex(range(count * size))


def _common_order(orders: Sequence[Sequence[Level]]) -> list[Level] | None:
    """The one of the `orders` that has all the others in it."""
    longest = max(map(list, orders), key=len)
    covers = all([level for level in longest if level in order] == list(order) for order in orders)
    return longest if covers else None


def _merged(book: Mapping[Name, Entry], layout: Layout) -> dict[Name, Entry]:
    """The codebook with one entry for each item, in place of those of its columns."""
    merged: dict[Name, Entry] = {}
    for name, entry in book.items():
        if (item := layout.item_of.get(name)) is None:
            merged[name] = entry
            continue
        entries = [book[column] for column in layout.items[item].values() if column in book]
        # A wave at which only two of the answers occur is proposed as binary.
        types = {x.type for x in entries if x.type}
        types -= {"binary"} if len(types) > 1 or not all(x.type for x in entries) else set()
        levels = _common_order([x.levels for x in entries])
        if levels is None or len(types) > 1:
            raise DataError(_two_scales(item, "levels" if levels is None else "types"))
        merged[item] = replace(
            max(entries, key=lambda x: x.role != "unused"),
            type=types.pop() if types else "",
            levels=tuple(levels),
            missing_values=tuple(dict.fromkeys(code for x in entries for code in x.missing_values)),
        )
    return merged


def _two_scales(item: Name, what: str) -> str:
    return (
        f"The columns of {item!r} have different {what} at different waves. An item needs one "
        "scale: give its columns the same."
    )


def _warn_of_shift(frame: Frame, names: Iterable[Name], book: Mapping[Name, Entry]) -> None:
    """Warn if a short scale has moved between two waves, as from 0–4 to 1–5, or has grown."""
    columns = (frame.column(name, book.get(name, Entry())) for name in names)
    numbers = [x for x in columns if x.labels is None and (~x.missing).sum() >= _FEWEST_ANSWERS]
    for pair in combinations(numbers, 2):
        for narrow, wide in (pair, pair[::-1]):
            (low, high), values = narrow.distinct[[0, -1]], wide.values[~wide.missing]
            is_short = len(narrow.distinct) <= LONGEST_SCALE
            if is_short and ((values < low) | (values > high)).mean() >= _OUTSIDE_SHARE:
                ranges = (f"{x.name!r} runs from {x.ends[0]} to {x.ends[1]}" for x in pair)
                warn(
                    f"Column {', but '.join(ranges)}. They are taken as one item on one scale. If "
                    "the scale changed, recode one of them.",
                    DataWarning,
                )
                return


def _warn_of_others(names: Sequence[Name]) -> None:
    if names:
        warn(
            worded(
                "A wide panel uses the columns of items with several waves, which leaves out {}. "
                "Name such a column in {covariates} to adjust for it, or in {person} if it says "
                "who is who.",
                listing(names),
            ),
            DataWarning,
        )


def _unused_name(name: str, taken: Sequence[Name]) -> str:
    return _unused_name(f"{name}_", taken) if name in taken else name
