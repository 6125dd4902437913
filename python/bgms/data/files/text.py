"""Delimited text files. The header is found in the first lines, and pandas parses all below it."""

import csv
import io
import re
import warnings
from contextlib import suppress
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bgms.data.files.alignment import aligned, count_by_line
from bgms.data.files.cells import cell_value, decimal_mark
from bgms.data.files.expansion import allowance, require_room, unpacked
from bgms.data.files.grid import are_ticks, to_table
from bgms.data.files.header import Header, find_header
from bgms.data.files.refusals import undecodable
from bgms.data.labels import MISSING_MARKS, has_long_numbers
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.messages import Option

_MISSING = [*MISSING_MARKS, *map(str.upper, MISSING_MARKS), "NaN"]
_NO_MARK = "\x01"
# What a byte of text is taken to cost, as lines and then as a table.
_BYTE_COST = 10
# Before 3.1, the default parser of pandas may miss the float nearest to a long number.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)


def read_text(
    file: Path, member: str | None, encoding: str | None, delimiter: str | None, decimal: str | None
) -> pd.DataFrame:
    """The table in a text file, which may be compressed or the `member` of a zip archive."""
    content = _as_utf8(unpacked(file, allowance(file) // _BYTE_COST, member), file, encoding)
    delimiter = delimiter or _find_delimiter(content, file.name)
    if delimiter == " ":
        content = b"".join(b" ".join(line.split()) + b"\n" for line in io.BytesIO(content))
    elif not delimiter.isascii():
        # pandas needs a delimiter of one byte.
        content, delimiter = content.replace(delimiter.encode(), b"\x1f"), "\x1f"
    try:
        lines = map(bytes.decode, io.BytesIO(content))
        start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        header = find_header(((start.line_num, cells) for cells in start), file.name)
        require_room(file, content.count(b"\n"), len(header.names))
        cells = _parse(content.split(b"\n", header.line)[-1], delimiter, header, decimal)
    except (csv.Error, pd.errors.ParserError):
        line = max(np.flatnonzero(count_by_line(content, '"') % 2), default=0) + 1
        raise DataError(
            f"{file.name}, line {line}, opens a quotation mark that is never closed. Remove it."
        ) from None
    body, blank = aligned(cells, content, delimiter, header, file.name)
    return to_table(header, body, blank, file.name, decimal, commas_separate=delimiter == ",")


def _as_utf8(raw: bytes, file: Path, encoding: str | None) -> bytes:
    """The text, with one kind of line end."""
    from bs4.dammit import UnicodeDammit

    if encoding is None:
        text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    else:
        try:
            text = raw.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            cause = worded("with {}: {}", Option("encoding", encoding), error)
            raise undecodable(file, cause) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Some programs pad their files with NUL, at which pandas would end a field.
    content = text.replace("\0", "").encode()
    return content if content.endswith(b"\n") else content + b"\n"


def _find_delimiter(content: bytes, file_name: str) -> str:
    """The character that splits most lines into no more fields than their header has.

    Sniffers look for rows of one length, and so go wrong where rows stop at their last answer.
    """
    unquoted = re.sub(rb'"[^"]*"', b"x", content[:1_000_000]).decode(errors="ignore")
    lines = [line for line in unquoted.split("\n", 100)[:100] if line.strip()] or [""]

    # A line such as "2,5" may be one number, and so has no say.
    telling = [line for line in lines if not re.fullmatch(r"-?\d+,\d+", line)] or lines
    best = max(",\t;|", key=lambda mark: (_lines_split(telling, mark), mark != ","))
    words = [len(line.split()) for line in lines]
    are_columns = words[0] > 1 and {*words} <= {words[0], words[0] + 1}
    if _lines_split(lines, best) >= min(2, len(lines)) and (best in lines[0] or not are_columns):
        return best
    if not _lines_split(lines, " "):
        raise DataError(
            worded(
                "{} has no columns separated by commas, semicolons, tabs, bars or spaces. Name "
                "the character between its fields with {delimiter}.",
                file_name,
            )
        )
    return " "


def _lines_split(lines: list[str], delimiter: str) -> int:
    """Titles do not count, and a row may have one field more than the header for its name."""
    counts = [line.count(delimiter) for line in lines]
    table = [*dropwhile(lambda count: 2 * count <= max(counts), counts)]
    return sum(0 < count <= table[0] + 1 for count in table)


def _parse(body: bytes, delimiter: str, header: Header, decimal: str | None) -> pd.DataFrame:
    """The rows, padded or cut to one field more than the header has.

    For speed, pandas converts the columns that hold nothing but plain numbers. All others become
    categoricals of their text, and are read by the rules for cells.
    """
    width = len(header.names) + 1
    plain = {
        j: set(cells)
        for j, cells in enumerate(header.sample[:width])
        if not are_ticks(cells, len(cells))
    }
    mark = decimal or ("." if delimiter == "," else None)
    # The first rows may leave the mark in doubt. A number that has one is then read as text.
    with suppress(DataError):
        mark = mark or decimal_mark([("", x) for x in plain.values()], "", commas_separate=False)
    numeric = [j for j in plain if not any(isinstance(cell_value(x, mark), str) for x in plain[j])]
    content = f"{delimiter.join('x' * width)}\n".encode() + body
    read: Any = partial(
        pd.read_csv,
        sep=delimiter,
        header=0,
        names=range(width),
        index_col=False,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        **({} if _IS_EXACT else {"float_precision": "round_trip"}),
    )
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells: pd.DataFrame = read(
            io.BytesIO(content),
            usecols=range(width),
            dtype={j: object for j in range(width) if j not in numeric},
            na_values=dict.fromkeys(numeric, _MISSING),
            decimal=_NO_MARK if mark in (None, delimiter) else mark,
        )
    # Text may turn up further down, or an integer that is too long for a float.
    again = [j for j in numeric if cells[j].dtype.kind not in "if" or has_long_numbers(cells[j])]
    # A number in quotation marks may hold a line break, which must stay for the lines to add up.
    if breaks := body.count(b"\n") - len(cells):
        texts = (cells[j].tolist() for j in range(width) if j not in numeric)
        again = again if sum("".join(x).count("\n") for x in texts) == breaks else numeric
    if again:
        cells[again] = read(io.BytesIO(content), usecols=again, dtype=object)
    for j in cells.select_dtypes(object):
        positions, distinct = pd.factorize(cells[j].to_numpy())
        cells[j] = pd.Categorical.from_codes(positions, pd.Index(distinct, dtype=object))
    return cells
