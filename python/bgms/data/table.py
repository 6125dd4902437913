"""From a user's table to a coded one: choose columns, type them, drop rows, code, check."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.arithmetic import find_arithmetic
from bgms.data.bookkeeping import bookkeeping
from bgms.data.coding import code_column, thin_categories
from bgms.data.columns import Column
from bgms.data.copied_rows import clusters_of_copies
from bgms.data.design import DesignColumns
from bgms.data.exposure import unexposed
from bgms.data.findings import Findings, listing
from bgms.data.follow_ups import follow_ups
from bgms.data.frames import Frame, as_frame
from bgms.data.inference import kind_in_groups, prepare, read_as_asked
from bgms.data.layout import refuse_matrix, refuse_summary_rows
from bgms.data.mentions import worded
from bgms.data.missingness import losses, never_together
from bgms.data.options import Request, requests, select
from bgms.data.suspects import find_suspects, swallowed_answers
from bgms.data.variables import CodedTable, Kind, Level, Name, Strata, Variable
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Message, Option


def code_table(
    data: object,
    *,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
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
        With every column that cannot be used, and the remedy.
    """
    if na_action not in ("listwise", "impute"):
        raise ValueError(worded('{na_action} must be "listwise" or "impute", not {!r}.', na_action))
    frame = as_frame(data)
    design = DesignColumns(frame, covariates, weights, cluster)
    group, membership = (strata.column, strata.membership) if strata else (None, None)
    if group is not None and group in design.covariate_names:
        raise DataError(worded("{covariates} has {!r}, but that column holds the groups.", group))
    design.names += [] if group is None else [group]
    names = _variable_names(frame, columns, design)
    options = {
        "variable_type": variable_type,
        "baseline_category": baseline_category,
        "levels": levels,
        "missing_values": missing_values,
    }
    asked = requests(frame, names, **options)

    findings = Findings()
    in_design = design.read(options, findings)
    prepared = _prepare_columns(frame, asked, findings)
    if membership is not None:
        prepared = [
            (column, kind_in_groups(column, kind, asked[column.name], membership))
            for column, kind in prepared
        ]
    usable = [column for column, _ in prepared]
    if len(usable) == len(names):
        _refuse_unused_levels(usable, asked[names[0]].levels.value)
    _question(usable, asked, findings)
    if not isinstance(missing_values, Mapping):
        findings.doubts += swallowed_answers(usable)

    missing = np.array([column.missing for column in usable])
    kept = ~np.any(missing, axis=0) if na_action == "listwise" else ~np.all(missing, axis=0)
    kept &= in_design
    findings.refusals += never_together([column.name for column in usable], missing[:, in_design])
    lost = losses([*usable, *design.covariates], kept)
    if kept.sum() < 2:
        findings.raise_refusals(worded("At least 2 rows are needed. {}", lost))

    if cluster is None and not findings.refusals:
        # A person is exposed however often their row was copied, so the copies are found first.
        design.copies = clusters_of_copies(prepared, design.covariates, membership, kept)
    coded_design, kept = unexposed(design, kept, missing, membership, findings)
    variables, matrix, varying = _code_columns(prepared, asked, kept, findings)
    find_arithmetic(frame, varying, design.covariates, asked, kept, findings, group)
    if na_action == "listwise" and len(varying) < len(prepared):
        # A gate is constant in the complete rows, and imputing is no remedy for that.
        findings.refusals += follow_ups(usable)
    findings.report()
    is_lossy = na_action == "listwise" or coded_design.lacking
    if is_lossy and 2 * kept.sum() < frame.rows - coded_design.weightless:
        warn(worded("Most rows are lost. {}", lost), DataWarning)
    return CodedTable(
        variables=variables,
        values=matrix,
        kept=kept,
        missing=tuple(missing.sum(axis=1).tolist()),
        index=data.index if isinstance(data, pd.DataFrame) else None,
        design=coded_design,
        strata=strata and strata.rows(kept),
    )


def _variable_names(frame: Frame, columns: object, design: DesignColumns) -> list[Name]:
    chosen = select(frame, columns)
    names = [name for name in chosen if name not in design.names]
    if both := [
        name for name in design.covariate_names if name in (names if columns is None else chosen)
    ]:
        raise DataError(
            worded(
                "{covariates} has {}, which is a variable of the network too. Take it out of "
                "either that or {columns}.",
                listing(both),
            )
        )
    _require_size(frame, names, len(names) + (len(frame.names) - len(chosen)) * (columns is None))
    return names


def _require_size(frame: Frame, names: list[Name], width: int) -> None:
    if width < 2 or frame.rows < 2:
        raise DataError(
            f"A network needs at least 2 rows and 2 columns, but the data have {frame.rows} × "
            f"{width}: {listing(names) or 'no columns'}."
        )
    if width > _core.MAX_VARIABLES or frame.rows > _core.MAX_ROWS:
        raise DataError(
            Message(
                f"A network takes at most {_core.MAX_ROWS} rows and {_core.MAX_VARIABLES} columns, "
                f"but the data have {frame.rows} × {width}. ",
                worded("Sample the rows, or choose with {columns}."),
            )
        )


def _prepare_columns(
    frame: Frame, asked: Mapping[Name, Request], findings: Findings
) -> list[tuple[Column, Kind]]:
    """The columns that can be typed, of which there is at least one."""
    extra = [name for name in bookkeeping(frame) if name in asked and not asked[name].own]
    if extra:
        drop = Option("exclude", extra, python=f"data.drop(columns={extra})")
        findings.of_the_table.append(
            worded(
                "The survey tool added columns that are no answers. Leave them out with {}. To "
                "keep one, name its type with {variable_type}.",
                drop,
            )
        )
    read = []
    for name, request in asked.items():
        if name not in extra:
            with findings.collect():
                read.append(read_as_asked(name, frame.series(name), request))
    if read:
        refuse_matrix(read)
        refuse_summary_rows(read, [column for column in read if not asked[column.name].own])
    prepared = []
    for column in read:
        with findings.collect():
            prepared.append(prepare(column, asked[column.name]))
    if not prepared:
        findings.raise_refusals()
    return prepared


def _question(columns: Sequence[Column], asked: Mapping[Name, Request], findings: Findings) -> None:
    """Doubt the columns for which the user has not vouched with a type or with levels."""
    questioned = [
        column
        for column in columns
        if not asked[column.name].own and column.labels != asked[column.name].levels.value
    ]
    # One type for all columns says little about each, so it only softens a refusal.
    for finding in find_suspects(questioned, columns):
        findings.add(finding, refuse=asked[finding.name].type.value is None)


def _code_columns(
    prepared: Sequence[tuple[Column, Kind]],
    asked: Mapping[Name, Request],
    kept: NDArray[np.bool_],
    findings: Findings,
) -> tuple[tuple[Variable, ...], NDArray[np.float64], list[Column]]:
    """The variables that can be coded, their codes in the kept rows, and their columns."""
    variables, values, varying = [], [], []
    for column, kind in prepared:
        with findings.collect():
            request = asked[column.name]
            variable, codes = code_column(column, kept, kind, request.baseline, findings)
            findings.notes += thin_categories(column, variable, codes, request)
            variables.append(variable)
            values.append(codes)
            varying.append(column)
    return tuple(variables), np.array(values).T.copy(), varying


def _refuse_unused_levels(columns: Sequence[Column], levels: tuple[Level, ...]) -> None:
    if levels and all(column.labels != levels for column in columns):
        raise DataError(
            worded(
                "{levels} fits no column: each has values other than {}. List every category, and "
                "declare codes for no answer with {missing_values}.",
                listing(levels),
            )
        )
