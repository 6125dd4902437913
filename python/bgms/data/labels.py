"""When two cells mean the same, and which cells mean nothing."""

import re
import unicodedata
from collections.abc import Callable, Collection
from decimal import Decimal
from numbers import Real
from typing import Any, SupportsInt, TypeAlias, cast

import numpy as np

from bgms.data.variables import Level

Key: TypeAlias = str | float

# How R, Excel, SAS, Stata and databases write a missing value. "None" is absent on purpose: it
# is the lowest level of many severity scales.
MISSING_MARKS = frozenset({"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!"})

BLANK = "(blank)"
"""The level that empty cells have where they are answers, as in a column of ticks."""

LEAST_LONG = 2**53
"""From here on, floats do not tell whole numbers apart, so such numbers are kept as integers."""

_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,300})(\.0*)?", re.ASCII)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_APOSTROPHES = str.maketrans("’´`", "'''")
_CODED = re.compile(r"(.*?) ?\[code ([^]]+)\]", re.DOTALL)


def as_level(cell: object) -> Level:
    """A cell as a plain Python scalar, with whole numbers as integers."""
    if isinstance(cell, str):
        return str(cell).strip()
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, Real | Decimal):
        number = float(cell)
        return int(cast(SupportsInt, cell)) if number.is_integer() else number
    return as_level(
        cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    )


def as_number(text: str) -> float:
    """The number that Python reads in the text. A long whole number keeps every digit."""
    number = float(text)
    whole = abs(number) >= LEAST_LONG and _WHOLE_NUMBER.fullmatch(text.strip())
    return int(whole[1]) if whole else number


def has_long_numbers(numbers: Any) -> bool:
    """Whether an array or a series of numbers reaches `LEAST_LONG`."""
    return bool(((numbers >= LEAST_LONG) | (numbers <= -LEAST_LONG)).any())


def loose_key(level: Level) -> Key:
    """What a level means: its number if it has one, else its text without case or spacing."""
    if not isinstance(level, str):
        return level if abs(level) >= LEAST_LONG else float(level)
    text = " ".join(unicodedata.normalize("NFC", level).casefold().split())
    text = text.translate(_APOSTROPHES)
    signed = text.replace("−", "-")
    return as_number(signed) if _NUMBER.fullmatch(signed) else text


def key_for(declared: Collection[Level]) -> Callable[[Level], Key]:
    """The loosest key that keeps the declared levels apart, such as "aa" and "Aa"."""
    if len(set(map(loose_key, declared))) == len(declared):
        return loose_key
    return lambda level: level if isinstance(level, str) else loose_key(level)


def with_code(text: str, code: Level) -> str:
    """The label of a value that seems to stand for no answer, such as "Refused [code 9]"."""
    return f"{text} [code {code}]".lstrip()


def split_code(label: Level) -> tuple[str, str] | None:
    """The text and the code of a label that `with_code` made."""
    match = _CODED.fullmatch(label) if isinstance(label, str) else None
    return (match[1], match[2]) if match else None


def aliases(label: Level) -> set[Key]:
    """The keys by which ``missing_values=`` can name a label."""
    return set(map(loose_key, [label, *(split_code(label) or ())]))
