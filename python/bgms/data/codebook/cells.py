"""A codebook as a table of text, and the lists in its cells."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from bgms.data.labels import Key, loose_key
from bgms.data.variables import Entry, Level, Name

FIELDS = ("role", "type", "levels", "missing_values", "label", "question", "scale")
"""The columns of a codebook that a fit obeys."""

_SEPARATORS = (" < ", "|", ";", "\n", ",", "<")
_NEEDS_QUOTES = re.compile(r'[<|;\n,"]')


def as_table(entries: Mapping[Name, Entry]) -> pd.DataFrame:
    """A row of text for each entry."""
    rows = [
        {field: getattr(entry, field) for field in FIELDS}
        | {"levels": joined(entry.levels, " < "), "missing_values": joined(entry.missing_values)}
        for entry in entries.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(entries), name="column"), FIELDS, dtype=object)


def joined(values: Iterable[Level], separator: str = " | ") -> str:
    """The values as one cell, from which `split` gets them back."""
    texts = map(str, dict.fromkeys(values))
    return separator.join(
        '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
        for text in texts
    )


def split(cell: str, known: Collection[Key]) -> list[str]:
    """The items of a list, whichever separator it was typed with.

    A label may contain a separator, and a number a decimal comma. So the reading is taken that
    best matches the `known` values of the column.
    """
    readings = [_items(cell, separator) for separator in _SEPARATORS]
    for numbers in (cell.split(), [cell.replace(",", ".")]):
        readings += [numbers] * all(isinstance(loose_key(text), float) for text in numbers)

    def merit(items: list[str]) -> tuple[bool, int, bool]:
        matches = sum(loose_key(item) in known for item in items)
        return matches == len(items), matches, len(items) > 1

    return max(readings, key=merit)


def _items(cell: str, separator: str) -> list[str]:
    line = " ".join(cell.replace(separator, "\x1f").splitlines())
    items = next(csv.reader([line], delimiter="\x1f", skipinitialspace=True), [])
    return [item.replace("\x1f", separator).strip() for item in items if item.strip()]
