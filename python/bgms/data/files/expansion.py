"""Unpacks files, and limits how large a file may become when it is read.

Formats that compress or repeat can describe billions of cells in a few hundred bytes. Real tables
are far less regular than that, so the limit grows with the size of the file.
"""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from bgms.data.files.refusals import choose, unreadable
from bgms.errors import DataError

_FREE_BYTES, _MOST_RATIO, _PART_BYTES = 500_000_000, 1000, 1_000_000
# What a cell is taken to cost in an array, and as an object of a sheet.
ARRAY_CELL_BYTES, SHEET_CELL_BYTES = 8, 100

COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
"""By the bytes that they start with."""

# zipfile raises a RuntimeError for a password, and for a compression that it lacks.
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def allowance(file: Path) -> int:
    """In bytes."""
    return max(_FREE_BYTES, _MOST_RATIO * file.stat().st_size)


def too_large(file: Path, extent: str = "") -> DataError:
    """The refusal of a file that is past its allowance. `extent` is a sentence on how."""
    return DataError(
        f"{file.name} is too large to read: its {file.stat().st_size:,} bytes would expand to more "
        f"than {allowance(file) // 10**6:,} MB. {extent}{' ' * bool(extent)}If the table really is "
        "that large, save it as a plain .csv."
    )


def require_room(file: Path, rows: int, columns: int) -> None:
    if rows * columns * ARRAY_CELL_BYTES > allowance(file):
        raise too_large(file, f"It has {rows:,} rows of {columns:,} columns.")


def unpacked(file: Path, most_bytes: int, member: str | None = None) -> bytes:
    """The bytes of a file, compressed or not, or those of the text table in a zip archive."""
    content = file.read_bytes()
    opener = next((x for start, x in COMPRESSIONS.items() if content.startswith(start)), None)
    if opener is None and file.suffix.lower() != ".zip":
        return content
    parts = []
    try:
        with opener(file) if opener else _open_member(file, member) as stream:
            while part := stream.read(_PART_BYTES):
                parts.append(part)
                if len(parts) * _PART_BYTES > most_bytes:
                    raise too_large(file)
    except _DAMAGE as error:
        raise unreadable(file, "compressed", error) from None
    return b"".join(parts)


def _open_member(file: Path, wanted: str | None) -> IO[bytes]:
    """A .txt beside a .csv is taken for its notes. macOS adds a hidden twin of each file."""
    archive = zipfile.ZipFile(io.BytesIO(file.read_bytes()))
    names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
    tables = [name for name in names if name.lower().endswith((".csv", ".tsv", ".tab"))]
    texts = [name for name in names if name.lower().endswith((".txt", ".dat"))]
    if not tables and not texts:
        raise DataError(f"{file.name} holds no text table. Unpack it, and read the file inside.")
    return archive.open(choose(file, tables + texts if wanted else tables or texts, wanted))
