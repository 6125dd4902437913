"""Numbers as people write them: with a decimal point or comma, and with grouped thousands."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bgms.data.labels import as_number, has_long_numbers
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.messages import Option

_GROUP_MARKS = {".": ", '’", ",": ". '’"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{groups}]\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, groups in _GROUP_MARKS.items()
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", groups) for mark, groups in _GROUP_MARKS.items()}


def parse_number(text: str, decimal: str) -> float | None:
    """The number that the text spells with this decimal mark, if it spells one."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if _NUMBER[decimal].fullmatch(text.strip()) is None:
        return None
    return as_number(text.translate(_TO_PYTHON[decimal]))


def narrowed(numbers: NDArray[np.float64]) -> NDArray[np.float64] | NDArray[np.int64]:
    """The numbers as integers, if all are there and whole."""
    whole = (numbers == np.rint(numbers)).all() and not has_long_numbers(numbers)
    return numbers.astype(np.int64) if whole else numbers


def decimal_mark(
    columns: Sequence[tuple[str, Iterable[object]]], file_name: str, *, commas_separate: bool
) -> str | None:
    """The one decimal mark that the cells of these named columns agree on, if they need one.

    "1,5" and "1,234.5" each allow one mark only, and settle "1,234", which allows both.
    """
    proof: dict[str, str] = {}
    doubt: dict[str, str] = {}
    for mark, other in (".,", ",."):
        for name, text in _cells_with(mark, columns):
            if parse_number(text, mark) is None:
                continue
            quoted = f"{text!r} in column {name!r}"
            if parse_number(text, other) is None:
                proof[mark] = quoted
                break
            doubt.setdefault(mark, quoted)

    if len(proof) == 2:
        cause = f"has both a decimal point, {proof['.']}, and a decimal comma, {proof[',']}"
    elif commas_separate and "," in proof:
        cause = f"has {proof[',']}, which may be a decimal comma or a list of answers"
    elif proof:
        return next(iter(proof))
    elif unsettled := doubt.get(",") or (None if commas_separate else doubt.get(".")):
        cause = f"has {unsettled}, where the mark may set off decimals or thousands"
    else:
        return None
    point, comma = Option("decimal", "."), Option("decimal", ",")
    raise DataError(worded("{} {}. Say which with {} or {}.", file_name, cause, point, comma))


def _cells_with(
    mark: str, columns: Sequence[tuple[str, Iterable[object]]]
) -> Iterator[tuple[str, str]]:
    for name, cells in columns:
        yield from ((name, cell) for cell in cells if isinstance(cell, str) and mark in cell)
