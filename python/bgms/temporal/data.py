"""From a user's diary, panel or series to a coded table and its occasions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bgms.data import CodedTable, Entry, Level, Name
from bgms.data.codebook import proposal
from bgms.data.codebook.reading import with_role
from bgms.data.columns import Column
from bgms.data.design import DesignColumns
from bgms.data.findings import Finding, listing
from bgms.data.frames import Frame, as_frame, as_name
from bgms.data.mentions import worded
from bgms.data.selection import Selection, select_columns
from bgms.data.table import code_selection
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Message, Option
from bgms.temporal.keys import Keys, key_roles
from bgms.temporal.occasions import Occasions
from bgms.temporal.wide import Request, in_long_form
from bgms.temporal.within import filled_in, refuse_several_people, unchanging, warn_of_unnamed_day


@dataclass(frozen=True, eq=False)
class Study:
    """Repeated measures, ready for a model.

    Attributes
    ----------
    table, occasions
        The rows in the order of person, day and step, with NaN for a missing cell. The rows that
        the table counts as given are those that have a person, a time and an answer.
    unanswered, unplaced
        The numbers of other rows: those with no answer, and those with no person or no time.
    """

    table: CodedTable
    occasions: Occasions
    unanswered: int = 0
    unplaced: int = 0


def code_study(
    data: object,
    *,
    person: Name | None = None,
    time: Name | None = None,
    day: Name | None = None,
    waves: Sequence[Level] | Mapping[Any, Sequence[Name | None]] | None = None,
    codebook: object = None,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    levels: Sequence[Level | Sequence[Level]] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    covariates: object = None,
    moderators: Sequence[Name] | None = None,
) -> Study:
    """Check repeated measures, code them, and find the person, day and step of each row.

    The arguments are those of `bgms.bgm_temporal`, with only columns as `moderators`.

    Raises
    ------
    DataError
        With the problems of the person, day and time or, if they have none, of all other columns.
    """
    given = {"person": person, "day": day, "time": time}
    coding = {"variable_type": variable_type, "levels": levels, "missing_values": missing_values}
    frame = _with_index(data, given.values())
    asked = Request(frame, given, columns, covariates, coding, moderators=moderators or ())
    asked, book, layout = in_long_form(asked, codebook, waves)
    reserved = key_roles(asked.frame, book, **asked.keys)
    if not {"day", "time"} & set(reserved.values()):
        raise DataError(_no_time(data))
    unused = {name: Entry() for name, entry in book.items() if entry.role in ("weight", "cluster")}
    roles = {
        "moderator": moderators,
        "covariate": asked.covariates,
        "weight": None,
        "cluster": False,
    }
    selection = select_columns(
        asked.frame, book | unused, asked.columns, reserved, roles, **asked.coding
    )
    selection = replace(selection, entries=_without_blume_capel(selection.entries))
    study = _coded(selection, Keys.read(selection, reserved))
    _warn_of_unused_roles(book, selection)
    reading = f"{layout} {study.occasions.reading}".strip()
    entries = {name: x for name, x in study.table.codebook.items() if name not in asked.added}
    table = replace(study.table, codebook=entries)
    return replace(study, table=table, occasions=replace(study.occasions, reading=reading))


def _coded(selection: Selection, keys: Keys) -> Study:
    frame, entries = selection.frame, selection.entries
    read = list(_readable(selection))
    # A column that cannot be read is refused later, and until then counts as answered.
    is_answered = np.any([~column.missing for column in read], axis=0) | (len(read) < 2)
    is_answered = np.broadcast_to(is_answered | (not np.any(is_answered)), frame.rows)
    is_placed = keys.table.notna().all(axis=1).to_numpy()
    unplaced = _count_unplaced(keys.rows(is_answered))
    placed = keys.table[is_answered & is_placed]
    rows = placed.sort_values(list(placed), kind="stable").index.to_numpy(np.intp)

    covariates = {
        name: filled_in(frame, name, entries[name], series, keys).iloc[rows]
        for name, series in selection.design.covariate_series.items()
    }
    frame, keys = frame.take(rows), keys.rows(rows)
    vouched = {name for name, entry in entries.items() if entry.vouched}
    in_order = [replace(x, values=x.values[rows], index=x.index[rows]) for x in read]
    # Several people's timestamps hardly ever repeat, so they need a check of their own.
    if "person" not in keys.columns and keys.table.duplicated().mean() < 0.5:
        refuse_several_people(frame, keys.columns.values(), in_order)
    keys.refuse_repeats(frame)
    refusals = list(unchanging(in_order, vouched, keys))
    selection.findings.refusals += refusals
    names = [name for name in selection.names if all(name != x.name for x in refusals)]

    # As clusters, people count once each towards what an effect of a covariate must rest on.
    people = {"person": keys.person} if np.ptp(keys.person) else False
    roles = selection.design.roles
    moderators = {
        name: covariates.pop(name) for name in [*covariates] if roles[name] == "moderator"
    }
    design = DesignColumns(
        frame, {}, moderator=moderators, covariate=covariates, weight=None, cluster=people
    )
    stand_in = {name: Entry("unused") for name in design.roles if name not in entries}
    arranged = replace(
        selection,
        frame=frame,
        names=names,
        design=design,
        are_repeated=True,
        entries={**stand_in, **entries},
    )
    table = code_selection(arranged, "impute")
    if lacking := table.design.lacking:
        fault = f"{lacking} of the {len(rows)} answered rows lack a covariate, and count as missed"
        warn(
            worded("{}. To keep them, fill it in or take it out of {covariates}.", fault),
            DataWarning,
        )

    kept = np.flatnonzero(table.kept)
    occasions, order = keys.rows(kept).occasions(frame.take(kept))
    if occasions.day is None and keys.time.scale == "number" and "day" not in keys.columns:
        warn_of_unnamed_day(frame, set(entries), keys)
    given = np.arange(len(rows))
    given[kept] = kept[order]
    table = replace(
        table,
        values=table.values[order],
        index=frame.series_at(0).index[given],
        design=replace(table.design, clusters=None, cluster_count=0).rows(order),
    )
    return Study(table, occasions, int((~is_answered).sum()), unplaced)


def _readable(selection: Selection) -> Iterable[Column]:
    for name in selection.names:
        with suppress(Finding):
            yield selection.frame.column(name, selection.entries[name])


def _count_unplaced(keys: Keys) -> int:
    """Warn of the rows that lack their person, day or time, or refuse them if they are most."""
    missing = keys.table.isna()
    if count := int(missing.any(axis=1).sum()):
        names = [
            keys.columns.get(str(role), keys.time_column) for role in missing.loc[:, missing.any()]
        ]
        fault = f"{count} of the {len(missing)} answered rows have no value in {listing(names)}"
        if 2 * count > len(missing):
            raise DataError(f"{fault}. Every row needs its person and its time: fill them in.")
        warn(f"{fault}, so they cannot be placed and are dropped.", DataWarning)
    return count


def _with_index(data: object, wanted: Iterable[object]) -> Frame:
    """The table, with the levels of its index that are `wanted` as columns."""
    frame, names = as_frame(data), [x for x in wanted if isinstance(x, str)]
    if not isinstance(data, pd.DataFrame):
        return frame
    index = data.index
    levels = [name for name in index.names if name in names and name not in frame.names]
    return frame.with_columns(
        {as_name(name): pd.Series(index.get_level_values(name), index) for name in levels}
    )


def _no_time(data: object) -> str:
    roles = proposal.codebook(data)["role"]
    found = [
        Option(role, as_name(x)) for x, role in roles.items() if role in ("person", "day", "time")
    ]
    options = Message(*[part for option in found for part in (", ", option)][1:])
    return worded(
        "Say when each row was measured with {time}: name the column of the prompt, wave, date or "
        "timestamp.{} If a row has all the waves of a person, list those with {waves}.",
        worded(" These data suggest {}.", options) if found else "",
    )


def _without_blume_capel(entries: Mapping[Name, Entry]) -> dict[Name, Entry]:
    if names := [name for name, entry in entries.items() if entry.type == "blume-capel"]:
        outcome = f"so it takes {listing(names)} as ordinal"
        warn(f"A network over time has no Blume-Capel variables, {outcome}.", DataWarning)
    return {**entries, **{name: replace(entries[name], type="ordinal") for name in names}}


def _warn_of_unused_roles(book: Mapping[Name, Entry], selection: Selection) -> None:
    for role in ("weight", "cluster", "group"):
        names = with_role(book, role) or (selection.frame.weights if role == "weight" else [])
        if names := [name for name in names if name not in selection.entries]:
            warn(
                f"A network over time takes no {role}, so {listing(names)} is not used.",
                DataWarning,
            )
