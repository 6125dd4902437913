"""Spreadsheets."""

import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bgms.data.files import sheet_process
from bgms.data.files.cells import tidy
from bgms.data.files.expansion import SHEET_CELL_BYTES, allowance, too_large
from bgms.data.files.grid import to_table
from bgms.data.files.header import find_header
from bgms.data.files.refusals import choose, unreadable
from bgms.data.findings import listing
from bgms.data.mentions import worded
from bgms.errors import DataError, DataWarning, warn
from bgms.messages import Option

# How Rust, Python and calamine say that a sheet does not fit.
_NO_ROOM = re.compile("memory allocation|capacity overflow|MemoryError|Cell limit exceeded")
_STRAY_CELLS = "Delete any cells far below or beside the table, and any sheets that are not needed."


def read_sheet(file: Path, sheet: str | None, decimal: str | None) -> pd.DataFrame:
    """The table on the named sheet, or on the first visible one that has one."""
    book = read_cells(file, sheet)
    if sheet is not None:
        choose(file, book["names"], sheet)
    if book["uncomputed"]:
        raise DataError(
            f"{file.name} has formulas whose results were never stored, in the cells "
            f"{listing(book['uncomputed'], most=5)}. Open it in Excel or LibreOffice and save it."
        )
    if len(book["tables"]) > 1:
        several = f"{file.name} has tables on the sheets {listing(book['tables'])}."
        sheets = Option("sheet", ..., choices=tuple(book["tables"]))
        warn(worded("{} The first is read; choose with {}.", several, sheets), DataWarning)
    header = find_header(enumerate(book["cells"], start=1), file.name)
    rows = book["cells"][header.line :]
    blank = np.array([not any(map(tidy, row)) for row in rows])
    return to_table(header, pd.DataFrame(rows, dtype=object), blank, file.name, decimal)


def read_cells(file: Path, sheet: str | None) -> dict[str, Any]:
    """What `sheet_process.read` returns. If it fails, its last words say why."""
    most_cells = allowance(file) // SHEET_CELL_BYTES
    # The limit is on address space, and a growing vector reserves up to twice what it holds.
    request = sys.path, 2 * allowance(file), (str(file), sheet, most_cells)
    command = [sys.executable, "-P", sheet_process.__file__]
    done = subprocess.run(command, input=pickle.dumps(request), capture_output=True, check=False)
    if done.returncode:
        words = done.stderr.decode(errors="replace").strip() or "its reader was stopped"
        if _NO_ROOM.search(words):
            raise too_large(file, _STRAY_CELLS)
        raise unreadable(file, "Excel", words.splitlines()[-1].split("Error: ", 1)[-1])
    book: dict[str, Any] = pickle.loads(done.stdout)
    rows, columns = book["end"]
    if rows * columns > most_cells:
        raise too_large(file, f"It reaches row {rows:,} and column {columns:,}. {_STRAY_CELLS}")
    return book
