"""Runs every check for relations that are no findings, as the table was made to have them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, Column, read_column
from bgms.data.findings import Finding, Findings
from bgms.data.follow_ups import follow_ups
from bgms.data.frames import Frame
from bgms.data.options import Request
from bgms.data.redundancy import find_redundancy, ranked, totals_of_more_items
from bgms.data.structural_zeros import dummies, gated_amounts
from bgms.data.variables import Name

_MOST_UNUSED_ITEMS = 200
_MOST_MISSING = 0.1


def find_arithmetic(
    frame: Frame,
    variables: Sequence[Column],
    covariates: Sequence[Column],
    asked: Mapping[Name, Request],
    kept: NDArray[np.bool_],
    findings: Findings,
    group: Name | None,
) -> None:
    """Add the copies, totals and structural zeros in the `kept` rows to the `findings`.

    The column of the strata, `group`, is no gate: what a stratum lacks is refused elsewhere.
    """
    if len(variables) < 2:
        return
    taken = {*asked, *(column.name for column in covariates), *([] if group is None else [group])}
    numbers = (column.as_numbers() or ranked(column, variables) for column in covariates)
    covariates = [column for column in numbers if len(column.rows(kept).distinct) > 1]
    find_redundancy(variables, covariates, kept, findings)
    # A total among the variables has more values than two of them, which are its items.
    values = sorted(len(column.distinct) for column in variables)
    if (covariates or values[-1] > values[1]) and not findings.refusals:
        unused = list(islice(_unused_items(frame, taken), _MOST_UNUSED_ITEMS))
        findings.refusals += totals_of_more_items(variables, covariates, unused, kept)

    refused = {finding.name for finding in findings.refusals}
    used = [c if kept.all() else c.rows(kept) for c in variables if c.name not in refused]
    # A type that is given by name says that the pattern is real, so it only softens a refusal.
    for finding in [*dummies(used), *gated_amounts(used)]:
        findings.add(finding, refuse=not asked[finding.name].own)
    gates = islice(_unused_gates(frame, taken, kept), _MOST_UNUSED_ITEMS)
    findings.refusals += follow_ups(used, [column.rows(kept) for column in covariates], gates)


def _unused_gates(frame: Frame, taken: set[Name], kept: NDArray[np.bool_]) -> Iterator[Column]:
    """The `kept` rows of the other columns that hold numbers or a few labels."""
    for name in (name for name in frame.names if name not in taken):
        with suppress(Finding, TypeError):
            series = frame.series(name)
            if series.dtype.kind in "biuf" or series.nunique() <= LONGEST_SCALE:
                yield read_column(name, series).rows(kept)


def _unused_items(frame: Frame, taken: set[Name]) -> Iterator[Column]:
    """The other columns that hold a short scale of numbers, and that nearly everybody answered."""
    for name in (name for name in frame.names if name not in taken):
        with suppress(Finding):
            if (series := frame.series(name)).dtype.kind in "biuf":
                column = read_column(name, series)
                is_answered = column.missing.mean() <= _MOST_MISSING
                if is_answered and column.is_scale and len(column.distinct) > 1:
                    yield column
