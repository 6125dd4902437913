"""Tables, and rows, that hold statistics in place of observations."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column
from bgms.data.labels import loose_key
from bgms.data.mentions import worded
from bgms.errors import DataError

_EDGE_ROWS = 8
_MOST_COLUMNS = 40
_RARE = 0.05
# Minus the log of the chance that an observation equals a statistic in all those columns.
_SURPRISE = 10


def refuse_matrix(columns: Sequence[Column]) -> None:
    """Refuse correlations, weights or distances between variables, with or without their names."""
    if _rows_are_named_as_columns(columns) or _is_square_and_regular(columns):
        raise DataError(
            "The data look like a correlation or covariance matrix, or a matrix of weights or "
            "distances: they have a row and a column for each variable. bgms needs the "
            "observations themselves, with a row for each person or case."
        )


def _rows_are_named_as_columns(columns: Sequence[Column]) -> bool:
    first = columns[0]
    names = {key for column in columns if isinstance(key := loose_key(column.name), str)}
    if not 2 <= len(first.values) <= 2 * len(columns):
        return False
    return any(
        len(names.intersection(loose_key(str(row)) for row in rows)) >= max(len(columns) - 1, 2)
        for rows in (first.index, first.labels or ())
    )


def _is_square_and_regular(columns: Sequence[Column]) -> bool:
    """Symmetric, triangular or with a fixed diagonal, after up to two columns of row names."""
    size = len(columns[0].values)
    if not 0 <= len(columns) - size <= 2 or any(column.labels for column in columns[-size:]):
        return False
    matrix = np.array([column.values for column in columns[-size:]])
    mirrored = (np.isclose(matrix, matrix.T, 1e-3, atol=0) | np.isnan(matrix + matrix.T)).all()
    filled = np.nan_to_num(matrix)
    fractional, diagonal = (filled != np.rint(filled)).any(), set(filled.diagonal())
    # A handful of whole numbers can fall into any pattern.
    if size < 4:
        return bool(mirrored and fractional and (size == len(columns) or diagonal <= {0, 1}))
    triangular = not np.triu(filled, 1).any() or not np.tril(filled, -1).any()
    return bool(mirrored or triangular or (fractional and diagonal in ({0}, {1})))


def refuse_summary_rows(columns: Sequence[Column]) -> None:
    """Refuse the means, totals and the like that people keep above or below their data."""
    numbers = [c for c in columns if c.labels is None and len(c.distinct) > 1][:_MOST_COLUMNS]
    with np.errstate(all="ignore"):
        found = sorted(dict(_statistics_at_the_edges(numbers)).items())
    lines = [
        f"Row {_row(columns[0], row)} is no observation: it holds the {statistic} of the columns.\n"
        for row, statistic in found[:_EDGE_ROWS]
    ]
    if found:
        raise DataError(
            "".join([*lines, "Delete such a row, and any other that summarises the data."])
        )


def _row(column: Column, position: int) -> str:
    return f"{column.index[position]}{column.counting}"


def _statistics_at_the_edges(columns: Sequence[Column]) -> Iterator[tuple[int, str]]:
    """The first and last rows that equal a statistic of the rows further in."""
    if len(columns) < 2:
        return
    table = np.array([column.values for column in columns])
    table[np.isinf(table)] = np.nan
    rows, sums = np.arange(table.shape[1]), _power_sums(table)
    for values, positions in ((table, rows), (table[:, ::-1], rows[::-1])):
        tolerances = _rounding(values[:, :_EDGE_ROWS])
        # A block of summaries ends at some row, and each of them describes all that follow.
        for end in range(1, min(_EDGE_ROWS, len(rows) - 4) + 1):
            body = values[:, end:]
            for statistic, expected in _statistics(*sums - _power_sums(values[:, :end])).items():
                equal = np.abs(values[:, :end] - expected[:, None]) <= tolerances[:, :end]
                for row in np.flatnonzero(equal.sum(axis=0) >= 2):
                    if _is_summary(values[:, row], equal[:, row], tolerances[:, row], body):
                        yield int(positions[row]), statistic


def _rounding(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each value can be from what was rounded to it."""
    decimals = [next((d for d in range(6) if round(x, d) == x), 6) for x in values.ravel().tolist()]
    return 0.501 * 10.0 ** -np.array(decimals, np.float64).reshape(values.shape)


def _power_sums(table: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([(~np.isnan(table)).sum(axis=1), np.nansum(table, 1), np.nansum(table**2, 1)])


def _statistics(count: Any, total: Any, squares: Any) -> dict[str, NDArray[np.float64]]:
    mean, variance = total / count, (squares - total**2 / count) / (count - 1)
    spread = {"variances": variance, "standard deviations": np.sqrt(variance)}
    return {"totals": total, "counts": count, "means": mean, "percentages": 100 * mean, **spread}


def _is_summary(
    row: NDArray[np.float64],
    equal: NDArray[np.bool_],
    tolerance: NDArray[np.float64],
    body: NDArray[np.float64],
) -> bool:
    """Whether most of a row is `equal` to a statistic, in values that observations seldom have."""
    if equal.sum() < 2 / 3 * (~np.isnan(row)).sum():
        return False
    alike = (np.abs(body[equal] - row[equal, None]) <= tolerance[equal, None]).sum(axis=1)
    shares = (alike + 1) / (body.shape[1] + 1)
    return bool(-np.log(shares[(shares < _RARE) | (alike == 0)]).sum() > _SURPRISE)


def rows_of_fractions(columns: Sequence[Column]) -> list[str]:
    """The problem, if a few rows alone keep most of the columns with fractions from being whole."""
    numbers = [column for column in columns if column.labels is None]
    fractions = [~c.missing & (c.values != np.rint(c.values)) for c in numbers if not c.whole]
    spoiled = [cells for cells in fractions if cells.sum() <= min(_EDGE_ROWS, len(cells) / 5)]
    whole = len(numbers) - len(fractions) + len(spoiled)
    return [
        worded(
            "Row {} has fractions in columns that otherwise hold whole numbers, as a row of means "
            "does. Delete such a row. If it is an observation, name the type of each column with "
            "{variable_type} or in {codebook}.",
            _row(columns[0], row),
        )
        for row in np.flatnonzero(np.sum(spoiled, axis=0) >= max(3, whole / 2))[:1]
    ]
