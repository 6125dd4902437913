"""The columns that may say which rows come from one person, and the refusal if one does."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.columns import Column, complete_rows, sampled
from bgms.data.findings import Finding
from bgms.data.frames import as_frame
from bgms.data.mentions import worded
from bgms.data.variables import CodedTable, Entry
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Message, Option
from bgms.progress import Watcher

_FEWEST_PEOPLE = 5
# A proposal looks for people in so many variables, and tries so many columns.
_MOST_VARIABLES = 16
_MOST_CANDIDATES = 40


class Candidate(NamedTuple):
    """A column whose values many rows share, or else the Python `expression` for row labels."""

    column: Column
    title: str
    expression: str | None = None


def refuse_repeats(
    data: object, table: CodedTable, plan: _core.Plan, edge: str, *, declared: bool
) -> None:
    """Refuse `data` if some column shows that their rows, or `declared` clusters, are related.

    `edge` is what the model calls the thing that it looks for in each pair. A column that the
    user's codebook describes only gives a warning.
    """
    candidates = [one for one in _candidates(data, table) if _repeats(one.column)]
    # What is constant within each declared cluster only describes them.
    declared |= any(entry.role == "cluster" for entry in table.codebook.values())
    if declared and (clusters := table.design.clusters) is not None:
        candidates = [one for one in candidates if _varies_within(one.column.values, clusters)]
    if not (found := _ties(plan, [one.column for one in candidates])):
        return
    message = worded(
        "{}Taken as independent, they would give false {}s. If such rows come from one person or "
        "unit, say so with {}. If all rows are independent, say so with {}. For the networks "
        "over time of a diary or a panel, use bgms.bgm_temporal or the command bgms temporal.",
        "".join(f"{candidates[k].title} {fault}.\n" for k, fault in found),
        edge,
        _remedy_for(candidates[found[0][0]]),
        Option("cluster", False),
    )
    if not all(table.codebook.get(candidates[k].column.name, Entry()).listed for k, _ in found):
        raise DataError(message)
    warn(message, DataWarning)


def people_among(columns: Sequence[Column], variables: Sequence[Column]) -> Finding | None:
    """The one of the `columns` that a fit of the `variables` would take for people, if any."""
    variables = variables[:: 1 + (len(variables) - 1) // _MOST_VARIABLES]
    kept = complete_rows(variables)
    rows = (column.rows(kept) for column in columns if _repeats(column))
    if not (candidates := list(islice(rows, _MOST_CANDIDATES))) or kept.sum() < 4 * len(variables):
        return None
    kinds: list[tuple[str, object]] = [(str(column.name), "continuous") for column in variables]
    values = np.column_stack([column.values[kept] for column in variables])
    model = {"edge_selection": False, "margins": "gaussian"}
    plan = _core.Plan(kinds, values, {}, model, {}, [], Watcher())
    for k, fault in _ties(plan, candidates):
        is_few = len(candidates[k].distinct) < _core.MIN_CLUSTERS
        cells = {"role": "covariate", "type": "unordered"} if is_few else {"role": "cluster"}
        return Finding(candidates[k].name, fault, "", cells)
    return None


def only_counts_rows(identifier: Column, variables: Sequence[Column]) -> bool:
    """Whether it counts up within batches of rows, and rows that share a number are unrelated."""
    if (restarts := np.diff(identifier.values, prepend=0) <= 0).mean() > 0.1:
        return False
    # Answers may drift within a batch, so each row is taken relative to those around it.
    scores = standard_scores(variables)
    drift = scores.groupby([restarts.cumsum(), np.arange(len(scores)) // 30]).transform("mean")
    likeness = _likeness(scores - drift, identifier)
    return bool(likeness.sum() < 3 * np.sqrt(np.square(likeness).sum()))


def nesting(people: Column, others: Iterable[Column], variables: Sequence[Column]) -> Column | None:
    """The column, such as a study, within which the `people` are numbered, if there is one.

    It parts most pairs of rows with one number, and the pairs that it parts are not alike.
    """
    some = np.isin(people.values, people.distinct[sampled(len(people.values))])
    people, others = people.rows(some), (column.rows(some) for column in others)
    scores, ones = standard_scores([x.rows(some) for x in variables]), np.ones((some.sum(), 1))
    pairs, alike = (_likeness(x, people).sum() for x in (ones, scores))
    units = (x for x in others if 1 < len(x.distinct) < len(people.values) / _FEWEST_PEOPLE)
    for unit in islice((x for x in units if not x.missing.any()), _MOST_CANDIDATES):
        within = _likeness(scores, people, unit)
        is_tied = within.sum() > 4 * np.sqrt(np.square(within).sum())
        if (
            is_tied
            and within.sum() > 0.8 * alike
            and _likeness(ones, people, unit).sum() < pairs * 0.6
        ):
            return unit
    return None


def standard_scores(variables: Sequence[Column]) -> pd.DataFrame:
    """Of the first few `variables`, which are enough to show whether rows are alike."""
    some = pd.DataFrame(np.column_stack([x.values for x in variables[:_MOST_VARIABLES]]))
    return (some - some.mean()) / some.std()


def lagged_likeness(scores: NDArray[np.float64], groups: NDArray[Any], lag: int) -> float:
    """The mean product of the `scores` of rows that are `lag` apart, in one of the `groups`."""
    products = (scores[lag:] * scores[:-lag])[groups[lag:] == groups[:-lag]]
    return float(np.nanmean(products)) if np.isfinite(products).any() else 0.0


def _likeness(scores: Any, *keys: Column) -> NDArray[np.float64]:
    """For each set of rows with the same `keys`, the sum of the products of two rows' scores."""
    table, by = pd.DataFrame(scores), [key.values for key in keys]
    return (table.groupby(by).sum() ** 2 - (table**2).groupby(by).sum()).sum(axis=1).to_numpy()


