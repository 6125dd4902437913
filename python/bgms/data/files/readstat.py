"""SPSS, Stata and SAS files. The readers of pandas will not do: they lose the order of labels."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bgms.data.files.expansion import require_room
from bgms.data.files.labelled_table import LabelledTable
from bgms.data.files.value_labels import apply_labels
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.messages import Option

PACKAGES = {
    **dict.fromkeys((".sav", ".zsav"), "an SPSS"),
    ".dta": "a Stata",
    **dict.fromkeys((".sas7bdat", ".xpt"), "a SAS"),
}


def read_package_file(file: Path, encoding: str | None) -> LabelledTable:
    """The table in a file with one of the extensions in `PACKAGES`."""
    import pyreadstat

    try:
        table, meta, value_labels = _read(file, encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or any(w in str(error) for w in ("encod", "character")):
            raise DataError(
                worded(
                    "{} has text that is damaged, or is not in the encoding that was assumed: {}. "
                    "Name the encoding, as in {}. With {} any text can be read, though accents "
                    "may come out garbled.",
                    file.name,
                    error,
                    Option("encoding", "cp1252"),
                    Option("encoding", "latin1"),
                )
            ) from None
        raise DataError(
            f"{file.name} cannot be read as {PACKAGES[file.suffix.lower()]} file: {error}. If it "
            "opens in that program, save it again with no password."
        ) from None
    columns = {}
    for name in table.columns:
        codes, is_text = table[name], meta.readstat_variable_types[name] == "string"
        if is_text:
            codes = codes.mask(codes == "")
        elif pd.api.types.infer_dtype(codes) in ("integer", "floating", "mixed-integer-float"):
            codes = pd.to_numeric(codes)
        # Stata and SAS label their missing values .a to .z, which arrive as NaN, by letter.
        labels = value_labels.get(name, {})
        columns[name] = apply_labels(
            codes,
            {code: text for code, text in labels.items() if isinstance(code, str) == is_text},
            [(span["lo"], span["hi"]) for span in meta.missing_ranges.get(name, [])],
            nominal=meta.variable_measure.get(name) == "nominal",
        )
    return LabelledTable(
        pd.DataFrame(columns), [meta.column_names_to_labels.get(n) for n in columns]
    )


def _read(file: Path, encoding: str | None) -> tuple[pd.DataFrame, Any, dict[str, Any]]:
    """The codes, the metadata and each variable's value labels."""
    import pyreadstat

    read: Any
    match file.suffix.lower():
        case ".sav" | ".zsav":
            read = partial(pyreadstat.read_sav, user_missing=True)
        case ".dta":
            read = pyreadstat.read_dta
        case ".xpt":
            # The format has no count of rows, but is made of 80-byte records.
            if file.stat().st_size % 80:
                raise pyreadstat.ReadstatError("its end is cut off")
            read = pyreadstat.read_xport
        case _:
            read = pyreadstat.read_sas7bdat
    # The arrays are made as long as the header says, before any row is read.
    _, header = read(file, encoding=encoding, metadataonly=True)
    require_room(file, header.number_rows or 0, header.number_columns)
    table, meta = read(file, encoding=encoding)
    if file.suffix.lower() in (".xpt", ".sas7bdat"):
        return table, meta, _catalog_labels(file, meta.variable_to_label, encoding)
    return table, meta, meta.variable_value_labels


def _catalog_labels(file: Path, formats: dict[str, str], encoding: str | None) -> dict[str, Any]:
    """SAS keeps value labels in a catalog, which is named after the data or called formats."""
    import pyreadstat

    for catalog in (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")):
        if catalog.is_file():
            labels = pyreadstat.read_sas7bcat(catalog, encoding=encoding)[1].value_labels
            return {name: labels[used] for name, used in formats.items() if used in labels}
    return {}
