"""R's files: a data frame or a matrix, saved alone or in a workspace."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from bgms.data.declared import Declared, declare
from bgms.data.files.expansion import ARRAY_CELL_BYTES, COMPRESSIONS, allowance, too_large, unpacked
from bgms.data.files.refusals import choose, undecodable, unreadable
from bgms.data.files.times import DAY, SECOND, as_times
from bgms.data.files.value_labels import apply_labels
from bgms.data.frames import as_series
from bgms.data.wording import low_then_high
from bgms.errors import DataError

Attributes = Mapping[str, Any]

# R stores 1:n as its length, its start and its step.
_SEQUENCES = (b"compact_intseq", b"compact_realseq")


def read_r(file: Path, name: str | None, encoding: str | None) -> pd.DataFrame:
    """The named table, or the only one, in an .rds, .rda or .RData file. No code in it is run."""
    try:
        content = _converted(_parsed(file), encoding)
    except DataError:
        raise
    except (UnicodeError, UserWarning) as error:
        raise undecodable(file, error) from None
    # The parser has no error of its own: a damaged file raises whatever the damage runs into.
    except Exception as error:
        raise unreadable(file, "R", error) from None
    objects = content if isinstance(content, dict) else {file.stem: content}
    tables = {str(key): found for key, found in objects.items() if getattr(found, "ndim", 0) == 2}
    if not tables:
        raise DataError(f"{file.name} holds no data frame. In R, save one with saveRDS().")
    return _as_table(tables[choose(file, list(tables), name)])


def read_serialized(content: bytes) -> pd.DataFrame:
    """A data frame of a running R, from what ``serialize`` made of it."""
    import rdata

    return _as_table(_converted(rdata.parser.parse_data(content, extension=".rds"), "utf-8"))


def _converted(parsed: Any, encoding: str | None) -> Any:
    import rdata

    with warnings.catch_warnings():
        # rdata warns of each class that it passes over for its parent, as it does a tibble's.
        warnings.filterwarnings("ignore", "Missing constructor")
        warnings.filterwarnings("error", "Exception while decoding")
        return rdata.conversion.convert(
            parsed,
            {**rdata.conversion.DEFAULT_CLASS_MAP, **_CONSTRUCTORS},
            default_encoding=encoding or parsed.extra.encoding or "utf-8",
        )


def _parsed(file: Path) -> Any:
    """The file's objects, if they fit its allowance once unpacked and with sequences in full."""
    import rdata

    content = unpacked(file, allowance(file))
    # rdata would unpack the next layer without any limit.
    if content.startswith(tuple(COMPRESSIONS)):
        raise ValueError("it is compressed twice")
    room = allowance(file) - len(content)

    def expand(construct: Any, state: Any) -> Any:
        nonlocal room
        room -= ARRAY_CELL_BYTES * abs(state.value[0])
        if room < 0:
            raise too_large(file)
        return construct(state)

    constructors = dict(rdata.parser.DEFAULT_ALTREP_MAP)
    constructors |= {name: partial(expand, constructors[name]) for name in _SEQUENCES}
    return rdata.parser.parse_data(
        content, altrep_constructor_dict=constructors, extension=file.suffix.lower()
    )


def _as_table(found: Any) -> pd.DataFrame:
    if isinstance(found, pd.DataFrame):
        return found
    numbered = [f"V{j + 1}" for j in range(found.shape[1])]
    names = found.indexes.get(found.dims[1], numbered) if hasattr(found, "dims") else numbered
    columns = [_column(found[:, j]) for j in range(len(names))]
    return pd.DataFrame(dict(enumerate(columns))).set_axis([*map(str, names)], axis="columns")


def _column(vector: Any) -> "pd.Series[Any]":
    """A vector without its names. A matrix with one column, as scale() returns, is a vector."""
    if isinstance(vector, pd.Series):
        return vector
    if isinstance(vector, pd.Categorical):
        return pd.Series(vector)
    if hasattr(vector, "dims"):
        vector = vector.to_masked_array() if vector.dtype.kind == "f" else vector.to_numpy()
    if not isinstance(vector, np.ndarray):
        return pd.Series(vector, dtype=object)
    if vector.ndim == 2 and vector.shape[1] > 1:
        return pd.Series(vector.tolist())
    # R's NA is a signalling NaN, at which arithmetic warns.
    column = as_series(np.ma.asarray(vector.ravel()))
    return column.mask(column.isna())


