"""Reads the files in which people keep their data."""

from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from bgms.data.files.grid import to_frame
from bgms.data.files.sources import read_sheet, read_text
from bgms.data.files.spss import read_spss
from bgms.errors import DataError

__all__ = ["read_table"]


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    variable_labels: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel (.xlsx) or SPSS (.sav) file.

    Titles above the column names, and empty rows, are skipped. Empty cells, marks such as "NA" and
    SPSS's declared missing values become missing. SPSS's value labels become categoricals, in the
    order of their codes.

    Parameters
    ----------
    path
        The file. Its extension tells the format.
    sheet
        The name of the Excel sheet. The default is the first that holds a table.
    delimiter
        The character between the fields of a text file. By default the lines tell.
    decimal
        The decimal mark of numbers that are stored as text. By default the numbers tell.
    encoding
        The encoding of a text or SPSS file. Unicode and Western Windows text need none.
    variable_labels
        Whether to name the columns of an SPSS file by their labels, where those are distinct.

    Raises
    ------
    DataError
        If the file is damaged, holds no table, or can be read in more than one way.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal= must be "." or ",", not {decimal!r}.')
    file = Path(path).expanduser()
    if file.stat().st_size == 0:
        raise DataError(f"{file.name} is empty.")
    match file.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt" | ".dat":
            return to_frame(read_text(file, encoding, delimiter), decimal)
        case ".xlsx" | ".xlsm":
            return to_frame(read_sheet(file, sheet), decimal)
        case ".sav" | ".zsav":
            return read_spss(file, encoding, variable_labels)
        case _:
            raise DataError(
                f"{file.name} is not in a format that read_table knows. Save it as .csv, .tsv, "
                ".xlsx or .sav, or read it with pandas and pass the data frame."
            )
