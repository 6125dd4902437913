"""Drops the rows whose answers the effects of the covariates would give away."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bgms import _core
from bgms.data.design import DesignColumns
from bgms.data.findings import Findings, listing
from bgms.data.mentions import worded
from bgms.data.variables import Design
from bgms.errors import DataError, DataWarning, warn

_REASON = (
    f"An effect that rests on fewer than {_core.MIN_PEOPLE} people would give their answers away. "
    "Only those who answered a variable count, and a small cluster counts as one."
)


def unexposed(
    columns: DesignColumns,
    kept: NDArray[np.bool_],
    missing: NDArray[np.bool_],
    membership: NDArray[np.intp] | None,
    findings: Findings,
) -> tuple[Design, NDArray[np.bool_]]:
    """The design of the `kept` rows, and those rows, less any that the covariates set apart.

    `missing` marks, for each variable, which of the rows given lack it. With strata,
    `membership` has the stratum of each of those rows.

    Raises
    ------
    DataError
        If those rows are many, or a covariate is constant without them.
    """
    design = columns.coded(kept, findings)
    if findings.refusals or not design.covariates:
        return design, kept
    groups = None if membership is None else membership[kept].tolist()
    lacking = [np.flatnonzero(gaps[kept]).tolist() for gaps in missing]
    by_covariate: dict[int | None, list[int]] = {}
    for row, covariate in _core.exposed_rows(design.for_core(), lacking, groups):
        by_covariate.setdefault(covariate, []).append(row)
    if not by_covariate:
        return design, kept
    where = "" if membership is None else " within a group"
    causes = " ".join(_cause(design, *entry, where) for entry in by_covariate.items())
    count, left = sum(map(len, by_covariate.values())), kept.copy()
    left[np.flatnonzero(kept)[np.concatenate(list(by_covariate.values()))]] = False

    again, is_few = Findings(), count <= _core.MAX_EXPOSED_SHARE * kept.sum()
    rest = columns.coded(left, again) if is_few else None
    if rest is None or again.refusals:
        option = columns.option_of(design.covariates[next(iter(by_covariate)) or 0].name)
        remedy = worded("Merge rare levels, or take such a column out of {}.", option)
        raise DataError(worded("{} {} {}", causes, _REASON, remedy))
    outcome = "So such rows are dropped. To keep them, merge rare levels or correct wild values."
    warn(f"{causes} {_REASON} {outcome}", DataWarning)
    return replace(rest, exposed=count), left


def _cause(design: Design, place: int | None, rows: list[int], where: str) -> str:
    if place is None:
        names = listing(covariate.name for covariate in design.covariates)
        return f"The covariates {names} together set {len(rows)} of the rows apart{where}."
    covariate, values = design.covariates[place], np.unique(design.values[rows, place]).tolist()
    shown = [covariate.levels[int(code)] for code in values] if covariate.levels else values
    return (
        f"Covariate {covariate.name!r} sets {len(rows)} of the rows apart{where}, "
        f"with {listing(shown)}."
    )
