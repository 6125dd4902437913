"""Reads a codebook as people type and save it, and refuses its typing errors."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from bgms import _core
from bgms.data.codebook.cells import FIELDS, joined, split
from bgms.data.files.sheets import read_cells
from bgms.data.findings import listing
from bgms.data.frames import Frame, as_frame
from bgms.data.labels import aliases, as_level, loose_key
from bgms.data.variables import ROLES, TYPES, Entry, Level, Name
from bgms.errors import DataError
from bgms.spreadsheets import unescaped

Record: TypeAlias = dict[str, dict[str, str]]
"""The cells of a codebook that are filled in, by row and by column."""

_HEADINGS = (*FIELDS, "found", "doubt")
_MOST_ERRORS = 12


def as_record(codebook: object) -> Record:
    """The text of a table, of a CSV file or workbook, or of a dict of rows by name."""
    rows = iter([[_text(cell) for cell in row] for row in _rows(codebook)])
    header = next((keys for row in rows if "role" in (keys := list(map(_key, row)))), None)
    if header is None:
        raise DataError(f"The codebook needs a row of headings, such as {listing(FIELDS)}.")
    for heading in (heading for heading in header if heading not in _HEADINGS):
        if near := get_close_matches(heading, FIELDS, n=1, cutoff=0.7):
            raise DataError(
                f"The codebook has the heading {heading!r}. Did you mean {near[0]!r}? The headings "
                f"are {listing(FIELDS)}."
            )
    # The names stand before the other cells. Anything before them is a table's row numbers.
    first = min(j for j, heading in enumerate(header) if heading in _HEADINGS)
    place = header.index("column") if "column" in header else first - 1
    record: Record = {}
    for row in rows:
        texts = dict(zip(header, map(str.strip, row), strict=False))
        cells = {field: texts[field] for field in FIELDS if texts.get(field)}
        if cells and (not 0 <= place < len(row) or row[place] in record):
            fault = (
                f"two rows for {row[place]!r}" if 0 <= place < len(row) else "a row with no name"
            )
            raise DataError(f"The codebook has {fault}. Give each column of the data one row.")
        if cells:
            record[row[place]] = cells
    return record


def read_codebook(codebook: object, frame: Frame) -> dict[Name, Entry]:
    """The entry of each column of `frame` that the codebook lists, in the codebook's order."""
    if codebook is None:
        return {}
    names = {loose_key(str(name)): name for name in frame.names}
    exact, entries, errors = {str(name): name for name in frame.names}, {}, []
    for row, cells in as_record(codebook).items():
        name = exact.get(row, names.get(loose_key(row)))
        try:
            if name is not None and name not in entries:
                entries[name] = _entry(cells, name, frame)
            elif name is not None:
                raise ValueError(f"is a second row for {name!r}.")
            elif _key(cells.get("role", "unused")) != "unused":
                raise ValueError(f"names no column of the data. {frame.hint(row)}")
        except ValueError as error:
            errors.append(f"Row {row!r} of the codebook {error}")
    if len(errors) > _MOST_ERRORS:
        errors[_MOST_ERRORS:] = [f"{len(errors) - _MOST_ERRORS} more of its rows have errors."]
    if errors or not entries:
        raise DataError("\n".join(errors) or "The codebook lists no column of the data.")
    return entries


def in_one_network(book: Mapping[Name, Entry], frame: Frame) -> dict[Name, Entry]:
    """The codebook as a model with no order in time reads it.

    A person's rows are a cluster. In one person's series, the rows of a day are. People who are too
    few to be clusters are a covariate, if they are typed as unordered.
    """
    people = [name for name in with_role(book, "person") if name in frame.positions]
    is_one_person = bool(people) and all(frame.series(name).nunique() == 1 for name in people)
    days = [name for name in with_role(book, "day") if name in frame.positions]
    roles = {"person": "unused" if is_one_person else "cluster", "day": "unused", "time": "unused"}
    if is_one_person and all(frame.series(name).nunique() >= _core.MIN_CLUSTERS for name in days):
        roles["day"] = "cluster"
    if len(people) == 1 and book[people[0]].type == "unordered":
        is_few = 1 < frame.series(people[0]).nunique() < _core.MIN_CLUSTERS
        roles |= {"person": "covariate"} if is_few else {}
    return {name: replace(x, role=roles.get(x.role, x.role)) for name, x in book.items()}


