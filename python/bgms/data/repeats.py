"""The columns that may say which rows come from one person, and the refusal if one does."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data.columns import Column, plainest, read_column, times_as_labels
from bgms.data.findings import Finding
from bgms.data.frames import as_frame
from bgms.data.mentions import worded
from bgms.data.variables import CodedTable
from bgms.errors import DataError
from bgms.messages import Message, Option

_FEWEST_PEOPLE = 5


class Candidate(NamedTuple):
    """Values that many rows share.

    Attributes
    ----------
    name
        What the crate knows it by, which matters only if it is a variable.
    title, remedy
        What a message calls it, and the options that declare it.
    """

    name: str
    values: NDArray[np.float64]
    title: str
    remedy: Message


def candidates(data: object, table: CodedTable, *, declared: bool) -> list[Candidate]:
    """The columns and the row labels of `data` that repeat enough, in the rows of `table`.

    If clusters were `declared`, what is constant within each only describes them.
    """
    found = []
    for column in _columns(data, table):
        if _repeats(column):
            title, remedy = f"Column {column.name!r}", _remedy_for(column)
            found.append(Candidate(str(column.name), _in_order(column), title, remedy))
    index = table.index
    for level in range(0 if index is None else index.nlevels):
        labels = table.row_labels.get_level_values(level)
        if not labels.is_unique and _repeats(column := _numbered(labels)):
            remedy = _remedy_for(column, f"data.index.get_level_values({level})")
            title = "The index" if labels.name is None else f"The index {labels.name!r}"
            found.append(Candidate("", column.values, title, remedy))
    if declared and (clusters := table.design.clusters) is not None:
        return [candidate for candidate in found if _varies_within(candidate.values, clusters)]
    return found


def refusal(found: Sequence[tuple[Candidate, int, float]], edge: str) -> DataError:
    """The error for some candidates, each with its number of values and its design effect.

    `edge` is what the model calls the thing that it looks for in each pair.
    """
    lines = (
        f"{candidate.title} has {clusters} values, and rows that share one are so alike that "
        f"their design effect is {effect:.1f}.\n"
        for candidate, clusters, effect in found
    )
    return DataError(
        worded(
            "{}Taken as independent, they would give false {}s. If such rows come from one person "
            "or unit, say so with {}. If all rows are independent, say so with {}.",
            "".join(lines),
            edge,
            found[0][0].remedy,
            Option("cluster", False),
        )
    )


def _remedy_for(column: Column, expression: str | None = None) -> Message:
    """How to declare a column, or the Python `expression` that gives its values."""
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


def _columns(data: object, table: CodedTable) -> Iterator[Column]:
    """The variables, and every other column that can be read but the covariates."""
    rows = pd.RangeIndex(len(table.values))
    for variable, values in zip(table.variables, table.values.T, strict=True):
        if variable.kind == "continuous" or len(variable.levels) >= _core.MIN_CLUSTERS:
            yield Column(variable.name, np.ascontiguousarray(values), rows)
    frame = as_frame(data)
    taken = {variable.name for variable in (*table.variables, *table.design.covariates)}
    for name in (name for name in frame.names if name not in taken):
        # Nobody asked for this column, so what is wrong with it is no reason to stop.
        with suppress(Finding, TypeError):
            series = frame.series(name)
            # Reading labels costs time for each distinct one, and free text has many.
            if series.dtype.kind in "biuf" or 2 * series.nunique() <= len(series):
                yield plainest(read_column(name, times_as_labels(series))).rows(table.kept)


def _numbered(labels: "pd.Index[Any]") -> Column:
    codes = pd.factorize(labels)[0]
    return Column("", np.where(codes < 0, np.nan, codes), pd.RangeIndex(len(codes)))


def _repeats(column: Column) -> bool:
    distinct, counts = column.tally
    return bool(_FEWEST_PEOPLE <= len(distinct) <= counts.sum() / 2)


def _in_order(column: Column) -> NDArray[np.float64]:
    """Numbers that make neighbours of labels such as "18-24" and "25-34"."""
    if column.labels is None or column.ordered:
        return column.values
    places = np.argsort(_core.label_order(list(map(str, column.labels))))
    return np.append(places, np.nan)[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
