"""Finds what a table says twice: copied columns, and totals beside their items."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column, complete_rows, sampled
from bgms.data.findings import Finding, Findings, listing
from bgms.data.mentions import worded
from bgms.data.totals import ALL_BUT_ROUNDING, rounded_scores, tolerance_in, weighted_sums
from bgms.data.variables import Name
from bgms.data.wide_totals import totals_among_many

_BEYOND_CHANCE = 10

_REMEDY = worded(
    "An edge shows what two variables share given all the others, so a copy or a total distorts "
    "the edges of every column that it repeats. Leave one of them out with {exclude}."
)
_REMEDY_FOR_COVARIATES = worded(
    "Given a total, one of its items can only rise if the others fall, which shows as false "
    "edges. Given its copy, a variable does not vary. Take such a column out of {covariates}, and "
    "keep it out of the network with {exclude}."
)


def find_redundancy(
    variables: Sequence[Column],
    covariates: Sequence[Column],
    kept: NDArray[np.bool_],
    vouched: Collection[Name],
    findings: Findings,
) -> None:
    """Refuse a column that others determine, or warn if that may be chance.

    Covariates may determine each other, as the powers of a year nearly do: that makes no edge. Two
    columns that the user has `vouched` for may rise together, as prices do with the year.
    """
    columns = [*variables, *covariates]
    complete = complete_rows(columns)
    rows = complete if complete.sum() >= 2 * len(columns) else kept
    if rows.sum() < 3:
        return
    correlation = correlations(columns, rows)
    active = np.ones(len(columns), dtype=np.bool_)

    def add(j: int, relation: str, parts: Sequence[int], *, refuse: bool = True) -> None:
        active[j] = False
        if min([j, *parts]) >= len(variables):
            return
        counts = columns[j].rows(rows).tally[1]
        names = listing((columns[part].name for part in parts), most=30)
        remedy = _REMEDY if max([j, *parts]) < len(variables) else _REMEDY_FOR_COVARIATES
        finding = Finding(columns[j].name, f"is {relation.format(names)}", remedy)
        findings.add(finding, refuse=refuse and counts.sum() - counts.max() >= _BEYOND_CHANCE)

    def add_score(j: int, parts: Sequence[int]) -> None:
        is_trend = len(parts) == 1 and all(columns[k].name in vouched for k in (j, *parts))
        what = "a total or a mean" if len(parts) > 1 else "a copy"
        add(j, what + " of {}, apart from any rounding or recoding", parts, refuse=not is_trend)

    copied = np.tril(correlation**2 > 1 - ALL_BUT_ROUNDING, k=-1)
    for j in np.flatnonzero(copied.any(axis=1)).tolist():
        add(j, "a copy of {}, apart from any change of scale", [copied[j].argmax()])
    if rows.sum() >= 2 * len(columns):
        tolerance = tolerance_in(int(rows.sum()), len(columns))
        for j, parts in weighted_sums(correlation, np.flatnonzero(active), tolerance):
            add(j, "a total, a mean or another weighted sum of {}", parts)
        for j, parts in rounded_scores(columns, correlation, np.flatnonzero(active)):
            add_score(j, parts)
    else:
        for j, parts in totals_among_many(columns, rows, correlation, np.flatnonzero(active)):
            add_score(j, parts)


def totals_of_more_items(
    variables: Sequence[Column],
    covariates: Sequence[Column],
    unused: Sequence[Column],
    kept: NDArray[np.bool_],
) -> Iterator[Finding]:
    """The columns that add up some variables, and items that the network leaves `unused`."""
    columns = [*covariates, *variables, *unused]
    rows = kept & complete_rows(columns)
    if not unused or rows.sum() < 2 * len(columns):
        return
    # The correlations only propose the items, so a part of a long table will do.
    some = np.flatnonzero(rows)[sampled(rows.sum())]
    correlation = correlations(columns, some)
    used = range(len(covariates), len(covariates) + len(variables))
    for j, parts in rounded_scores(columns, correlation, np.arange(len(columns))):
        # An item is also an unused total less the other items, but it has fewer values than that.
        is_finer = all(len(columns[j].distinct) > len(columns[part].distinct) for part in parts)
        is_suspect = j < len(covariates) or (j in used and is_finer)
        if is_suspect and sum(part in used for part in parts) > 1:
            names = listing((columns[part].name for part in parts), most=30)
            remedy = _REMEDY if j in used else _REMEDY_FOR_COVARIATES
            yield Finding(columns[j].name, f"is a total or a mean of {names}", remedy)


def ranked(covariate: Column, variables: Sequence[Column]) -> Column:
    """A covariate with labels in no declared order, in the order that the variables give them.

    The mean answers in the bands of a total lie along one line, however its items are keyed. That
    line is their first singular vector.
    """
    if covariate.labels is None or covariate.ordered or len(covariate.distinct) < 3:
        return covariate
    seen, counts = ~covariate.missing, covariate.tally[1]
    levels, sums = covariate.codes[seen].astype(np.intp), []
    for column in variables:
        scaled = column.values / np.abs(column.distinct).max()
        scores = np.nan_to_num((scaled - np.nanmean(scaled)) / np.nanstd(scaled))
        sums.append(np.bincount(levels, scores[seen]))
    line = np.linalg.svd(sums / np.sqrt(counts), full_matrices=False).Vh[0] / np.sqrt(counts)
    return covariate.relabelled(covariate.levels_of(covariate.distinct[line.argsort()]))


def correlations(columns: Sequence[Column], rows: Any = slice(None)) -> NDArray[np.float64]:
    """The correlation matrix in some rows. A missing value counts as the mean.

    It avoids BLAS, whose threads spin for longer than a small fit takes, whatever `cores` says.
    """
    table = np.array([column.values[rows] for column in columns])
    lower = np.zeros((len(table), len(table)))
    for j, row in enumerate(table):
        if (missing := np.isnan(row)).all():
            row[:], missing[:] = 0, False
        row -= row[~missing][0]
        row /= np.abs(row[~missing]).max() or 1
        row -= row[~missing].mean()
        row[missing] = 0
        row /= np.sqrt(np.square(row).sum()) or 1
        lower[j, :j] = np.einsum("kn,n->k", table[:j], row)
    return lower + lower.T + np.eye(len(table))
