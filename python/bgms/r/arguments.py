"""R's arguments, as `to_python` in r/R/arguments.R packs them, in the types that Python takes."""

from typing import Any

import pandas as pd

from bgms.data.files.r import read_serialized
from bgms.data.files.value_labels import order_shared_labels
from bgms.r.values import Parcel

# R has no scalars. A vector of one is taken for a scalar, except by these keywords.
_LISTS = ("columns", "variables", "anchors", "reading")
_PAIRS = ("forced_edges", "forbidden_edges", "edges")


def from_r(parcel: Parcel, keyword: str | None = None) -> Any:
    """The value of a `keyword`, or of an argument that has none."""
    match parcel["kind"]:
        case "null":
            return None
        case "object":
            return parcel["value"].value
        case "function":
            return parcel["value"]
        case "bytes":
            return bytes(parcel["value"])
        case "list":
            return _list(parcel, keyword)
        case "vector":
            return _vector(parcel, keyword)
    table = _table(parcel)
    if keyword in _PAIRS:
        return list(
            (table[["a", "b"]] if {"a", "b"} <= {*table} else table).itertuples(False, None)
        )
    return table.to_numpy() if parcel["kind"] == "array" else table


def _list(parcel: Parcel, keyword: str | None) -> Any:
    names = parcel["names"]
    if not any(names):
        return [from_r(item) for item in parcel["items"]]
    # The pairs of a model with several networks are listed by network.
    items = [from_r(item, keyword if keyword in _PAIRS else None) for item in parcel["items"]]
    # Groups are given as in qgraph, where a group of one variable looks like a scalar.
    items = [[x] if keyword == "groups" and isinstance(x, str) else x for x in items]
    return _by_name(names, items)


def _vector(parcel: Parcel, keyword: str | None) -> Any:
    column = _table(parcel).iloc[:, 0].rename(None)
    if parcel["has_class"] and len(column) > 1 and not any(parcel["names"]):
        return column
    cells = [None if pd.isna(cell) else cell for cell in column.tolist()]
    # R writes whole numbers as doubles, and a label such as 17 must not become "17.0".
    if all(cell.is_integer() for cell in cells if isinstance(cell, float)):
        cells = [int(cell) if isinstance(cell, float) else cell for cell in cells]
    if any(parcel["names"]):
        return _by_name(parcel["names"], cells)
    return cells[0] if len(cells) == 1 and keyword not in _LISTS else cells


def _by_name(names: list[str], items: list[Any]) -> dict[str, Any]:
    if not all(names) or len(set(names)) < len(names):
        raise ValueError(f"Name each entry differently, or name none. The names are {names}.")
    return dict(zip(names, items, strict=True))


def _table(parcel: Parcel) -> pd.DataFrame:
    """The rows are labelled as R prints them, so that a message points to the right one."""
    table = order_shared_labels(read_serialized(bytes(parcel["table"])))
    if "rows" in parcel:
        table.index = pd.Index(read_serialized(bytes(parcel["rows"])).iloc[:, 0].rename(None))
    # A table that came from Python, such as that of `power`, gets its index and attrs back.
    if (keys := parcel.get("keys")) and set(keys) <= set(table.columns):
        table = table.set_index(keys)
        table.attrs.update(from_r(parcel["about"]) or {})
    return table
