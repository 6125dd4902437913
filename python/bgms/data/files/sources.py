"""Text files and Excel sheets, as grids of cells."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from bgms.data.files.grid import Grid, Row
from bgms.data.findings import listing
from bgms.errors import DataError, DataWarning, warn

# Column names are too little text to tell one legacy code page from another.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE_LINES = 50


def read_text(file: Path, encoding: str | None, delimiter: str | None) -> Grid:
    """The fields of a delimited text file."""
    import clevercsv

    lines = list(io.StringIO(_decode(file, encoding).replace("\0", ""), newline=None))
    if delimiter is None:
        dialect = clevercsv.Sniffer().sniff("".join(lines[:_SAMPLE_LINES]), delimiters=_DELIMITERS)
        delimiter = dialect.delimiter if dialect else None
    if not delimiter:
        raise DataError(
            f"{file.name} has no columns separated by commas, semicolons, tabs or bars. Save it "
            "as CSV."
        )

    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{file.name}, line {line}, is not valid CSV: {error}. Look for a stray quotation mark."
        ) from None
    return Grid(file.name, rows, delimiter)


def _decode(file: Path, encoding: str | None) -> str:
    import charset_normalizer

    if encoding is not None:
        try:
            return file.read_text(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise DataError(f"{file.name} cannot be read with {encoding=}: {error}.") from None
    # Tables of symbols and numbers look like noise beside prose, so none is rejected as such.
    text = charset_normalizer.from_path(file, cp_isolation=_ENCODINGS, threshold=math.inf).best()
    if text is None:
        raise DataError(
            f"{file.name} is neither Unicode nor Western Windows text. Save it as UTF-8, or name "
            'its encoding, as in encoding="cp1251".'
        )
    return str(text)


def read_sheet(file: Path, sheet: str | None) -> Grid:
    """The cells of the named sheet, or of the first visible one that holds a table."""
    import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_path(file) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise DataError(
                    f"{file.name} has no sheet {sheet!r}. Its sheets are "
                    f"{listing(book.sheet_names)}."
                )
            shown = calamine.SheetVisibleEnum.Visible
            visible = [meta.name for meta in book.sheets_metadata if meta.visible == shown]
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in (visible if sheet is None else [sheet])
            ]
    except calamine.CalamineError as error:
        raise DataError(
            f"{file.name} cannot be read as an Excel workbook: {error}. If it opens in Excel, save "
            "it again as .xlsx with no password."
        ) from None

    tables = [found for found in sheets if found.height > 2 and found.width > 1]
    if len(tables) > 1:
        names = listing(table.name for table in tables)
        warn(
            f"{file.name} has tables on the sheets {names}. The first is read; choose with sheet=.",
            DataWarning,
        )
    if not (candidates := tables or sheets):
        return Grid(file.name, [])
    cells: Sequence[Sequence[object]] = candidates[0].to_python(
        skip_empty_area=False, preserve_errors=True
    )
    rows = [
        Row(number, [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row])
        for number, row in enumerate(cells, start=1)
    ]
    return Grid(file.name, rows)
