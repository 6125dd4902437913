"""Reads the files in which people keep their data."""

from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from bgms.data.declared import Declared, declarations, declare
from bgms.data.files.parquet import read_parquet
from bgms.data.files.r import read_r
from bgms.data.files.readstat import PACKAGES, read_package_file
from bgms.data.files.sheets import read_sheet
from bgms.data.files.text import read_text
from bgms.data.files.value_labels import order_shared_labels
from bgms.data.mentions import worded
from bgms.errors import DataError

__all__ = ["read_table"]

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".zip")


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    variable_labels: bool = False,
) -> pd.DataFrame:
    """Read a text, Excel, SPSS, Stata, SAS, R or Parquet file into a data frame.

    Titles above the column names, and empty rows, are skipped. Empty cells, marks such as "NA" and
    declared missing values become missing. Value labels become categories in the order of their
    codes. If there are only two and one denies the other, as "No" does, that one comes first.

    Parameters
    ----------
    path
        The file. Its extension tells the format. Text may be zipped or gzipped.
    sheet
        The Excel sheet, the table in an R workspace, or the file in a zip archive. The default is
        the first sheet that holds a table.
    delimiter
        The character between the fields of a text file. By default it is recognised from the lines.
    decimal
        The decimal mark of numbers that are stored as text. By default it is recognised from the
        numbers.
    encoding
        The encoding of the file's text. Unicode and Western Windows text need none.
    variable_labels
        Whether to name the columns by their labels, or by their questions in a second header row,
        where those are distinct.

    Raises
    ------
    DataError
        If the file is damaged, holds no table, or can be read in more than one way.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(worded('{decimal} must be "." or ",", not {!r}.', decimal))
    if delimiter == r"\t":
        delimiter = "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(
            worded('{delimiter} must be one character, such as ";", not {!r}.', delimiter)
        )
    file = Path(path).expanduser()
    if file.stat().st_size == 0:
        raise DataError(f"{file.name} is empty.")
    is_packed = file.suffix.lower() in (".gz", ".bz2", ".xz")
    match (Path(file.stem).suffix if is_packed else file.suffix).lower():
        case extension if extension in _TEXT or (is_packed and not extension):
            table = read_text(file, sheet, encoding, delimiter, decimal)
        case _ if is_packed:
            raise DataError(f"{file.name} holds no text table. Unpack it, and read that.")
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            table = read_sheet(file, sheet, decimal)
        case extension if extension in PACKAGES:
            table = read_package_file(file, encoding)
        case ".rds" | ".rda" | ".rdata":
            table = read_r(file, sheet, encoding)
        case ".parquet":
            table = read_parquet(file)
        case _:
            raise DataError(
                f"{file.name} is not in a format that read_table knows. Save it as .csv, .xlsx, "
                ".sav, .dta, .sas7bdat, .rds or .parquet, or pass a data frame."
            )
    table = order_shared_labels(table)
    return _named_by_questions(table) if variable_labels else table


def _named_by_questions(table: pd.DataFrame) -> pd.DataFrame:
    """A question replaces a name only if no other column has it, as either."""
    found = declarations(table)
    declared = [found.get(name, Declared()) for name in table.columns]
    uses = Counter([*table.columns, *(about.question for about in declared)])
    names = [
        about.question if about.question and uses[about.question] == 1 else name
        for name, about in zip(table.columns, declared, strict=True)
    ]
    return declare(table.set_axis(names, axis="columns"), declared)
