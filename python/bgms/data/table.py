"""From a user's table to a coded one: choose columns, type them, drop rows, code, check."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.arithmetic import find_arithmetic
from bgms.data.codebook.reading import read_codebook, with_role
from bgms.data.coding import code_column
from bgms.data.columns import Column
from bgms.data.copied_rows import find_copies, frequencies
from bgms.data.design import DesignColumns
from bgms.data.exposure import unexposed
from bgms.data.findings import Findings, listing
from bgms.data.follow_ups import follow_ups
from bgms.data.frames import Frame, as_frame
from bgms.data.inference import kind_in_groups
from bgms.data.mentions import worded
from bgms.data.missingness import are_too_few, losses, never_together
from bgms.data.options import overridden, select, shared_codes
from bgms.data.screening import Screening
from bgms.data.suspects import is_identifier, swallowed_answers
from bgms.data.variables import CodedTable, Entry, Level, Name, Strata, Variable
from bgms.data.wording import is_evident
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Option

_TO_THE_CODEBOOK = worded(
    "To settle every column in one table, edit the proposal of bgms.codebook(data), or of the "
    "command bgms codebook FILE, and pass it with {codebook}."
)
_IN_THE_CODEBOOK = "The role, type, levels and missing_values in the codebook can say the same."


def code_table(
    data: object,
    *,
    codebook: object = None,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level | Sequence[Level]] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
    covariates: object = None,
    weights: object = None,
    cluster: object = None,
    strata: Strata | None = None,
) -> CodedTable:
    """Check a table, infer the type of each column and code it.

    The arguments are those of `bgms.bgm`, and any `strata` of the rows given.

    Raises
    ------
    DataError
        With every kind of problem that the columns have.
    """
    if na_action not in ("listwise", "impute"):
        raise ValueError(worded('{na_action} must be "listwise" or "impute", not {!r}.', na_action))
    frame = as_frame(data)
    group, membership = (strata.column, strata.membership) if strata else (None, None)
    book = read_codebook(codebook, frame)
    listed = list(columns) if isinstance(columns, Iterator) else columns
    chosen = None if listed is None else select(frame, listed)
    spare = {name: entry for name, entry in book.items() if name not in (*(chosen or ()), group)}
    design = DesignColumns(frame, spare, covariate=covariates, weight=weights, cluster=cluster)
    if group is not None:
        design.add_groups(group)
    if chosen is None:
        chosen = with_role(book, "variable") if book else list(dict.fromkeys(frame.names))
    if book and listed is None and len(chosen) < 2:
        raise DataError(
            "The codebook must give two or more columns the role variable. Its column doubt says "
            "why each was left out, and which need their levels."
        )
    names = _variable_names(frame, chosen, listed or (), design)
    entries = overridden(
        frame,
        book,
        dict.fromkeys(names, "variable") | design.roles,
        variable_type=variable_type,
        baseline_category=baseline_category,
        levels=levels,
        missing_values=missing_values,
    )

    findings = Findings(_IN_THE_CODEBOOK if book else _TO_THE_CODEBOOK)
    codes = shared_codes(missing_values)
    in_design = design.read(entries, codes, findings)
    typed = Screening(frame, {name: entries[name] for name in names}, findings).variables
    if not typed:
        findings.raise_refusals()
    if membership is not None:
        typed = [(x, kind_in_groups(x, kind, entries[x.name], membership)) for x, kind in typed]
    usable = [column for column, _ in typed]
    findings.doubts += swallowed_answers([*usable, *design.covariates], codes)

    missing = np.array([column.missing for column in usable])
    kept = ~np.any(missing, axis=0) if na_action == "listwise" else ~np.all(missing, axis=0)
    kept &= in_design
    findings.refusals += never_together([column.name for column in usable], missing[:, in_design])
    lost = losses([*usable, *design.covariates], kept)
    if are_too_few(kept.sum(), frame.rows - design.weightless.sum()):
        need = "At least 2 rows are needed." if kept.sum() < 2 else "Too few rows are left."
        findings.of_the_table.append(worded("{} {}", need, lost))
        findings.raise_refusals()

    unused = partial(frame.other_columns, {*entries, *design.columns})
    if cluster is None and "cluster" not in design.roles.values():
        counts = chain((x for x in usable if not entries[x.name].vouched), unused())
        if "weight" not in design.roles.values():
            findings.refusals += frequencies(usable, (x for x in counts if not is_identifier(x)))
        # A person is exposed however often their row was copied, so the copies are found first.
        if copies := find_copies(typed, kept, design.covariates, membership):
            copies.report(findings, refuse=not book)
            design.copies = copies.clusters
    coded_design, kept = unexposed(design, kept, missing, membership, findings)
    coded: dict[Column, tuple[Variable, NDArray[np.float64]]] = {}
    for column, kind in typed:
        with findings.collect():
            coded[column] = code_column(column, kept, kind, entries[column.name], findings)
    find_arithmetic(list(coded), design.covariates, unused, entries, kept, findings)
    if na_action == "listwise" and len(coded) < len(typed):
        # A gate is constant in the complete rows, and imputing is no remedy for that.
        findings.refusals += follow_ups(usable)
    findings.report()
    _warn_of_unused_roles(frame, book, entries, has_groups=membership is not None)
    is_lossy = na_action == "listwise" or coded_design.lacking
    if is_lossy and 2 * kept.sum() < frame.rows - coded_design.weightless:
        warn(worded("Most rows are lost. {}", lost), DataWarning)
    variables, values = zip(*coded.values(), strict=True)
    for column, variable in zip(coded, variables, strict=True):
        entries[column.name] = _as_fitted(entries[column.name], column, variable)
    for name in (name for name in frame.names if name not in entries):
        entries[name] = replace(book.get(name) or frame.entry(name), role="unused")
    return CodedTable(
        variables=variables,
        values=np.array(values).T.copy(),
        kept=kept,
        missing=tuple(missing.sum(axis=1).tolist()),
        index=data.index if isinstance(data, pd.DataFrame) else None,
        design=coded_design,
        strata=strata and strata.rows(kept),
        codebook={name: entry for name, entry in entries.items() if name in frame.positions},
    )


def _variable_names(
    frame: Frame, chosen: list[Name], named: Iterable[object], design: DesignColumns
) -> list[Name]:
    """The `chosen` columns that have no other role. One `named` in ``columns=`` is no covariate."""
    names = [name for name in chosen if name not in design.columns]
    clashing = {*names, *named}
    if both := [x for x, role in design.roles.items() if role == "covariate" and x in clashing]:
        raise DataError(
            worded(
                "{covariates} has {}, which is a variable of the network too. Take it out of "
                "either that or {columns}.",
                listing(both),
            )
        )
    size = f"the variables make {frame.rows} × {len(names)}"
    if (len(names) < 2 and all(name in frame.positions for name in names)) or frame.rows < 2:
        shown = listing(names) or "no columns"
        raise DataError(f"A network needs at least 2 rows and 2 columns, but {size}: {shown}.")
    if len(names) > _core.MAX_VARIABLES or frame.rows > _core.MAX_ROWS:
        limit = f"A network takes at most {_core.MAX_ROWS} rows and {_core.MAX_VARIABLES} columns"
        raise DataError(
            worded("{}, but {}. Sample the rows, or choose with {columns}.", limit, size)
        )
    return names


def _warn_of_unused_roles(
    frame: Frame, book: Mapping[Name, Entry], entries: Mapping[Name, Entry], *, has_groups: bool
) -> None:
    if (groups := with_role(book, "group")) and not has_groups and groups[0] not in entries:
        pooled = f"This fit pools the groups of {listing(groups)}, as it is one network."
        warn(f"{pooled} To adjust for them, give that column the role covariate.", DataWarning)
    if (weights := frame.weights) and not with_role(entries, "weight") and not book:
        fault = f"The file declares {listing(weights)} as its weight, but the fit is not weighted."
        warn(worded("{} Weight it with {}.", fault, Option("weights", weights[0])), DataWarning)


def _as_fitted(entry: Entry, column: Column, variable: Variable) -> Entry:
    """A variable's entry, with what was inferred."""
    is_text = column.labels is not None and entry.type != "checkbox"
    if is_text and variable.type == "binary" and not (entry.levels or is_evident(*variable.levels)):
        return replace(entry, type="binary", high_label=variable.levels[1])
    levels = entry.levels or (variable.levels if is_text else ())
    return replace(entry, type=entry.type or variable.type, levels=levels)
