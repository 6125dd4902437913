"""Python's results, packed for `from_python` in r/R/values.R."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import infer_dtype

from bgms.fits.run import Run
from bgms.plots.canvas import Drawing
from bgms.priors import Prior
from bgms.r.messages import in_r
from bgms.results.tables import Summary

Parcel: TypeAlias = dict[str, Any]
"""A value on its way between the languages. Its `kind` says which other entries it has."""

_SCALARS = (str, bool, int, float, np.generic)
_LARGEST_INTEGER, _LARGEST_EXACT_DOUBLE = 2**31 - 1, 2**53


@dataclass(frozen=True)
class Handle:
    """An object that stays in Python. reticulate would convert one that is a dict or a callable."""

    value: Any


def to_r(value: Any) -> Parcel:
    """Tables, arrays and lists go to R. Anything else stays, and R gets a handle."""
    if value is None:
        return {"kind": "null"}
    if isinstance(value, bytes):
        return {"kind": "bytes", "value": bytearray(value)}
    if isinstance(value, (*_SCALARS, PathLike)):
        return _vector([fspath(value) if isinstance(value, PathLike) else value])
    if isinstance(value, pd.DataFrame):
        return _table(value)
    if isinstance(value, pd.Series):
        return _with(_vector(value), names=_texts(value.index))
    if isinstance(value, xr.DataArray):
        labels = {str(axis): _labels(value, axis) for axis in value.dims}
        return _with(to_r(value.to_numpy()), dimnames=labels)
    if isinstance(value, np.ndarray):
        return _with(_vector(value.ravel("F")), dim=value.shape or None)
    if isinstance(value, Summary):
        return _with(to_r(dict(value)), text=_summary_text(value), **{"class": "bgmsrs_summary"})
    if isinstance(value, Mapping) and not isinstance(value, Prior):
        return _with(_list(value.values()), names=_texts(value))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _with(_list(value), names=value._fields)
    if isinstance(value, list | tuple):
        return _vector(value) if all(isinstance(x, _SCALARS) for x in value) else _list(value)
    if inspect.isroutine(value) or inspect.isclass(value):
        return {"kind": "function", "value": Handle(value)}
    kind = "fit" if isinstance(value, Run) else "figure" if isinstance(value, Drawing) else "object"
    return {"kind": kind, "value": Handle(value)}


def _with(parcel: Parcel, **attributes: object) -> Parcel:
    """The value with more of R's attributes, which are set in this order."""
    added = [{"name": name, "value": to_r(value)} for name, value in attributes.items()]
    return parcel | {"attributes": [*parcel.get("attributes", []), *added]}


def _list(items: Iterable[object]) -> Parcel:
    return {"kind": "list", "items": list(map(to_r, items))}


def _texts(labels: Iterable[object]) -> list[str]:
    return [", ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in labels]


def _labels(array: xr.DataArray, axis: Any) -> list[str] | None:
    """Chains and draws are numbered from 0, which would be at odds with R's subscripts."""
    is_named = axis in array.indexes and axis not in ("chain", "draw")
    return _texts(array.indexes[axis]) if is_named else None


def _summary_text(summary: Summary) -> str:
    text = repr(summary)
    for name in summary:
        text = text.replace(f"(.{name})", f"(${name})")
    return in_r(text)


def _vector(cells: Any) -> Parcel:
    """Numbers travel as the bytes of doubles, with NaN for what is missing."""
    column = pd.Series(cells, dtype=object if isinstance(cells, list | tuple) else None)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = _vector((column.cat.codes + 1).where(column.notna())) | {"kind": "integer"}
        kind = ["ordered"] * bool(column.cat.ordered) + ["factor"]
        return _with(codes, levels=_texts(column.cat.categories), **{"class": kind})
    if column.dtype.kind == "M":
        seconds = (column.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds()
        return _with(_vector(seconds), tzone="UTC", **{"class": ["POSIXct", "POSIXt"]})
    inferred = infer_dtype(column)
    if inferred in ("boolean", "integer", "floating", "mixed-integer-float"):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        largest = np.nanmax(np.abs(numbers), initial=0) if inferred == "integer" else np.inf
        # A long identifier would lose digits, so it goes on as text.
        if inferred != "integer" or largest < _LARGEST_EXACT_DOUBLE:
            mode = "integer" if largest <= _LARGEST_INTEGER else "double"
            mode = "logical" if inferred == "boolean" else mode
            return {"kind": mode, "value": bytearray(numbers.tobytes())}
    if any(isinstance(cell, list) for cell in column):
        return _list(column)
    return {"kind": "character", "value": _texts(column), "missing": column.isna().tolist()}


def _table(table: pd.DataFrame) -> Parcel:
    """A table with the same labels down and across is a matrix. A named index becomes columns."""
    index = table.index
    if len(index) and index.equals(table.columns):
        return _with(to_r(table.to_numpy()), dimnames=[_texts(index), _texts(index)])
    keys = [name or "variable" for name in index.names] if any(index.names) else []
    flat = table.rename_axis(keys).reset_index(allow_duplicates=True) if keys else table
    is_numbered = bool(keys) or index.equals(pd.RangeIndex(len(index))) or not index.is_unique
    rows = np.arange(1, len(index) + 1) if is_numbered else index.to_numpy()
    columns = {"kind": "list", "items": [_vector(column) for _, column in flat.items()]}
    about = {name: x for name, x in table.attrs.items() if isinstance(x, _SCALARS)}
    return _with(
        columns,
        names=_texts(flat.columns),
        **{"row.names": rows.tolist(), "class": "data.frame"},
        keys=keys or None,
        about=about or None,
    )
