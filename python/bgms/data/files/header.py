"""Finds the header among the first rows of a text file or a sheet, and names the columns by it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

from bgms.data.declared import Declared
from bgms.data.files.cells import parse_number, tidy
from bgms.data.findings import listing
from bgms.data.labels import MISSING_MARKS
from bgms.errors import DataError

_SAMPLE_ROWS, _MOST_HEADER_ROWS = 100, 4
_DATE_OR_TIME = re.compile(r"\d+([-/.])\d+\1\d+|\d+:\d\d")


class Header(NamedTuple):
    """The columns' names, which may be empty, and what else the header says of them.

    It ends on `line`, and `sample` holds the first cells of each column below it.
    """

    names: list[str]
    declared: list[Declared]
    line: int
    sample: list[Sequence[str]]


def find_header(rows: Iterable[tuple[int, Sequence[object]]], file_name: str) -> Header:
    """The header in these rows, each of which comes with the number of its last line."""
    tidied = ((n, line, list(map(tidy, cells))) for n, (line, cells) in enumerate(rows))
    filled = list(islice((row for row in tidied if any(row[2])), _SAMPLE_ROWS))
    texts = [cells for _, _, cells in filled]
    counts = [sum(map(bool, cells)) for cells in texts]
    # Titles and notes are at most half as full as the fullest row.
    last = start = next((j for j, count in enumerate(counts) if 2 * count > max(counts)), 0)
    while last + 1 < min(len(texts), start + _MOST_HEADER_ROWS) and _continues(texts[last:]):
        last += 1
    if last + 1 >= len(texts):
        raise DataError(f"{file_name} has no rows of data below a row of column names.")
    _require_names(texts[start], f"{file_name}, line {filled[start][1]}")
    first = last
    while first and _can_head(texts[first - 1], texts[max(first, start)]):
        is_apart = filled[first][0] - filled[first - 1][0] > 1
        if is_apart and counts[first - 1] < counts[max(first, start)]:
            break
        first -= 1
    header = [cells for cells in texts[first : last + 1] if not _holds_import_codes(cells)]
    names, declared = _name_columns(header or texts[last : last + 1])
    sample = list(zip_longest(*texts[last + 1 :], fillvalue=""))
    return Header(names, declared, filled[last][1], [*sample])


def _holds_import_codes(cells: list[str]) -> bool:
    """Qualtrics ends its header with such a row."""
    return all(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in cells if cell)


def _is_number(cell: str) -> bool:
    """Dates and times count too."""
    return any(parse_number(cell, m) is not None for m in ".,") or bool(_DATE_OR_TIME.match(cell))


def _continues(rows: list[list[str]]) -> bool:
    """Whether the second row belongs to the header in the first: questions, units or sub-items.

    Such a row has words where the rows below have numbers or a fixed set of other labels, or where
    the header has a gap. Hardly any of its cells could be an answer.
    """
    if any(map(_holds_import_codes, rows[1:3])):
        return True
    foreign = familiar = 0
    for j, (name, cell, *below) in enumerate(zip_longest(*rows, fillvalue="")):
        if cell.casefold() in MISSING_MARKS:
            continue
        answers = Counter(x for x in below if x.casefold() not in MISSING_MARKS)
        # A column of ticks repeats its heading in every cell that is filled.
        if _is_number(cell) or (cell in answers and len(answers) > 1):
            familiar += 1
        elif (j and not name) or (cell not in answers and _admits_no_new_words(answers)):
            foreign += 1
    return foreign >= min(2, sum(map(bool, rows[1]))) and foreign >= 10 * familiar


def _admits_no_new_words(answers: Counter[str]) -> bool:
    """Whether a column holds numbers, or so few lone labels that another would be a surprise."""
    numbers = sum(count for answer, count in answers.items() if _is_number(answer))
    lone = sum(count == 1 for count in answers.values())
    return 2 * numbers > answers.total() or 10 * (lone + 1) <= answers.total()


def _can_head(upper: list[str], lower: list[str]) -> bool:
    """A title fills the first cell only, and a detail such as "Exported, 3 May" the first two."""
    if any(upper[2:]):
        return True
    return any(upper[1:]) and not (upper[0] and lower[0] and any(lower[2:]))


def _name_columns(rows: list[list[str]]) -> tuple[list[str], list[Declared]]:
    """The top row names a column, unless its cell is a heading that is shared with a neighbour."""
    columns = [[" ".join(x.split()) for x in cells] for cells in zip_longest(*rows, fillvalue="")]
    if len(rows) == 1:
        return rows[0], [Declared()] * len(columns)
    # A merged cell is stored in the first of its columns, and reaches no further than one above it.
    for left, column in pairwise(columns):
        for level in range(len(rows) - 1):
            if not column[level] and any(column[level:]) and column[:level] == left[:level]:
                column[level] = left[level] if any(left[level + 1 :]) else ""
    tops = [column[0] for column in columns]
    shared = [not top or tops[max(j - 1, 0) : j + 2].count(top) > 1 for j, top in enumerate(tops)]
    uses = Counter(text for column in columns for text in set(column))
    # A full second row of distinct names prevails over one that is mostly headings or sentences.
    wordy = sum(top.count(" ") > 2 and " " not in second for top, second, *_ in columns)
    is_full = all(second and uses[second] == 1 for _, second, *_ in columns)
    names, declared = [], []
    for column, is_shared in zip(columns, shared, strict=True):
        parts = [text for text in dict.fromkeys(column) if text]
        distinct = [text for text in parts if uses[text] == 1]
        if is_full and 2 * max(sum(shared), wordy) > len(columns):
            name = column[1]
        elif is_shared:
            name = distinct[0] if distinct else " - ".join(parts)
        else:
            name = column[0]
        names.append(name)
        question = next((text for text in reversed(distinct) if text != name), "")
        declared.append(Declared(question, heading=column[0] if is_shared else ""))
    return names, declared


def _require_names(cells: list[str], place: str) -> None:
    """Numbers pass for column names only if they count up, as item numbers and years do."""
    cells = list(filter(None, cells))
    readings = [parse_number(cell.replace(",", "."), ".") for cell in cells]
    numbers = [number for number in readings if number is not None]
    if 2 * len(numbers) > len(cells) and any(b - a != 1 for a, b in pairwise(numbers)):
        raise DataError(
            f"{place}, should name the columns, but holds numbers: {listing(cells, most=5)}. Add "
            "a row of column names above the data."
        )
