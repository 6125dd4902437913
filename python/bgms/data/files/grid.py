"""Finds the table in a grid of cells: its header, its rows and its values."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bgms.data.declared import Declared, declare
from bgms.data.files.numbers import decimal_mark, narrowed, parse_number
from bgms.data.findings import listing
from bgms.data.frames import from_cells
from bgms.data.labels import MISSING_MARKS, as_level
from bgms.data.mentions import worded
from bgms.data.suspects import IDENTIFIER_NAME
from bgms.data.ticks import are_lists_of_ticks
from bgms.errors import DataError
from bgms.messages import Message

_REALIGN = worded(
    "Delete the line if it is a note. Otherwise look for a missing separator, or for a value that "
    "holds the separator and lacks quotation marks. If the separator is wrong, name it with "
    "{delimiter}."
)


class Row(NamedTuple):
    """The cells of one line of a file, and the line's number as an editor shows it."""

    line: int
    cells: Sequence[object]


@dataclass(frozen=True)
class Grid:
    """Every row of a text file or of a sheet, which has no delimiter."""

    file_name: str
    rows: list[Row]
    delimiter: str | None = None


def to_table(grid: Grid, decimal: str | None) -> pd.DataFrame:
    """The table below the header. Columns with neither a name nor a value are dropped."""
    rows = [row for row in grid.rows if any(map(_filled, row.cells))]
    start = _header_position(rows)
    if start + 1 >= len(rows):
        raise DataError(f"{grid.file_name} has no rows of data below a row of column names.")
    header = rows[start]
    _require_names(header, grid.file_name)
    questions, body = _split_questions(header, rows[start + 1 :])
    if not body:
        raise DataError(f"{grid.file_name} has questions, but no rows of answers.")
    row_names, body = _split_row_names(header, body)
    _require_alignment(header, body, grid.file_name)
    if row_names is None and _holds_only_ticks(body):
        below = [row for row in grid.rows if row.line > rows[-len(body) - 1].line]
        body = [row for row in below if len(row.cells) >= len(header.cells)]

    names, labels, columns = [], [], []
    by_column = zip_longest(header.cells, questions, *(row.cells for row in body), fillvalue="")
    for j, (name, question, *cells) in enumerate(by_column):
        if _filled(name) or any(map(_filled, cells)):
            names.append(_tidy(str(as_level(name))) or f"unnamed {j + 1}")
            labels.append(" ".join(_tidy(str(question)).split()))
            columns.append(pd.factorize(np.array(cells, dtype=object), use_na_sentinel=False))
    marks = _decimal_marks(names, [cells for _, cells in columns], len(body), grid, decimal)
    arrays = [
        cell_values(cells, mark).take(at) for (at, cells), mark in zip(columns, marks, strict=True)
    ]
    frame = pd.DataFrame(dict(enumerate(arrays)), index=row_names)
    return declare(frame.set_axis(names, axis="columns"), map(Declared, labels))


def _split_questions(header: Row, rows: list[Row]) -> tuple[Sequence[object], list[Row]]:
    """Qualtrics puts a row of questions below the names, and may add one of import codes."""
    for position, row in enumerate(rows[:2]):
        if all(str(cell).startswith('{"ImportId"') for cell in row.cells if _filled(cell)):
            return rows[0].cells if position else (), rows[position + 1 :]
    if "Response ID" in rows[0].cells or "ResponseID" in rows[0].cells:
        return rows[0].cells, rows[1:]
    return (), rows


def _split_row_names(header: Row, body: list[Row]) -> tuple[list[Any] | None, list[Row]]:
    """R's write.table starts each row with a name of its own, for which the header has no field."""
    width = len(header.cells)
    if not all(len(row.cells) == width + 1 for row in body):
        return None, body
    names = [_value(row.cells[0], ".") for row in body]
    if (
        len(set(names)) < len(names)
        or any(isinstance(name, float) and not name.is_integer() for name in names)
        or not any(_filled(row.cells[-1]) for row in body)
        or IDENTIFIER_NAME.search(str(header.cells[0]))
    ):
        return None, body
    return list(map(as_level, names)), [Row(line, cells[1:]) for line, cells in body]


def _holds_only_ticks(body: list[Row]) -> bool:
    """In a table of nothing but ticks, a row of empty fields is somebody who ticked none."""
    columns = zip(*(row.cells for row in body), strict=False)
    return len(body) > 2 and all(
        len({str(cell).strip().casefold() for cell in cells} - MISSING_MARKS) <= 1
        for cells in columns
    )


def _decimal_marks(
    names: list[str], columns: list[Any], rows: int, grid: Grid, decimal: str | None
) -> list[str | None]:
    """The file's decimal mark for each column, or None where commas separate ticks."""
    if decimal is not None:
        return [decimal] * len(names)
    ticks = [
        any(isinstance(cell, str) and "," in cell for cell in cells)
        and are_lists_of_ticks([str(as_level(cell)) for cell in cells], ",", rows)
        for cells in columns
    ]
    numbers = [(n, cells) for n, cells, t in zip(names, columns, ticks, strict=True) if not t]
    mark = decimal_mark(numbers, grid.file_name, commas_separate=grid.delimiter == ",")
    return [None if listed else mark or "." for listed in ticks]


def _filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _header_position(rows: list[Row]) -> int:
    """The first row that is more than half as full as the fullest; titles and notes are not."""
    counts = [sum(map(_filled, row.cells)) for row in rows[:100]]
    return next((j for j, count in enumerate(counts) if 2 * count > max(counts)), 0)


def _require_names(header: Row, file_name: str) -> None:
    """Numbers pass for column names only if they count up, as item numbers and years do."""
    cells = [cell for cell in header.cells if _filled(cell)]
    readings = [parse_number(str(cell).replace(",", "."), ".") for cell in cells]
    numbers = [number for number in readings if number is not None]
    if 2 * len(numbers) > len(cells) and any(b - a != 1 for a, b in pairwise(numbers)):
        raise DataError(
            f"{file_name}, line {header.line}, should name the columns, but holds numbers: "
            f"{listing(cells, most=5)}. Add a row of column names above the data."
        )


def _require_alignment(header: Row, body: list[Row], file_name: str) -> None:
    """In a row with too few or too many fields, nobody can tell which value belongs where."""
    width = len(header.cells)
    named = max(j for j, cell in enumerate(header.cells, start=1) if _filled(cell))
    for line, cells in body:
        if len(cells) < named or any(map(_filled, cells[width:])):
            raise DataError(
                Message(
                    f"{file_name}, line {line}, does not match the header on line {header.line}: "
                    f"it has {len(cells)} field{'s' * (len(cells) != 1)} in place of {width}, "
                    f"starting with {listing(cells[:3])}. ",
                    _REALIGN,
                )
            )


def cell_values(cells: Iterable[object], decimal: str | None) -> Any:
    """The cells in the narrowest type that holds them all. With no mark, lists stay text."""
    values = from_cells([_value(cell, decimal) for cell in cells])
    return narrowed(values.to_numpy()) if values.dtype.kind == "f" else values.array


def _value(cell: object, decimal: str | None) -> Any:
    if not isinstance(cell, str):
        return cell
    numeric = decimal is not None or "," not in cell
    if numeric and (number := parse_number(cell, decimal or ".")) is not None:
        return number
    text = _tidy(cell)
    return np.nan if text.casefold() in MISSING_MARKS else text
