"""Cells as people write them: numbers with a decimal point or comma, and with grouped thousands."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bgms.data.labels import MISSING_MARKS, as_level, as_number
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


def tidy(cell: object) -> str:
    return unicodedata.normalize("NFC", cell.strip() if type(cell) is str else str(as_level(cell)))


def parse_number(text: str, decimal: str) -> float | None:
    """The number that the text spells with this decimal mark, if it spells one."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if _NUMBER[decimal].fullmatch(text.strip()) is None:
        return None
    return as_number(text.translate(_TO_PYTHON[decimal]))


def cell_value(cell: object, decimal: str | None) -> Any:
    """A number, NaN or tidy text. With no decimal mark, a list such as "1,3" stays text."""
    if not isinstance(cell, str):
        return cell
    numeric = decimal is not None or "," not in cell
    if numeric and (number := parse_number(cell, decimal or ".")) is not None:
        return number
    text = tidy(cell)
    return np.nan if text.casefold() in MISSING_MARKS else text


def decimal_mark(
    columns: Sequence[tuple[str, Iterable[object]]], file_name: str, *, commas_separate: bool
) -> str | None:
    """The one decimal mark that the cells of these named columns agree on, if they need one.

    "1,5" and "1,234.5" each allow one mark only, and settle "1,234", which allows both.
    """
    proof: dict[str, str] = {}
    doubt: dict[str, str] = {}
    for mark, other in (".,", ",."):
        for name, text in ((n, x) for n, cells in columns for x in cells if isinstance(x, str)):
            if mark not in text or parse_number(text, mark) is None:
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
