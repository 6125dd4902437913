"""Proposes what each column of a table is, by making the repairs that a fit would ask for."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from bgms.data.arithmetic import find_arithmetic
from bgms.data.blocks import FEWEST_ITEMS, find_blocks, stem, verdicts
from bgms.data.codebook.cells import as_table, joined
from bgms.data.codebook.reading import with_role
from bgms.data.codebook.schedule import propose_schedule
from bgms.data.coding import require_variation
from bgms.data.columns import Column, complete_rows, sampled
from bgms.data.copied_rows import find_copies, frequencies, stacked_people
from bgms.data.findings import Finding, Findings, listing
from bgms.data.frames import Frame, as_frame
from bgms.data.inference import FEWEST_RANKED_VALUES, NO_KNOWN_ORDER
from bgms.data.missingness import costly_columns
from bgms.data.repeats import nesting, only_counts_rows, people_among
from bgms.data.screening import Screening
from bgms.data.suspects import is_identifier
from bgms.data.variables import Entry, Name
from bgms.data.wording import is_evident, low_then_high
from bgms.errors import DataWarning, warn

# What a repair means, by the role that it gives or the cell that it fills.
_OUTCOMES = {
    "unused": "so it is left out",
    "cluster": "so rows that share a value count as one person or unit",
    "person": "so it is taken for the person",
    "day": "so it is taken for the day",
    "time": "so it is taken for the time",
    "covariate": "so it is adjusted for",
    "weight": "so the rows are weighted by it",
    "variable": "so check the order, and which end is high",
    "missing_values": "and that is taken for no answer",
    "type": "and a blank is taken for not ticked",
}
_AS_UNORDERED = "so it is taken as unordered. If they have an order, clear its type and give levels"
# More labels, or fewer rows for each on average, are more likely names or free text.
_MOST_LABELS, _ROWS_FOR_A_LABEL = 20, 20
_IN_NO_BLOCK = "is in no block of three or more columns on one scale, so it is left out"
_LIKE_A_DIAGNOSIS = "follows from the items beside it as a diagnosis does, far more than they do"
_LIKE_A_WEIGHT = "has a mean of 1 like a sampling weight, but none is declared, so it is left out"


def codebook(data: object) -> pd.DataFrame:
    """Propose what each column is, as a table to edit and to pass to a fit as ``codebook=``.

    Any three or more columns that share an answer scale, as the items of a questionnaire do, are
    proposed as the variables. If there are none, every usable column is.

    Returns
    -------
    pandas.DataFrame
        A row of text for each column of `data`. Its `role` is "variable", "covariate", "moderator",
        "weight", "cluster", "group" or "unused" or, for repeated measures, "person", "day" or
        "time". `type`, `levels` and `missing_values` are like the options `variable_type`, `levels`
        and `missing_values` of `bgm`. `label` is a short name to show, `question` is the item's
        wording, and `scale` is the questionnaire that it belongs to. `found` says what the column
        holds, and `doubt` why the proposal may be wrong. A fit ignores those two.
    """
    frame = as_frame(data)
    everything = {name: replace(frame.entry(name), role="variable") for name in frame.names}
    table = Screening(frame, everything, findings := Findings())
    for problem in findings.of_the_table:
        warn(problem, DataWarning)
    has_blocks = bool(table.columns and find_blocks(table.columns))
    scales = _keep_blocks(table, frame) if table.columns else {}
    _leave_out_unsigned(table)
    _repair_together(table)
    _choose_cluster(table)
    propose_schedule(table, frame)
    # The model over time takes no unordered variables.
    if not (has_blocks or with_role(table.entries, "time")):
        _add_unordered(table)
    entries = {name: _completed(table, name, scales.get(name, "")) for name in everything}
    return as_table(entries).assign(
        found=pd.Series({name: in_brief(table.read.get(name)) for name in entries}, dtype=object),
        doubt=pd.Series({name: _doubt(table, name) for name in entries}, dtype=object),
    )


def _keep_blocks(table: Screening, frame: Frame) -> dict[Name, str]:
    """Leave out all but the blocks, if there are any. Several scales are returned by item."""
    if (people := stacked_people(table.columns)) is not None:
        versions = pd.Series(people).groupby(people).cumcount()
        for column in table.columns:
            if pd.Series(column.values).groupby(versions).nunique().max() == 1:
                table.repair(Finding(column.name, "numbers stacked versions of the same rows", ""))
    blocks, scales = find_blocks(table.columns), dict[Name, str]()
    for block in blocks:
        for column in verdicts(block):
            table.repair(Finding(column.name, _LIKE_A_DIAGNOSIS, ""))
            block.remove(column)
        stems = {item.name: frame.entry(item.name).scale or stem(item.name) for item in block}
        sizes = Counter(filter(None, stems.values()))
        rest = [name for name in stems if sizes[stems[name]] < FEWEST_ITEMS]
        span = " to ".join(str(name)[:20] for name in rest[:1] + rest[-1:])
        scales |= stems | dict.fromkeys(rest, span)
    for column in table.columns:
        if column.name not in scales and (blocks or table.entries[column.name].type == "checkbox"):
            table.leave_out(column.name)
    counts = (column for column in table.read.values() if not is_identifier(column))
    for finding in frequencies(table.columns, counts) if table.columns else ():
        table.repair(finding)
    return scales if len(set(scales.values())) > 1 else {}


def _leave_out_unsigned(table: Screening) -> None:
    """Answers cannot show which end of a scale is high, which signs its edges to other scales."""
    scales = {column.name: table.entries[column.name].levels for column in table.columns}
    guessed = {order for name, order in scales.items() if order and not table.read[name].coded}
    unsigned = {x for x in guessed if low_then_high(x[0], x[-1]) != low_then_high(x[-1], x[0])}
    if unsigned and unsigned == set(scales.values()):
        unsigned.remove(Counter(scales.values()).most_common(1)[0][0])
    for name in (name for name, order in scales.items() if order in unsigned):
        table.repair(Finding(name, "has levels that may run from high to low", ""))


def _repair_together(table: Screening) -> None:
    while len(table.columns) > 1 and (objections := _objections(table)):
        for finding in {finding.name: finding for finding in objections}.values():
            table.repair(finding)


def _objections(table: Screening) -> list[Finding]:
    """The first kind of fault that a fit would find with the variables together."""
    columns, findings = table.columns, Findings()
    findings.refusals += costly_columns(columns)
    kept = complete_rows(columns)
    if findings.refusals or kept.sum() < 2:
        return findings.refusals
    for column in columns:
        with findings.collect():
            require_variation(column, kept)
    if not findings.refusals:
        rows = np.flatnonzero(kept)[sampled(kept.sum())]
        some = [part for column in columns if len((part := column.rows(rows)).distinct) > 1]
        others = {name: x.rows(rows) for name, x in table.read.items() if name not in table.typed}
        covariates = [others.pop(name) for name in with_role(table.entries, "covariate")]
        find_arithmetic(some, covariates, others.values, {}, np.ones(len(rows), bool), findings)
    return findings.refusals


def _choose_cluster(table: Screening) -> None:
    """Keep the column that ties the rows most, or else the first shared identifier."""
    variables = table.columns
    for name in with_role(table.entries, "cluster") if variables else ():
        if only_counts_rows(table.read[name], variables):
            table.repair(Finding(name, "is a row number that starts again", ""))
    clusters = with_role(table.entries, "cluster")
    others = [x for name, x in table.read.items() if name not in table.typed or not x.is_scale]
    # A fit finds copied rows by itself, and any column that they share would pass for people.
    is_open = len(variables) > 1 and not find_copies(table.variables, complete_rows(variables))
    if is_open and (finding := people_among(others, variables)):
        table.faults[finding.name].clear()
        table.repair(finding)
        _repair_together(table)
        clusters = [finding.name, *(name for name in clusters if name != finding.name)]
    for name in clusters[1:]:
        table.leave_out(name)
    if is_open and (people := with_role(table.entries, "cluster")):
        unused = (x for x in others if table.entries[x.name].role == "unused")
        if unit := nesting(table.read[people[0]], unused, variables):
            fault = f"tells apart people with the same {people[0]!r}, and is combined with that"
            table.repair(Finding(unit.name, fault, "", {"role": "cluster"}))


def _add_unordered(table: Screening) -> None:
    """Taking labels as unordered is right even if they have an order, and only costs some power."""
    repair, before = {"role": "variable", "type": "unordered"}, len(table.columns)
    for name in with_role(table.entries, "unused"):
        if (faults := table.faults[name]) and NO_KNOWN_ORDER in faults[-1].fault:
            counts = table.read[name].tally[1]
            if len(counts) <= _MOST_LABELS and counts.mean() >= _ROWS_FOR_A_LABEL:
                table.repair(Finding(name, faults[-1].fault, "", repair))
    if len(table.columns) > before:
        _repair_together(table)


def _completed(table: Screening, name: Name, scale: str) -> Entry:
    """The entry with what was inferred. What a fit must know to be a guess stays empty."""
    entry = table.entries[name]
    if name not in table.typed or entry.type:
        return replace(entry, scale=scale)
    column, kind = table.typed[name]
    # The type of a score such as 0 to 10 depends on the groups, if there are any.
    is_open = kind == "ordinal" and not column.labels and len(column.used) >= FEWEST_RANKED_VALUES
    type_ = "binary" if len(column.distinct) == 2 else "" if is_open else kind
    # A label that nobody chose is still a step between its neighbours.
    steps = (column.labels or ())[int(column.distinct[0]) : int(column.distinct[-1]) + 1]
    levels = () if _is_guess(column) else tuple(x for x in steps if x not in entry.missing_values)
    return replace(entry, type=type_, levels=entry.levels or levels, scale=scale)


def _is_guess(column: Column) -> bool:
    return bool(column.labels) and len(column.distinct) == 2 and not is_evident(*column.used)


def in_brief(column: Column | None) -> str:
    """What the column holds, for the cell `found`."""
    if column is None or not len(column.distinct):
        return ""
    count, share = len(column.distinct), column.missing.mean()
    if count == 1:
        text = f"Only {joined(column.used)}"
    elif column.labels:
        text = f"{count} labels" + ("" if column.has_many_labels else f": {joined(column.used)}")
    else:
        text = "{} values, {:.6g} to {:.6g}".format(count, *column.distinct[[0, -1]])
    return text + (f", {max(share, 0.01):.0%} missing" if share else "")


def _doubt(table: Screening, name: Name) -> str:
    entry, faults = table.entries[name], table.faults[name]
    doubts = [f"{x.fault}, {_OUTCOMES[min(x.repair)]}" for x in faults if "role" not in x.repair]
    # Of the findings that gave the column a role, only the last still holds.
    decisive = [finding for finding in faults if "role" in finding.repair][-1:]
    is_unordered = (entry.role, entry.type) == ("variable", "unordered")
    outcome = _AS_UNORDERED if is_unordered else _OUTCOMES[entry.role]
    doubts += [f"{finding.fault}, {outcome}" for finding in decisive]
    if name in table.typed and not entry.type and _is_guess(column := table.typed[name][0]):
        doubts.append(f"has two labels, of which {listing(column.used[1:])} is taken as high")
    if entry.role == "unused" and not decisive:
        values = table.read[name].values
        is_weight = np.nanmin(values) > 0 and np.isclose(np.nanmean(values), 1, atol=0.005)
        doubts.append(_LIKE_A_WEIGHT if is_weight and not table.read[name].whole else _IN_NO_BLOCK)
    return f"It {'; and it '.join(doubts)}." if doubts else ""
