"""Spreadsheets, as grids of cells."""

import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from bgms.data.files import sheet_process
from bgms.data.files.expansion import SHEET_CELL_BYTES, allowance, too_large
from bgms.data.files.grid import Grid, Row
from bgms.data.findings import listing
from bgms.data.mentions import worded
from bgms.errors import DataError, DataWarning, warn

# How Rust, Python and calamine say that a sheet does not fit.
_NO_ROOM = re.compile("memory allocation|capacity overflow|MemoryError|Cell limit exceeded")
_STRAY_CELLS = "Delete any cells far below or beside the table, and any sheets that are not needed."


def read_sheet(file: Path, sheet: str | None) -> Grid:
    """The cells of the named sheet, or of the first visible one that holds a table."""
    most_cells = allowance(file) // SHEET_CELL_BYTES
    book = _read_apart(file, sheet, most_cells)
    if "error" in book:
        if _NO_ROOM.search(book["error"]):
            raise too_large(file, _STRAY_CELLS)
        raise DataError(
            f"{file.name} cannot be read as an Excel workbook: {book['error']}. If it opens in "
            "Excel, save it again as .xlsx with no password."
        )
    if sheet is not None and sheet not in book["names"]:
        raise DataError(
            f"{file.name} has no sheet {sheet!r}. Its sheets are {listing(book['names'])}."
        )
    rows, columns = book["end"]
    if rows * columns > most_cells:
        raise too_large(file, f"It reaches row {rows:,} and column {columns:,}. {_STRAY_CELLS}")
    if len(book["tables"]) > 1:
        warn(
            worded(
                "{} has tables on the sheets {}. The first is read; choose with {sheet}.",
                file.name,
                listing(book["tables"]),
            ),
            DataWarning,
        )
    return Grid(file.name, [Row(*numbered) for numbered in enumerate(book["cells"], start=1)])


def _read_apart(file: Path, sheet: str | None, most_cells: int) -> dict[str, Any]:
    """What `sheet_process.read` returns, or the last words of its process as an `error`."""
    # The limit is on address space, and a growing vector reserves up to twice what it holds.
    request = sys.path, 2 * allowance(file), (str(file), sheet, most_cells)
    command = [sys.executable, "-P", sheet_process.__file__]
    done = subprocess.run(command, input=pickle.dumps(request), capture_output=True, check=False)
    if done.returncode == 0:
        return dict(pickle.loads(done.stdout))
    words = done.stderr.decode(errors="replace").strip() or "its reader was stopped"
    return {"error": words if _NO_ROOM.search(words) else words.splitlines()[-1]}