def with_role(entries: Mapping[Name, Entry], role: str) -> list[Name]:
    return [name for name, entry in entries.items() if entry.role == role]


def _entry(cells: Mapping[str, str], name: Name, frame: Frame) -> Entry:
    role, kind = (_key(cells.get(field, "")).replace("_", "-") for field in ("role", "type"))
    for field, value, allowed in (("role", role, ROLES), ("type", kind, TYPES)):
        if value not in ("", *allowed):
            raise ValueError(
                f"has {cells[field]!r} as its {field}. Allowed are {listing(allowed)}."
            )
    levels, codes = _lists(cells, frame.series(name)) if name in frame.positions else ((), ())
    label, question, scale = (cells.get(field, "") for field in ("label", "question", "scale"))
    return Entry(role or "unused", kind, levels, codes, label, question, scale, listed=True)


def _lists(cells: Mapping[str, str], series: "pd.Series[Any]") -> list[tuple[Level, ...]]:
    """The levels and the missing values, as values of the column."""
    if not cells.keys() & {"levels", "missing_values"}:
        return [(), ()]
    values = list(map(as_level, series.dropna().drop_duplicates().tolist()))
    known = {key for value in values for key in (*aliases(value), loose_key(str(value)))}
    levels, codes = (split(cells.get(field, ""), known) for field in ("levels", "missing_values"))
    if len(levels) == 1 or len(set(levels)) < len(levels):
        raise ValueError(
            f"has {cells['levels']!r} as its levels. List two or more of {listing(values)} from "
            "low to high, each once, with < between them."
        )
    # A code need not occur, but one that is mistyped would leave the real code to be an answer.
    listed = set(map(loose_key, [*levels, *codes]))
    unlisted = [key for key in known - listed if isinstance(key, str)]
    is_whole = all(isinstance(value, int) for value in values)
    for code in (_level(code) for code in codes if loose_key(code) not in known):
        is_garbled = is_whole and not isinstance(code, int) and re.search(r"\d", str(code))
        if is_garbled or get_close_matches(str(code).casefold(), unlisted, cutoff=0.8):
            raise ValueError(
                f"has {cells['missing_values']!r} as its missing_values. List some of "
                f"{listing(values)}, with | between them."
            )
    truths = {str(value).lower(): value for value in values if isinstance(value, bool)}
    return [tuple(truths.get(x.lower(), _level(x)) for x in texts) for texts in (levels, codes)]


def _level(text: str) -> Level:
    return text if isinstance(key := loose_key(text), str) else as_level(key)


def _rows(codebook: Any) -> Iterable[Sequence[object]]:
    if isinstance(codebook, str | PathLike):
        return (
            [unescaped(cell) for cell in row] for row in _file_rows(Path(codebook).expanduser())
        )
    if isinstance(codebook, Mapping):
        codebook = pd.DataFrame.from_dict(dict(codebook), orient="index", dtype=object)
    if isinstance(codebook, pd.DataFrame):
        return [["", *codebook.columns], *codebook.itertuples(name=None)]
    if not hasattr(codebook, "columns"):
        raise TypeError(f"codebook must be a table or a path, not {type(codebook).__name__}.")
    frame = as_frame(codebook)
    return [frame.names, *zip(*map(frame.series, frame.names), strict=True)]


def _file_rows(file: Path) -> Iterable[Sequence[object]]:
    from bs4.dammit import UnicodeDammit

    if file.stat().st_size and file.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        return list(read_cells(file, None)["cells"])
    text = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    beside_role = re.search(r"""(?i)([,;\t|])[ "]*role\b|\brole[ "]*([,;\t|])""", text)
    delimiter = beside_role[1] or beside_role[2] if beside_role else ","
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)


def _text(cell: Any) -> str:
    if isinstance(cell, list | tuple):
        return joined(map(as_level, cell))
    return cell if isinstance(cell, str) else "" if pd.isna(cell) else str(as_level(cell))


def _key(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())