def _data_frame(columns: Mapping[str, Any], attributes: Attributes) -> pd.DataFrame:
    if len(columns) < len(attributes["names"]):
        raise ValueError("two of its columns have one name")
    series = {str(name): _column(vector) for name, vector in columns.items()}
    declared = [column.attrs.get("about", Declared()) for column in series.values()]
    if len(questions := np.asarray(attributes.get("variable.labels", ()))) == len(series):
        pairs = zip(declared, questions, strict=True)
        declared = [about._replace(question=str(text)) for about, text in pairs]
    frame = pd.DataFrame({name: column.array for name, column in series.items()})
    if (rows := np.asarray(attributes["row.names"])).dtype.kind == "U":
        frame.index = pd.Index(rows)
    return declare(frame, declared)


def _factor(codes: Any, attributes: Attributes) -> pd.Categorical:
    levels, ordered = np.asarray(attributes["levels"]).tolist(), "ordered" in attributes["class"]
    cells = _column(codes).map(dict(enumerate(levels, start=1)))
    levels = [level for level in levels if level is not None]
    if len(levels) == 2 and not ordered:
        levels, ordered = list(low_then_high(*levels)), True
    return pd.Categorical(cells, levels, ordered)


def _labelled(codes: Any, attributes: Attributes) -> "pd.Series[Any]":
    """A vector that haven has read from SPSS, Stata or SAS."""
    # Hmisc gives the class "labelled" to any vector that has a question, also to a factor.
    if "levels" in attributes:
        return pd.Series(_factor(codes, attributes))
    missing = [(code, code) for code in np.asarray(attributes.get("na_values", ())).tolist()]
    if "na_range" in attributes:
        missing.append(tuple(attributes["na_range"].tolist()))
    labels = {}
    if hasattr(named := attributes.get("labels", ()), "dims"):
        pairs = zip(named.to_numpy().tolist(), named.indexes[named.dims[0]], strict=True)
        labels = {code: str(text) for code, text in pairs if not pd.isna(code)}
    question = str(next(iter(attributes.get("label", ())), ""))
    about = Declared(question, value_labels=tuple(sorted(labels.items())), missing=tuple(missing))
    column = apply_labels(_column(codes), about)
    column.attrs["about"] = about
    return column


def _timestamps(seconds: Any, attributes: Attributes) -> "pd.Series[Any]":
    """R counts seconds in UTC, and shows them by the clock of a zone, which says when days end."""
    stamps = as_times(_column(seconds), SECOND, "1970-01-01")
    zone = str(next(iter(attributes.get("tzone", ())), ""))
    if zone not in available_timezones():
        return stamps
    zoned = pd.DatetimeIndex(stamps, tz="UTC").tz_convert(ZoneInfo(zone))
    return pd.Series(zoned.tz_localize(None))


def _duration(amounts: Any, attributes: Attributes) -> "pd.Series[Any]":
    seconds = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
    return as_times(_column(amounts), SECOND * seconds[attributes["units"][0]])


def _integers(doubles: Any, _: Attributes) -> "pd.Series[Any]":
    """bit64 keeps its integers in the bits of doubles, with the lowest for NA."""
    return _column(np.ma.masked_equal(np.asarray(doubles).view(np.int64), np.iinfo(np.int64).min))


_CONSTRUCTORS: dict[str | bytes, Any] = {
    "data.frame": _data_frame,
    "factor": _factor,
    "ordered": _factor,
    "haven_labelled": _labelled,
    "labelled": _labelled,
    "Date": lambda days, _: as_times(_column(days), DAY, "1970-01-01"),
    "POSIXct": _timestamps,
    "difftime": _duration,
    "integer64": _integers,
}
