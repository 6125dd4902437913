"""Tables for spreadsheets, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import pandas as pd

from bgms import atomic

Cell = TypeVar("Cell")

# What makes a spreadsheet take a cell for a formula, also after spaces or at full width. Text that
# has apostrophes before that gets one more, so that `unescaped` can always remove one.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDEST_COLUMN = 50


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table that spreadsheets open with its accents intact and its text still text."""
    text = table.map(_escaped).rename(columns=_escaped)
    # Only the characters of the terminator get a cell quoted, and a bare "\r" would start a row.
    atomic.write(path, text.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"))


def write_workbook(table: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[str]]) -> None:
    """Write a table of text, with a drop-down list in each column that has `choices`."""
    import openpyxl
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for j, heading in enumerate(table.columns, start=1):
        texts = [heading, *map(str, table[heading])]
        for i, text in enumerate(texts, start=1):
            shown = _NOT_IN_XML.sub(" ", text)
            cell = sheet.cell(i, j, (_escaped(shown) if shown[:1] == "'" else shown) or None)
            # The format keeps what is typed later from becoming a date, a number or a formula.
            cell.data_type, cell.number_format, cell.font = "s", "@", Font(bold=i == 1)
        sheet.column_dimensions[cell.column_letter].width = min(
            max(map(len, [*texts, *choices.get(heading, ())])) + 3, _WIDEST_COLUMN
        )
        if heading in choices and len(table):
            listed = f'"{",".join(choices[heading])}"'
            menu = DataValidation("list", listed, allow_blank=True, showErrorMessage=True)
            menu.add(f"{cell.column_letter}2:{cell.coordinate}")
            sheet.add_data_validation(menu)
    sheet.freeze_panes = "B2"
    atomic.write_by(path, book.save)


def unescaped(cell: Cell) -> Cell | str:
    """The text of a cell as it was before it was written."""
    is_escaped = isinstance(cell, str) and cell[:1] == "'" and _is_formula(cell)
    return str(cell)[1:] if is_escaped else cell


def _escaped(cell: Cell) -> Cell | str:
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell


def _is_formula(text: str) -> bool:
    return _FORMULA.match(unicodedata.normalize("NFKC", text)) is not None
