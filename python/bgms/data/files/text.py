"""Delimited text files."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from bgms.data.files.bulk import Rest, read_in_bulk
from bgms.data.files.grid import Grid, Row, to_table
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.messages import Option

_ENCODINGS = ["utf-8", "windows-1252"]
_DELIMITERS = [",", ";", "\t", "|", " "]
_SAMPLE_LINES = 50
_START = re.compile(r"(?:.*\n){100}")


def read_text(
    file: Path, encoding: str | None, delimiter: str | None, decimal: str | None
) -> pd.DataFrame:
    """The table in a delimited text file."""
    text, encoding = _decode(file, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Some programs pad their files with NUL, at which pandas would end a field.
    if padded := "\0" in text:
        text = text.replace("\0", "")
    start = match[0] if (match := _START.match(text)) else text
    delimiter = delimiter or _find_delimiter(start, file.name)
    if len(start) < len(text) and not padded and delimiter.isascii():
        breaks = text.count("\n", len(start), -1)
        rest = Rest(file, encoding, breaks + 1, text.count(delimiter, len(start)))
        with suppress(ValueError):
            return read_in_bulk(_grid(start[:-1], delimiter, file.name), rest, decimal)
    return to_table(_grid(text, delimiter, file.name), decimal)


def _grid(text: str, delimiter: str, file_name: str) -> Grid:
    lines = [f"{line.strip() if delimiter == ' ' else line}\n" for line in text.split("\n")]
    return Grid(file_name, list(_rows(lines, delimiter, file_name)), delimiter)


def _decode(file: Path, encoding: str | None) -> tuple[str, str]:
    """The text and its encoding."""
    from bs4.dammit import UnicodeDammit

    if encoding is not None:
        try:
            return file.read_text(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, UnicodeError) as error:
            given = Option("encoding", encoding, python=f"{encoding=}")
            raise DataError(
                worded("{} cannot be read with {}: {}.", file.name, given, error)
            ) from None
    text = UnicodeDammit(file.read_bytes(), user_encodings=_ENCODINGS)
    # Any other encoding is a statistical guess, for which column names are too little text.
    trusted = text.original_encoding in (text.detector.sniffed_encoding, *_ENCODINGS)
    if text.unicode_markup is None or text.contains_replacement_characters or not trusted:
        raise DataError(
            worded(
                "{} is neither Unicode nor Western Windows text. Save it as UTF-8, or name its "
                "encoding, as in {}.",
                file.name,
                Option("encoding", "cp1251"),
            )
        )
    return text.unicode_markup, str(text.original_encoding)


def _find_delimiter(text: str, file_name: str) -> str:
    import clevercsv

    sample = "\n".join(text.split("\n")[:_SAMPLE_LINES])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_DELIMITERS)
    if dialect is None or not dialect.delimiter:
        raise DataError(
            worded(
                "{} has no columns separated by commas, semicolons, tabs, bars or spaces. Name "
                "the character between its fields with {delimiter}.",
                file_name,
            )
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
    if len(lines) < 2 or fields < 2:
        return False
    separator = None if delimiter == " " else delimiter
    counts = [len(line.split(separator)) for line in lines if line.strip()]
    return min(counts) >= fields and 2 * counts.count(min(counts)) > len(counts)
