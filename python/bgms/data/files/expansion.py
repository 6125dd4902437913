"""How large a file may become when it is read.

Formats that compress or repeat can describe billions of cells in a few hundred bytes. Real tables
are far less regular than that, so the limit grows with the size of the file.
"""

from pathlib import Path

from bgms.data.findings import listing
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.messages import Option

_FREE_BYTES, _MOST_RATIO = 500_000_000, 1000
# What a cell is taken to cost in an array, and as an object of a sheet.
ARRAY_CELL_BYTES, SHEET_CELL_BYTES = 8, 100


def allowance(file: Path) -> int:
    """In bytes."""
    return max(_FREE_BYTES, _MOST_RATIO * file.stat().st_size)


def too_large(file: Path, extent: str = "") -> DataError:
    """The refusal of a file that is past its allowance. `extent` is a sentence on how."""
    return DataError(
        f"{file.name} is too large to read: its {file.stat().st_size:,} bytes would expand to more "
        f"than {allowance(file) // 10**6:,} MB. {extent}{' ' * bool(extent)}If the table really is "
        "that large, save it as .csv."
    )


def require_room(file: Path, rows: int, columns: int) -> None:
    if rows * columns * ARRAY_CELL_BYTES > allowance(file):
        raise too_large(file, f"It declares {rows:,} rows of {columns:,} columns.")


def choose(file: Path, parts: str, names: list[str], wanted: str | None) -> str:
    """The wanted part of a file that holds several, or its only one."""
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    example = Option("sheet", names[0])
    raise DataError(
        worded("{} holds the {} {}. Name one, as in {}.", file.name, parts, listing(names), example)
    )
