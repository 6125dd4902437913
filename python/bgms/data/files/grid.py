"""Turns the cells below a header into a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bgms.data.declared import declare
from bgms.data.files.cells import cell_value, decimal_mark, tidy
from bgms.data.files.header import Header
from bgms.data.frames import from_cells
from bgms.data.labels import MISSING_MARKS, has_long_numbers
from bgms.data.ticks import are_lists_of_ticks


def to_table(
    header: Header,
    body: pd.DataFrame,
    blank: Any,
    file_name: str,
    decimal: str | None,
    *,
    commas_separate: bool = False,
) -> pd.DataFrame:
    """The table, without its `blank` rows and the columns that have neither a name nor a value.

    `body` has a column for each name of the header. It holds numbers, or cells of any type. Its
    index is kept only if that has a name.
    """
    if blank.any() and not _holds_only_ticks(body[~blank]):
        body = body[~blank]
    names = [name or f"unnamed {j + 1}" for j, name in enumerate(header.names)]
    texts = {
        j: pd.factorize(body[j], use_na_sentinel=False)
        for j in body.select_dtypes(exclude="number").columns.to_numpy()
    }
    # Columns that are numbers already have their say in the decimal mark through the sample.
    written: dict[int, Sequence[object]] = dict(enumerate(header.sample[: len(names)]))
    written |= {j: distinct.tolist() for j, (_, distinct) in texts.items()}
    ticks = [] if decimal else [j for j, x in written.items() if are_ticks(x, len(body))]
    numbers = [(names[j], cells) for j, cells in written.items() if j not in ticks]
    mark = decimal or decimal_mark(numbers, file_name, commas_separate=commas_separate) or "."
    columns = {}
    for j, name in enumerate(header.names):
        if j in texts:
            values = from_cells([cell_value(x, None if j in ticks else mark) for x in written[j]])
            column = _narrowed(values).take(texts[j][0])
        else:
            column = _narrowed(body[j])
        if name or not pd.isna(column).all():
            columns[j] = column
    row_names = None if body.index.name is None else body.index.rename(None)
    table = pd.DataFrame(columns, row_names, copy=False)
    table.columns = pd.Index([names[j] for j in columns])
    return declare(table, (header.declared[j] for j in columns))


def are_ticks(cells: Iterable[object], rows: int) -> bool:
    """Whether the commas in a column separate ticks, and so are no decimal marks."""
    has_commas = any(isinstance(cell, str) and "," in cell for cell in cells)
    return has_commas and are_lists_of_ticks(set(map(tidy, cells)), ",", rows)


def _holds_only_ticks(body: pd.DataFrame) -> bool:
    """In a table of nothing but ticks, a row of empty fields is somebody who ticked none."""
    answers = ({tidy(x).casefold() for x in column.dropna().unique()} for _, column in body.items())
    return len(body) > 2 and all(len(distinct - MISSING_MARKS) <= 1 for distinct in answers)


def _narrowed(values: "pd.Series[Any]") -> Any:
    """The values as an array, of integers if all are there and whole."""
    if values.dtype.kind != "f":
        return values.to_numpy() if values.dtype.kind == "i" else values.array
    numbers = values.to_numpy()
    whole = (numbers == np.rint(numbers)).all() and not has_long_numbers(numbers)
    return numbers.astype(np.int64) if whole else numbers
