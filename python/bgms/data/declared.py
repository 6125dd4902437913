"""What a file declares about its columns. `read_table` keeps it in the frame's ``attrs``."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import pandas as pd

from bgms.data.variables import Level, Name


class Declared(NamedTuple):
    """What a file says of one column.

    Attributes
    ----------
    question
        Its variable label, or its wording in a further header row.
    heading
        The merged heading that it shares with its neighbours, such as a questionnaire's name.
    value_labels
        Pairs of a code and its label, in the order of the codes.
    missing
        The lowest and highest code of each range that stands for no answer. Such cells are empty.
    measure
        Its measurement level in SPSS: "nominal", "ordinal" or "scale".
    is_weight
        Whether the file weights its rows by it.
    """

    question: str = ""
    heading: str = ""
    value_labels: tuple[tuple[Level, str], ...] = ()
    missing: tuple[tuple[Level, Level], ...] = ()
    measure: str = ""
    is_weight: bool = False


class _Shared(dict[Name, Declared]):
    """pandas copies ``attrs`` whenever a column is taken, which is slow for a wide table."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def declare(frame: pd.DataFrame, columns: Iterable[Declared]) -> pd.DataFrame:
    """The frame, with a declaration for each of its columns in order."""
    frame.attrs["declared"] = _Shared(zip(frame.columns, columns, strict=True))
    return frame


def declarations(data: object) -> dict[Name, Declared]:
    """The declarations by column name. A table that `read_table` did not read has none."""
    found = data.attrs.get("declared", {}) if isinstance(data, pd.DataFrame) else {}
    # A frame that went through Parquet comes back with lists for its tuples.
    return {name: Declared(*fields) for name, fields in found.items()}
