"""SPSS, Stata and SAS files. The readers of pandas will not do: they lose the order of labels."""

import re
from functools import partial
from itertools import accumulate
from math import ceil
from pathlib import Path
from typing import Any

import pandas as pd

from bgms.data.declared import Declared, declare
from bgms.data.files.expansion import require_room
from bgms.data.files.refusals import undecodable, unreadable
from bgms.data.files.times import DAY, SECOND, as_times
from bgms.data.files.value_labels import apply_labels

PACKAGES = {".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS"}

# The display formats of times, with their unit and, for a date, its origin. pyreadstat would
# convert them itself, but gives up on the whole file at one date that is out of range.
_TIMES: dict[str, list[tuple[str, int, str | None]]] = {
    "SPSS": [
        ("[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR", SECOND, "1582-10-14"),
        ("[DM]?TIME", SECOND, None),
    ],
    "Stata": [("%-?t?d", DAY, "1960-01-01"), ("%-?t[cC]", 1, "1960-01-01")],
    "SAS": [
        ("DATETIME|DATEAMPM|MDYAMPM|(B|E|IS)8601D[NTZ]", SECOND, "1960-01-01"),
        (r"((WEEK)?DATE|(MMDDYY|DDMMYY|YYMMDD).?|(B|E|IS)8601DA)\d*\.?$", DAY, "1960-01-01"),
        (r"(TIME(AMPM)?|HHMM|TOD|(B|E|IS)8601TM)[\d.]*$", SECOND, None),
    ],
}


def read_package_file(file: Path, encoding: str | None) -> pd.DataFrame:
    """The table in a file with one of the extensions in `PACKAGES`."""
    package = PACKAGES[file.suffix.lower()]
    table, meta = _read(file, package, encoding)
    weight = _WEIGHTS[package](file, meta) if package in _WEIGHTS else None
    columns, declared = {}, []
    for name in meta.column_names:
        codes, is_text = table[name], meta.readstat_variable_types[name] == "string"
        codes = codes.mask(codes == "") if is_text else pd.to_numeric(codes)
        for pattern, unit, origin in () if is_text else _TIMES[package]:
            if re.match(pattern, meta.original_variable_types[name] or ""):
                codes = as_times(codes, unit, origin)
        # Stata and SAS label their missing values .a to .z, which arrive as NaN, by letter.
        labels = meta.variable_value_labels.get(name, {}).items()
        measure = meta.variable_measure.get(name)
        about = Declared(
            question=meta.column_names_to_labels.get(name) or "",
            value_labels=tuple(sorted(x for x in labels if isinstance(x[0], str) == is_text)),
            missing=tuple((span["lo"], span["hi"]) for span in meta.missing_ranges.get(name, [])),
            measure=measure if measure in ("nominal", "ordinal", "scale") else "",
            is_weight=name == weight,
        )
        columns[name] = codes if codes.dtype.kind in "mM" else apply_labels(codes, about)
        declared.append(about)
    return declare(pd.DataFrame(columns), declared)


def _read(file: Path, package: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """The codes and the metadata."""
    import pyreadstat

    readers: dict[str, Any] = {
        ".dta": pyreadstat.read_dta,
        ".xpt": pyreadstat.read_xport,
        ".sas7bdat": pyreadstat.read_sas7bdat,
    }
    read = readers.get(file.suffix.lower(), partial(pyreadstat.read_sav, user_missing=True))
    try:
        # A transport file has no count of rows, but is made of 80-byte records.
        if read is pyreadstat.read_xport and file.stat().st_size % 80:
            raise pyreadstat.ReadstatError("its end is cut off")
        # The arrays are made as long as the header says, before any row is read.
        _, header = read(file, encoding=encoding, metadataonly=True)
        require_room(file, header.number_rows or 0, header.number_columns)
        table, meta = read(file, encoding=encoding, disable_datetime_conversion=True)
        if package == "SAS":
            meta.variable_value_labels = _catalog_labels(file, meta.variable_to_label, encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or any(w in str(error) for w in ("encod", "character")):
            raise undecodable(file, error) from None
        raise unreadable(file, package, error) from None
    return table, meta


def _catalog_labels(file: Path, formats: dict[str, str], encoding: str | None) -> dict[str, Any]:
    """SAS keeps value labels in a catalog, which is named after the data or called formats."""
    import pyreadstat

    for catalog in (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")):
        if catalog.is_file():
            labels = pyreadstat.read_sas7bcat(catalog, encoding=encoding)[1].value_labels
            return {name: labels[used] for name, used in formats.items() if used in labels}
    return {}


def _spss_weight(file: Path, meta: Any) -> str | None:
    """WEIGHT BY stores the variable's place in a row, counted from 1 in slots of 8 bytes."""
    with file.open("rb") as stream:
        header = stream.read(80)
    place = int.from_bytes(header[76:], "little" if header[64] else "big")
    widths = [meta.variable_storage_width[name] for name in meta.column_names]
    # A text of over 255 bytes is cut into parts of 252, and each but the last is padded by 4.
    slots = [ceil((width + 4 * ((width - 1) // 252) * (width > 255)) / 8) for width in widths]
    return dict(zip(accumulate(slots), meta.column_names, strict=True)).get(place)


def _stata_weight(file: Path, meta: Any) -> str | None:
    """svyset stores the weight's name after its key, whose field has 33 or 129 bytes."""
    content = file.read_bytes()
    if (key := content.find(b"_svy_wvar\0")) < 0:
        return None
    stored = (content[key + width :][:129].split(b"\0")[0] for width in (33, 129))
    return next((n for s in stored for n in meta.column_names if n.encode() == s), None)


_WEIGHTS = {"SPSS": _spss_weight, "Stata": _stata_weight}
