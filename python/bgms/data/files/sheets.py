"""Spreadsheets, as grids of cells."""

from collections.abc import Sequence
from pathlib import Path

from bgms.data.files.grid import Grid, Row
from bgms.data.findings import listing
from bgms.data.mentions import worded
from bgms.errors import DataError, DataWarning, warn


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
            worded(
                "{} has tables on the sheets {}. The first is read; choose with {sheet}.",
                file.name,
                names,
            ),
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
