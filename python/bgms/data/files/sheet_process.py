"""The program that reads a workbook, in a process of its own with a limit on its memory.

calamine builds a whole sheet before it tells the size, and aborts if it is refused the memory. This
file imports nothing of bgms, so that it starts in a moment. It reads the arguments of `read` from
standard input, and writes the outcome to standard output, both pickled.
"""

import pickle
import sys
from contextlib import suppress
from typing import Any


def read(path: str, sheet: str | None, most_cells: int) -> dict[str, Any]:
    """The `names` of all sheets and of those with `tables`, and the chosen one's `end` and `cells`.

    If calamine refuses the file, there is only its `error`.
    """
    import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            names, shown = book.sheet_names, calamine.SheetVisibleEnum.Visible
            visible = [meta.name for meta in book.sheets_metadata if meta.visible == shown]
            wanted = visible if sheet is None else [name for name in names if name == sheet]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
    except calamine.CalamineError as error:
        return {"error": str(error)}
    tables = [found for found in sheets if found.height > 2 and found.width > 1]
    chosen = next(iter(tables or sheets), None)
    rows, columns = (last + 1 for last in (chosen and chosen.end) or (-1, -1))
    cells = []
    if chosen is not None and rows * columns <= most_cells:
        cells = [
            [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
            for row in chosen.to_python(skip_empty_area=False, preserve_errors=True)
        ]
    found = {"names": names, "tables": [table.name for table in tables]}
    return found | {"end": (rows, columns), "cells": cells}


def _limit_memory(most_bytes: int) -> None:
    """Windows has no such limit, and a lower one that is in force stays."""
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))


if __name__ == "__main__":
    sys.path[:], most_bytes, arguments = pickle.load(sys.stdin.buffer)
    _limit_memory(most_bytes)
    pickle.dump(read(*arguments), sys.stdout.buffer)
