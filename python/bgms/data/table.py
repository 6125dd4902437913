"""From a user's table to a coded one: choose columns, type them, drop rows, code, check."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.coding import code_column
from bgms.data.columns import Column
from bgms.data.findings import Findings, listing
from bgms.data.frames import as_frame
from bgms.data.inference import prepare
from bgms.data.options import requests, select
from bgms.data.redundancy import copied_rows, find_redundancy
from bgms.data.suspects import swallowed_answers
from bgms.data.variables import CodedTable, Kind, Level, Name
from bgms.errors import DataError, DataWarning, warn


def code_table(
    data: object,
    *,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
) -> CodedTable:
    """Check a table, infer the type of each column and code it.

    The arguments are those of `bgms.bgm`.

    Raises
    ------
    DataError
        With every column that cannot be used, and the remedy.
    """
    if na_action not in ("listwise", "impute"):
        raise ValueError(f'na_action= must be "listwise" or "impute", not {na_action!r}.')
    frame = as_frame(data)
    names = select(frame, columns)
    width = len(frame.names if columns is None else names)
    if width < 2 or frame.rows < 2:
        raise DataError(
            f"A network needs at least 2 rows and 2 columns, but the data have {frame.rows} × "
            f"{width}: {listing(names) or 'no columns'}."
        )
    if width > _core.MAX_VARIABLES or frame.rows > _core.MAX_ROWS:
        raise DataError(
            f"A network takes at most {_core.MAX_ROWS} rows and {_core.MAX_VARIABLES} columns, but "
            f"the data have {frame.rows} × {width}. Sample the rows, or choose with columns=."
        )
    asked = requests(
        frame,
        names,
        variable_type=variable_type,
        baseline_category=baseline_category,
        levels=levels,
        missing_values=missing_values,
    )

    findings = Findings()
    prepared: list[tuple[Column, Kind]] = []
    for name in names:
        with findings.collect():
            prepared.append(prepare(name, frame.series(name), asked[name], findings))
    usable = [column for column, _ in prepared]
    if not usable:
        findings.raise_refusals()
    _refuse_correlation_matrix(usable, frame.rows)
    if len(usable) == len(names):
        _refuse_unused_levels(usable, asked[names[0]].levels.value)

    if not isinstance(missing_values, Mapping):
        findings.doubts += swallowed_answers(usable)

    missing = np.array([column.missing for column in usable])
    kept = ~np.any(missing, axis=0) if na_action == "listwise" else ~np.all(missing, axis=0)
    if kept.sum() < 2:
        findings.raise_refusals(f"At least 2 rows are needed. {_losses(usable, kept)}")

    coded, varying = [], []
    for column, kind in prepared:
        with findings.collect():
            baseline = asked[column.name].baseline
            coded.append(code_column(column, kept, kind, baseline, findings))
            varying.append(column)
    if len(varying) > 1:
        find_redundancy(varying, kept, findings)
    findings.report()
    if na_action == "listwise" and 2 * kept.sum() < frame.rows:
        warn(f"Most rows are lost. {_losses(usable, kept)}", DataWarning)
    variables, values = zip(*coded, strict=True)
    matrix = np.array(values).T.copy()
    continuous = np.array([variable.kind == "continuous" for variable in variables])
    # A column that is almost a total repeats with its items, so it is to be dealt with first.
    if not findings.doubts and (copies := copied_rows(matrix, continuous)):
        warn(
            f"{copies} of the {len(matrix)} rows repeat another row exactly, far more than chance "
            "explains. If they are copies, drop them: each adds false evidence for edges.",
            DataWarning,
        )
    return CodedTable(
        variables=variables,
        values=matrix,
        kept=kept,
        missing=tuple(missing.sum(axis=1).tolist()),
        index=data.index if isinstance(data, pd.DataFrame) else None,
    )


def _losses(columns: Sequence[Column], kept: NDArray[np.bool_]) -> str:
    counts = sorted(
        ((column.missing.sum(), column.name) for column in columns), key=lambda c: -c[0]
    )
    worst = ", ".join(f"{name!r} ({count})" for count, name in counts[:5] if count)
    return (
        f"Dropping incomplete rows leaves {kept.sum()} of {len(kept)}. The most values are missing "
        f'in {worst}. Keep incomplete rows with na_action="impute", or leave out such columns with '
        "columns=."
    )


def _refuse_unused_levels(columns: Sequence[Column], levels: tuple[Level, ...]) -> None:
    if levels and all(column.labels != levels for column in columns):
        raise DataError(
            f"levels= fits no column: each has values other than {listing(levels)}. List every "
            "category, and declare codes for no answer with missing_values=."
        )


def _refuse_correlation_matrix(columns: Sequence[Column], rows: int) -> None:
    """A square table that is symmetric, or one triangle of it, with a dominant diagonal."""
    numeric = [column.values for column in columns if column.labels is None]
    if len(numeric) != rows:
        return
    matrix = np.array(numeric)
    spread = np.sqrt(np.abs(matrix.diagonal()))
    mirrored = np.isclose(matrix, matrix.T, rtol=1e-3) | np.isnan(matrix + matrix.T)
    too_large = np.abs(matrix) > 1.001 * np.outer(spread, spread)
    if (matrix.diagonal() > 0).all() and mirrored.all() and not too_large.any():
        raise DataError(
            "The data look like a correlation or covariance matrix: they are square and "
            "symmetric. bgms needs the observations themselves, with a row for each person or "
            "case and a column for each variable."
        )
