"""Delimited text files, as grids of cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from bgms.data.files.grid import Grid, Row
from bgms.errors import DataError

_ENCODINGS = ["utf-8", "windows-1252"]
_DELIMITERS = [",", ";", "\t", "|", " "]
_SAMPLE_LINES = 50


def read_text(file: Path, encoding: str | None, delimiter: str | None) -> Grid:
    """The fields of a delimited text file."""
    lines = list(io.StringIO(_decode(file, encoding).replace("\0", ""), newline=None))
    delimiter = delimiter or _find_delimiter(lines, file.name)
    if delimiter == " ":
        lines = [f"{line.strip()}\n" for line in lines]
    return Grid(file.name, list(_rows(lines, delimiter, file.name)), delimiter)


def _decode(file: Path, encoding: str | None) -> str:
    from bs4.dammit import UnicodeDammit

    if encoding is not None:
        try:
            return file.read_text(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise DataError(f"{file.name} cannot be read with {encoding=}: {error}.") from None
    text = UnicodeDammit(file.read_bytes(), user_encodings=_ENCODINGS)
    # Any other encoding is a statistical guess, for which column names are too little text.
    trusted = text.original_encoding in (text.detector.sniffed_encoding, *_ENCODINGS)
    if text.unicode_markup is None or text.contains_replacement_characters or not trusted:
        raise DataError(
            f"{file.name} is neither Unicode nor Western Windows text. Save it as UTF-8, or name "
            'its encoding, as in encoding="cp1251".'
        )
    return text.unicode_markup


def _find_delimiter(lines: Sequence[str], file_name: str) -> str:
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("".join(lines[:_SAMPLE_LINES]), delimiters=_DELIMITERS)
    if dialect is None or not dialect.delimiter:
        raise DataError(
            f"{file_name} has no columns separated by commas, semicolons, tabs, bars or spaces. "
            "Name the character between its fields with delimiter=."
        )
    return str(dialect.delimiter)


def _rows(lines: Sequence[str], delimiter: str, file_name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 1
    try:
        for cells in reader:
            if _are_rows(lines[first - 1 : reader.line_num], delimiter, len(cells)):
                raise DataError(
                    f"{file_name}, lines {first} to {reader.line_num}, look like rows of data, but "
                    "quotation marks join them into one. Remove the stray quotation mark on line "
                    f"{first}, or the line breaks if the lines are one answer."
                )
            yield Row(first, cells)
            first = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{file_name}, line {first}, is not valid CSV: {error}. Look for a stray "
            "quotation mark."
        ) from None


def _are_rows(lines: Sequence[str], delimiter: str, fields: int) -> bool:
    """Whether the lines of one record could each be a record, as those of a long answer cannot.

    Such an answer shares the record's delimiters between its first line and its last.
    """
    if len(lines) < 2 or fields < 2 or delimiter == " ":
        return False
    counts = [line.count(delimiter) + 1 for line in lines if line.strip()]
    return min(counts) >= fields and 2 * counts.count(min(counts)) > len(counts)
