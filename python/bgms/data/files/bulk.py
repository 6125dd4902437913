"""The bulk of a long text file, read by pandas if it goes on as plainly as it starts.

This is only a short cut. It gives up wherever reading cell by cell could give another table or a
message, so that the rules of reading have one home.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.files.grid import Grid, cell_values, to_table
from bgms.data.files.numbers import decimal_mark, narrowed, parse_number
from bgms.data.labels import MISSING_MARKS, has_long_numbers

_MISSING = [*MISSING_MARKS, *map(str.upper, MISSING_MARKS), "NaN"]
_NO_MARK = "\x01"
# Before 3.1, the default parser of pandas may miss the float nearest to a long number.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)


class Rest(NamedTuple):
    """What follows the start of a file: so many lines, which hold so many delimiters."""

    file: Path
    encoding: str
    lines: int
    delimiters: int


def read_in_bulk(start: Grid, rest: Rest, decimal: str | None) -> pd.DataFrame:
    """The table that begins in `start` and goes on in the lines of `rest`.

    Raises
    ------
    ValueError
        Unless each line is a whole row, with a plain number wherever the start has numbers.
    """
    table = to_table(start, decimal)
    head = [column for _, column in table.items()]
    rows = [row.cells for row in start.rows[-len(table) :]]
    cells = list(zip(*rows, strict=True))
    numeric = [_has_plain_numbers(column) for column in head]
    numbers = [("", written) for written, plain in zip(cells, numeric, strict=True) if plain]
    commas = start.delimiter == ","
    mark = decimal or ("." if commas else decimal_mark(numbers, "", commas_separate=False))
    digits = max((len(str(cell)) for _, written in numbers for cell in written), default=0)
    tail = pd.read_csv(
        rest.file,
        encoding=rest.encoding,
        skiprows=len(start.rows),
        sep=start.delimiter,
        header=None,
        dtype={j: np.float64 if plain else object for j, plain in enumerate(numeric)},
        decimal=mark or _NO_MARK,
        na_values=_MISSING,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        **(_EXACT if digits > 15 else {}),
    )
    if tail.shape[1] != len(head):
        raise ValueError("The rows change their length.")
    texts = {j: pd.factorize(tail[j]) for j, plain in enumerate(numeric) if not plain}
    _require_whole_rows(tail, texts.values(), rest, str(start.delimiter))
    columns = {
        j: _texts(above, *texts[j]) if j in texts else _numbers(above, tail[j])
        for j, above in enumerate(head)
    }
    frame = pd.DataFrame(columns, copy=False).set_axis(table.columns, axis="columns")
    frame.attrs = table.attrs
    return frame


def _has_plain_numbers(column: "pd.Series[Any]") -> bool:
    """Long integers are read as text, so that they keep every digit."""
    kind = column.dtype.kind
    return bool(column.notna().any()) and (
        kind == "f" or (kind == "i" and not has_long_numbers(column))
    )


def _require_whole_rows(
    tail: pd.DataFrame, texts: Iterable[tuple[Any, Any]], rest: Rest, delimiter: str
) -> None:
    """pandas refuses a long row, but pads a short one and lets quotation marks join lines."""
    quoted = sum(
        np.array([*(text.count(delimiter) for text in distinct), 0])[positions].sum()
        for positions, distinct in texts
    )
    if (
        len(tail) != rest.lines
        or tail.size - len(tail) != rest.delimiters - quoted
        or tail[tail[0].isna()].isna().all(axis="columns").any()
    ):
        raise ValueError("Some lines are not one row each.")


def _numbers(above: "pd.Series[Any]", below: "pd.Series[Any]") -> Any:
    if np.isinf(numbers := np.concatenate([above, below])).any():
        raise ValueError("pandas took a word for infinity.")
    if has_long_numbers(numbers):
        raise ValueError("pandas may have rounded a long integer.")
    return narrowed(numbers)


def _texts(above: "pd.Series[Any]", positions: NDArray[np.intp], distinct: Sequence[str]) -> Any:
    marked = (text for text in distinct if not text.isdigit())
    if any(parse_number(text, mark) is not None for text in marked for mark in ".,"):
        raise ValueError("Numbers amid text have a say in the decimal mark.")
    # The position of a missing cell is -1, which finds the empty text at the end.
    below = np.where(positions < 0, -1, positions + len(above))
    cells = cell_values([*above, *distinct, ""], None)
    return cells.take(np.concatenate([np.arange(len(above)), below]))
