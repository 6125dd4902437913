"""The program that reads a workbook, in a process of its own with a limit on its memory.

calamine builds a whole sheet before it tells the size, and aborts if it is refused the memory. This
file imports nothing of bgms, so that it starts in a moment. It reads the arguments of `read` from
standard input, and writes the outcome to standard output, both pickled.
"""

import pickle
import re
import sys
import zipfile
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import fromstring

# A cell with a formula, whose value is absent or empty. In a cell of text, empty is a result.
_NO_RESULT = re.compile(rb'<c r="(\w+)"([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(<v ?/>|<v></v>)?</c>')


def read(path: str, sheet: str | None, most_cells: int) -> dict[str, Any]:
    """The `names` of all sheets and of those with `tables`, and what the chosen one holds."""
    import python_calamine as calamine

    with calamine.CalamineWorkbook.from_path(path) as book:
        names, shown = book.sheet_names, calamine.SheetVisibleEnum.Visible
        visible = [meta.name for meta in book.sheets_metadata if meta.visible == shown]
        wanted = [sheet] if sheet in names else visible or names
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
    tables = [found for found in sheets if found.height > 2 and found.width > 1]
    chosen = (tables or sheets)[0]
    rows, columns = (last + 1 for last in chosen.end or (-1, -1))
    cells = []
    if rows * columns <= most_cells:
        cells = [
            [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
            for row in chosen.to_python(skip_empty_area=False, preserve_errors=True)
        ]
    found = {"names": names, "tables": [table.name for table in tables], "end": (rows, columns)}
    return found | {"cells": cells, "uncomputed": _uncomputed(path, chosen.name)}


def _uncomputed(path: str, sheet: str) -> list[str]:
    """The cells of an .xlsx sheet whose formulas have no result, which calamine reads as empty."""
    if not zipfile.is_zipfile(path) or not zipfile.Path(path, "xl/workbook.xml").exists():
        return []
    with zipfile.ZipFile(path) as book:
        entries = fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        entry = next(entry for entry in entries if entry.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
        target = next(found.attrib["Target"] for found in links if found.get("Id") == link)
        content = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    cells = _NO_RESULT.findall(content) if b"</f>" in content else []
    return [place.decode() for place, tag, value in cells if not (value and b't="str"' in tag)]


if __name__ == "__main__":
    sys.path[:], most_bytes, arguments = pickle.load(sys.stdin.buffer)
    # Windows has no limit on memory, and a lower one that is in force stays.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    pickle.dump(read(*arguments), sys.stdout.buffer)
