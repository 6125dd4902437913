"""Finds the table in a grid of cells: its header, its rows and its values."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bgms.data.files.numbers import decimal_mark, parse_number
from bgms.data.findings import listing
from bgms.data.labels import MISSING_MARKS, as_level
from bgms.errors import DataError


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


def to_frame(grid: Grid, decimal: str | None) -> pd.DataFrame:
    """The table below the header. Columns with neither a name nor a value are dropped."""
    rows = [row for row in grid.rows if any(map(_filled, row.cells))]
    start = _header_position(rows)
    if start + 1 >= len(rows):
        raise DataError(f"{grid.file_name} has no rows of data below a row of column names.")
    header, body = rows[start], rows[start + 1 :]
    _require_names(header, grid.file_name)
    _require_alignment(header, body, grid.file_name)

    names, columns = [], []
    by_column = zip_longest(header.cells, *(row.cells for row in body), fillvalue="")
    for j, (name, *cells) in enumerate(by_column):
        if _filled(name) or any(map(_filled, cells)):
            names.append(_tidy(str(as_level(name))) or f"unnamed {j + 1}")
            columns.append(pd.factorize(np.array(cells, dtype=object), use_na_sentinel=False))
    if decimal is None:
        texts = [(name, distinct) for name, (_, distinct) in zip(names, columns, strict=True)]
        decimal = decimal_mark(texts, grid.file_name, commas_separate=grid.delimiter == ",")
    arrays = [_values(distinct, decimal).take(codes) for codes, distinct in columns]
    return pd.DataFrame(dict(enumerate(arrays))).set_axis(names, axis="columns")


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
                f"{file_name}, line {line}, does not match the header on line {header.line}: it "
                f"has {len(cells)} field{'s' * (len(cells) != 1)} in place of {width}, starting "
                f"with {listing(cells[:3])}. "
                "Delete the line if it is a note. Otherwise look for a missing separator, or for a "
                "value that holds the separator and lacks quotation marks."
            )


def _values(cells: Iterable[object], decimal: str) -> "pd.api.extensions.ExtensionArray":
    """The values of these cells, in the narrowest type that holds them all."""
    values = pd.Series([_value(cell, decimal) for cell in cells])
    if values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all():
        values = values.astype(np.int64)
    return values.array


def _value(cell: object, decimal: str) -> Any:
    if not isinstance(cell, str):
        return cell
    if (number := parse_number(cell, decimal)) is not None:
        return number
    text = _tidy(cell)
    return np.nan if text.casefold() in MISSING_MARKS else text
