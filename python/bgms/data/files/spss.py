"""SPSS files, with their value labels and their declared missing values."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bgms.data.columns import read_column
from bgms.data.suspects import stray_codes
from bgms.errors import DataError


def read_spss(file: Path, encoding: str | None, variable_labels: bool) -> pd.DataFrame:
    """Read a .sav file. `pandas.read_spss` will not do, because it sorts labels by alphabet."""
    import pyreadstat

    try:
        table, meta = pyreadstat.read_sav(file, user_missing=True, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(
            f"{file.name} cannot be read as an SPSS file: {error}. If it opens in SPSS, save it "
            "again in Unicode mode with no password."
        ) from None
    columns = {}
    for name in table.columns:
        missing = meta.missing_ranges.get(name, [])
        codes = table[name].mask(_declared_missing(table[name], missing))
        labels = pd.Series(meta.variable_value_labels.get(name, {}), dtype=object).sort_index()
        labels = labels[~_declared_missing(labels.index.to_series(), missing)]
        columns[name] = _labelled(codes, labels, meta.variable_measure.get(name) == "nominal")
    names = _distinct(meta.column_names_to_labels) if variable_labels else {}
    return pd.DataFrame(columns).rename(columns=names)


def _distinct(labels: Mapping[str, str | None]) -> dict[str, str]:
    """The labels that no other column has, as its label or as its name."""
    uses = Counter([*labels, *labels.values()])
    return {name: label for name, label in labels.items() if label and uses[label] == 1}


def _declared_missing(codes: "pd.Series[Any]", ranges: Sequence[Any]) -> "pd.Series[bool]":
    missing = pd.Series(False, index=codes.index)
    for span in ranges:
        missing |= codes.between(span["lo"], span["hi"])
    return missing


def _labelled(codes: "pd.Series[Any]", labels: "pd.Series[Any]", nominal: bool) -> "pd.Series[Any]":
    """The labels in place of the codes, unless that would lose something.

    Codes stay if some lack a label of their own, as on a scale that names only its ends, or if some
    look like undeclared missing values, which only their numbers give away.
    """
    if labels.empty or not labels.is_unique or not codes.dropna().isin(labels.index).all():
        return codes
    numeric = codes.dtype.kind == "f"
    if numeric and len(stray_codes(read_column("", codes))):
        return codes
    ordered = len(labels) <= 2 or (numeric and not nominal)
    return codes.map(labels).astype(pd.CategoricalDtype(labels.tolist(), ordered))
