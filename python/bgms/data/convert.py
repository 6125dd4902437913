"""Between a user's values and the codes of variables that are already fitted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bgms.data.columns import finite_numbers, read_column
from bgms.data.findings import Finding, Findings, listing
from bgms.data.frames import as_frame, as_name
from bgms.data.variables import Variable
from bgms.errors import DataError


def encode(variables: Sequence[Variable], newdata: object) -> NDArray[np.float64]:
    """Code new rows as the fitted data were coded: rows × variables, NaN where missing.

    A frame's columns are matched by name, and others are ignored; an array has one column for each
    variable, in order. A category that the fit has not seen gives a warning and counts as missing.
    """
    frame = as_frame(newdata)
    names = [as_name(variable.name) for variable in variables]
    if not frame.unnamed:
        frame.require(names, "The fit")
    elif len(frame.names) == len(names):
        names = frame.names
    elif not set(names) <= set(frame.names):
        raise DataError(
            f"The array has {len(frame.names)} columns, but the fit has {len(names)} variables: "
            f"{listing(names)}."
        )

    findings = Findings()
    values = np.empty((frame.rows, len(variables)))
    for j, (variable, name) in enumerate(zip(variables, names, strict=True)):
        with findings.collect():
            values[:, j] = _encode_column(variable, frame.series(name), findings)
    findings.report()
    return values


def _encode_column(
    variable: Variable, series: "pd.Series[Any]", findings: Findings
) -> NDArray[np.float64]:
    column = read_column(variable.name, series, variable.levels)
    if variable.kind == "continuous":
        return finite_numbers(column).values
    codes, unseen = column.positions_in(variable.levels)
    if unseen:
        fault = f"has {listing(unseen)}, but the fit knows only {listing(variable.levels)}"
        findings.doubts.append(Finding(variable.name, fault, "Such values count as missing."))
    return codes


def decode(variables: Sequence[Variable], values: ArrayLike) -> pd.DataFrame:
    """Turn codes (rows × variables) back into the user's values.

    Labels, and numbers whose declared order is not ascending, become ordered categoricals.
    """
    table = np.asarray(values, dtype=np.float64)
    if table.ndim != 2 or table.shape[1] != len(variables):
        raise ValueError(f"Expected rows × {len(variables)} codes, but the shape is {table.shape}.")
    pairs = zip(variables, table.T, strict=True)
    return pd.DataFrame(
        {variable.name: _decode_column(variable, codes) for variable, codes in pairs}
    )


def _decode_column(variable: Variable, codes: NDArray[np.float64]) -> "pd.Series[Any]":
    if variable.kind == "continuous":
        return pd.Series(codes)
    missing = np.isnan(codes)
    if not np.isin(codes[~missing], np.arange(len(variable.levels))).all():
        raise ValueError(
            f"The codes of {variable.name!r} must be whole numbers from 0 to "
            f"{len(variable.levels) - 1}."
        )
    positions = np.where(missing, -1, codes).astype(np.intp)
    levels: pd.Index[Any] = pd.Index(variable.levels)
    if variable.kind == "unordered":
        return pd.Series(pd.Categorical.from_codes(positions, levels))
    if levels.dtype.kind in "biuf" and levels.is_monotonic_increasing:
        return pd.Series(levels[positions]).mask(missing)
    return pd.Series(pd.Categorical.from_codes(positions, levels, ordered=True))
