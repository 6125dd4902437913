"""Runs every check for relations that come from how a table was made, and would pass for edges."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column
from bgms.data.findings import Findings
from bgms.data.follow_ups import follow_ups
from bgms.data.nesting import regrouped
from bgms.data.redundancy import find_redundancy, ranked, totals_of_more_items
from bgms.data.structural_zeros import dummies, gated_amounts
from bgms.data.variables import Entry, Name

_MOST_UNUSED = 200
_MOST_MISSING = 0.1


def find_arithmetic(
    variables: Sequence[Column],
    covariates: Sequence[Column],
    unused: Callable[[], Iterable[Column]],
    entries: Mapping[Name, Entry],
    kept: NDArray[np.bool_],
    findings: Findings,
) -> None:
    """Add the copies, totals and structural zeros in the `kept` rows to the `findings`.

    The `unused` columns may be the other items of a total, or the gate of a follow-up question.
    """
    # The codes of an unordered variable are no amounts, but it can be a gate.
    if unordered := [column.rows(kept) for column in variables if column.nominal]:
        parts = ([column.rows(kept) for column in part] for part in (variables, covariates))
        findings.refusals += regrouped(*parts)
    variables = [column for column in variables if not column.nominal]
    if len(variables) < 2:
        return
    numbers = (column.as_numbers() or ranked(column, variables) for column in covariates)
    covariates = [column for column in numbers if _has_correlations(column.rows(kept))]
    vouched = {name for name, entry in entries.items() if entry.vouched}
    find_redundancy(variables, covariates, kept, vouched, findings)
    # A total among the variables has more values than two of them, which are its items.
    values = sorted(len(column.distinct) for column in variables)
    if (covariates or values[-1] > values[1]) and not findings.refusals:
        items = (x for x in unused() if x.is_scale and x.missing.mean() <= _MOST_MISSING)
        others = list(islice(filter(_has_correlations, items), _MOST_UNUSED))
        findings.refusals += totals_of_more_items(variables, covariates, others, kept)

    refused = {finding.name for finding in findings.refusals}
    used = [column.rows(kept) for column in variables if column.name not in refused]
    # A type that is given by name says that the pattern is real, so it only softens a refusal.
    for finding in [*dummies(used), *gated_amounts(used)]:
        findings.add(finding, refuse=finding.name not in vouched)
    gates = (x.rows(kept) for x in islice(unused(), _MOST_UNUSED) if not x.has_many_labels)
    findings.refusals += follow_ups(
        [*used, *unordered], [column.rows(kept) for column in covariates], gates
    )


def _has_correlations(column: Column) -> bool:
    """Unused columns and unordered covariates may hold infinities."""
    return len(column.distinct) > 1 and bool(np.isfinite(column.distinct).all())
