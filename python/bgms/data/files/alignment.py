"""Checks that the fields of a text file lie below their names, since pandas pads and cuts rows."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bgms.data.files.cells import cell_value
from bgms.data.files.header import Header
from bgms.data.labels import as_level
from bgms.data.mentions import worded
from bgms.data.suspects import IDENTIFIER_NAME
from bgms.errors import DataError, DataWarning, warn

# Excel pads rows in blocks of this many, each to the length of the block's longest.
_EXCEL_BLOCK = 16
_REALIGN = worded(
    "Delete the line if it is a note. Otherwise add the separators that it lacks, or put quotation "
    "marks around a value that holds one. If the separator is wrong, name it with {delimiter}."
)


def aligned(
    cells: pd.DataFrame, content: bytes, delimiter: str, header: Header, file_name: str
) -> tuple[pd.DataFrame, Any]:
    """The cells with a column for each name, and which of their rows hold only separators."""
    width = len(header.names)
    named = max(j for j, name in enumerate(header.names, start=1) if name)
    # A row spans one line more than its cells have breaks. Separators within cells do not count.
    breaks, quoted = _occurrences(cells, "\n", delimiter)
    first = header.line + np.cumsum(breaks + 1) - breaks - 1
    counts, lines = count_by_line(content, delimiter), cache(content.splitlines)
    padding = f'{delimiter} \t"'
    filled = count_by_line(content, padding, others=True)
    fields = np.add.reduceat(counts, first) - quoted + 1
    for row in np.flatnonzero(breaks):
        span = range(first[row], first[row] + breaks[row] + 1)
        if _are_rows([counts[n] + 1 for n in span if filled[n] or counts[n]], fields[row], width):
            raise DataError(
                f"{file_name}, lines {span.start + 1} to {span.stop}, look like rows of data, but "
                "quotation marks join them into one. Remove the stray quotation mark on line "
                f"{span.start + 1}, or the line breaks if the lines are one answer."
            )
    blank = (filled[first] == 0) & (breaks == 0)
    if (fields[~blank] == width + 1).all() and (names := _row_names(cells[~blank], header)):
        body = cells[~blank].iloc[:, 1:].set_axis(range(width), axis="columns")
        return body.set_axis(pd.Index(names, name="row")), blank[~blank]
    wrong = (fields < named) & ~blank
    if wrong.any() and delimiter != " ":
        is_padded = any(lines()[n].endswith(delimiter.encode()) for n in (first + breaks)[~blank])
        wrong &= not _stop_early(fields[~blank], cells[0][~blank], named, is_padded=is_padded)
        if not wrong.any() and len(lone := first[(fields < named) & ~blank]) == 1:
            fault = f"{file_name}, line {lone[0] + 1}, is the only row that stops early"
            warn(f"{fault}. Its last answers are taken to be missing.", DataWarning)
    for row in np.flatnonzero((fields > width) & ~blank):
        line = lines()[first[row] + breaks[row]].decode()
        wrong[row] = fields[row] - line[len(line.rstrip(padding)) :].count(delimiter) > width
    if wrong.any():
        start, count = first[wrong][0], int(fields[wrong][0])
        fault = f"line {start + 1}, has {count} field{'s' * (count > 1)} in place of {width}"
        shown = lines()[start].decode()[:40]
        raise DataError(
            worded("{}, {}. It starts with {!r}. {}", file_name, fault, shown, _REALIGN)
        )
    kept = ~blank | (fields >= width)
    return (cells if kept.all() else cells[kept]).iloc[:, :width], blank[kept]


def count_by_line(content: bytes, characters: str, *, others: bool = False) -> Any:
    """How many of these ASCII characters each line has, or how many bytes of `others`."""
    wanted = characters.encode()
    unwanted = wanted if others else bytes(range(256)).translate(None, wanted + b"\n")
    kept = np.frombuffer(content.translate(None, unwanted), np.uint8)
    return np.diff(np.flatnonzero(kept == ord("\n")), prepend=-1) - 1


def _occurrences(cells: pd.DataFrame, *characters: str) -> Any:
    """How often each character occurs within the cells of each row."""
    found = np.zeros((len(characters), len(cells)), np.intp)
    for _, column in cells.select_dtypes("category").items():
        for total, character in zip(found, characters, strict=True):
            if any(counts := [text.count(character) for text in column.cat.categories.tolist()]):
                total += np.array(counts)[column.cat.codes]
    return found


def _are_rows(counts: list[int], fields: int, width: int) -> bool:
    """Whether lines with so many fields could each be a row, as those of a long answer cannot.

    Such an answer shares the row's separators between its first line and its last.
    """
    fewest = min(counts)
    return fewest in (fields, width) and 2 * counts.count(fewest) > len(counts) > 1


def _stop_early(fields: Any, starts: "pd.Series[Any]", width: int, *, is_padded: bool) -> bool:
    """Whether short rows are the writer's habit of stopping at the last answer, and no damage.

    A line break in an answer leaves two rows that add up to a whole one, of which the second
    `starts` with words of its own. If all rows are equally short, the header has a name too many.
    A lone short row may be a note if it has one field, or the end of a file that was cut off.
    """
    is_rest = starts.astype(str).str.match(r"\D", na=False) & ~starts.duplicated(keep=False)
    halves = np.r_[False, (fields[:-1] + fields[1:] == width + 1) & is_rest.to_numpy()[1:], False]
    short = (fields < width) & ~halves[:-1] & ~halves[1:]
    may_be_damage = fields[-1] < width or fields.min() == 1 or halves.any()
    fewest = _EXCEL_BLOCK if is_padded else 1 + may_be_damage
    return bool(fields.min() < fields.max() and short.sum() >= fewest)


def _row_names(cells: pd.DataFrame, header: Header) -> list[Any]:
    """R's write.table starts each row with its name, for which the header has no field."""
    names = [as_level(cell_value(cell, ".")) for cell in cells[0]]
    are_names = len(set(names)) == len(names) and not any(isinstance(x, float) for x in names)
    has_last = any(cell != "" and not pd.isna(cell) for cell in cells.iloc[:, -1])
    return names if are_names and has_last and not IDENTIFIER_NAME.search(header.names[0]) else []