def _ties(plan: _core.Plan, columns: Sequence[Column]) -> list[tuple[int, str]]:
    """The place of each column that ties the rows together, with the evidence."""
    named = [(str(column.name), _in_order(column)) for column in columns]
    alike = "and rows that share one are so alike that their design effect is"
    found = _core.undeclared_clusters(plan, named, Watcher()) if named else []
    return [(k, f"has {count} values, {alike} {effect:.1f}") for k, count, effect in found]


def _candidates(data: object, table: CodedTable) -> Iterator[Candidate]:
    """The variables, every other column but the covariates, and the row labels."""
    rows = pd.RangeIndex(len(table.values))
    for variable, values in zip(table.variables, table.values.T, strict=True):
        if variable.kind == "continuous" or len(variable.levels) >= _core.MIN_CLUSTERS:
            column = Column(variable.name, np.ascontiguousarray(values), rows)
            yield Candidate(column, f"Column {column.name!r}")
    taken = {variable.name for variable in (*table.variables, *table.design.covariates)}
    for column in as_frame(data).other_columns(taken):
        yield Candidate(column.rows(table.kept), f"Column {column.name!r}")
    for level in range(0 if table.index is None else table.index.nlevels):
        if not (labels := table.row_labels.get_level_values(level)).is_unique:
            codes = pd.factorize(labels)[0]
            title = "The index" if labels.name is None else f"The index {labels.name!r}"
            column = Column("", np.where(codes < 0, np.nan, codes), rows)
            yield Candidate(column, title, f"data.index.get_level_values({level})")


def _remedy_for(candidate: Candidate) -> Message:
    column, _, expression = candidate
    if len(column.distinct) >= _core.MIN_CLUSTERS:
        python = expression and f"cluster={expression}"
        return Message(Option("cluster", column.name, python=python))
    python = expression and f"covariates=pd.Categorical({expression})"
    if column.temporal:
        python = f"covariates=pd.Categorical(data[{column.name!r}])"
    options = [Option("covariates", [column.name], python=python)]
    options += [] if python else [Option("variable_type", "unordered", column.name)]
    named = [part for option in options for part in (" and ", option)][1:]
    return Message(*named, ", as so few cannot be clusters")


def _varies_within(values: NDArray[np.float64], clusters: NDArray[np.intp]) -> bool:
    seen = ~np.isnan(values)
    one_of_each = np.zeros(len(values))
    one_of_each[clusters[seen]] = values[seen]
    return bool((one_of_each[clusters] != values)[seen].any())


def _repeats(column: Column) -> bool:
    distinct, counts = column.tally
    return bool(_FEWEST_PEOPLE <= len(distinct) <= counts.sum() / 2)


def _in_order(column: Column) -> NDArray[np.float64]:
    """Numbers that make neighbours of labels such as "18-24" and "25-34"."""
    if column.labels is None or column.ordered:
        return column.values
    return column.recoded(np.argsort(_core.label_order(list(map(str, column.used)))).tolist())
