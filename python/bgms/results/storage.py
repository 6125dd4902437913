"""Saved fits. docs/longer-runs.md describes the format."""

import hashlib
import io
import json
import os
import uuid
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bgms import _core
from bgms.data import CodedTable, Variable
from bgms.results.run import Run

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2

# The file ends with this and the SHA-256 of all before it. netCDF readers ignore both. The HDF5
# library can crash or hang on a damaged file, so it is given none.
_SEAL = b"bgms-sha256"
_SEAL_LENGTH = len(_SEAL) + 32
_HDF5_SIGNATURE = b"\x89HDF"


def save(fit: Run, path: str | PathLike[str]) -> None:
    """Write `fit` beside `path`, and then rename it."""
    path, buffer = Path(path).expanduser().resolve(), io.BytesIO()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no folder {path.parent}.")
    dataset = _as_dataset(fit)
    packed = {name: {"zlib": True, "complevel": 1} for name in ("plan", "values", "chains")}
    dataset.to_netcdf(buffer, engine="h5netcdf", encoding=packed)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.is_file():
                partial.chmod(path.stat().st_mode)
            file.writelines([buffer.getbuffer(), _seal(buffer.getbuffer())])
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | PathLike[str]) -> Any:
    """Open a fit that `fit.save` wrote, in this or any earlier version. No code in it is run.

    Raises
    ------
    ValueError
        If the file is not a saved fit, is damaged, or comes from a newer version of bgms.
    """
    import xarray as xr

    path = Path(path).expanduser()
    content = memoryview(path.read_bytes())
    if content[: len(_HDF5_SIGNATURE)] != _HDF5_SIGNATURE:
        raise ValueError(f"{path} is not a saved fit, or is damaged: it is not a netCDF file.")
    if content[-_SEAL_LENGTH:] != _seal(content[:-_SEAL_LENGTH]):
        raise ValueError(
            f"{path} is damaged, or is not as this version of fit.save writes it: it was cut short "
            "or changed, or was written by another program or a newer bgms. Use another copy."
        )
    try:
        dataset = xr.load_dataset(io.BytesIO(content), engine="h5netcdf", decode_cf=False)
        if dataset.format_version <= FORMAT_VERSION:
            return _from_dataset(dataset)
    except (AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    raise ValueError(
        f"{path} has format version {dataset.format_version}, from a newer bgms. This one reads "
        f"up to version {FORMAT_VERSION}; upgrade bgms-rs to open it."
    )


def _seal(content: memoryview) -> bytes:
    return _SEAL + hashlib.sha256(content).digest()


def _as_dataset(fit: Run) -> "xr.Dataset":
    import xarray as xr

    chains, edges = fit._core.chains(), fit._indicator_table()
    return xr.Dataset(
        {
            "values": (("row", "variable"), fit.data.values),
            "kept": ("given_row", fit.data.kept.astype(np.int8)),
            **_stored_index(fit.data.index),
            "missing": ("variable", np.array(fit.data.missing, np.int64)),
            "plan": ("plan_byte", np.frombuffer(fit._core.plan().to_bytes(), np.uint8)),
            "chains": ("chain_byte", np.frombuffer(b"".join(chains), np.uint8)),
            "chain_length": ("chain", np.array([len(chain) for chain in chains], np.int64)),
            **{
                name: ("edge", edges[name].to_numpy(float))
                for name in ("inclusion_probability", "log_bf")
            },
        },
        attrs={
            "format_version": FORMAT_VERSION,
            "bgms_version": _core.VERSION,
            "kind": type(fit).__name__,
            "seed": str(fit.seed),
            "settings": json.dumps(fit.settings),
            "variables": json.dumps([asdict(variable) for variable in fit.data.variables]),
            "context": json.dumps(fit._context()),
        },
    )


def _stored_index(index: pd.Index | None) -> dict[str, Any]:
    """Numbers stay numbers, and any other label becomes text."""
    if index is None:
        return {}
    labels = index.to_numpy()
    if labels.dtype.kind not in "iuf":
        labels = np.array(list(map(str, index)), object)
    return {"index": ("given_row", labels)}


def _from_dataset(dataset: "xr.Dataset") -> Run:
    variables = tuple(
        Variable(**{**fields, "levels": tuple(fields["levels"])})
        for fields in json.loads(dataset.attrs["variables"])
    )
    values, kept = dataset["values"].to_numpy(), dataset["kept"].to_numpy().astype(bool)
    index = pd.Index(dataset["index"].to_numpy()) if "index" in dataset else None
    data = CodedTable(variables, values, kept, tuple(dataset["missing"].to_numpy().tolist()), index)
    ends = np.cumsum(dataset["chain_length"].to_numpy())[:-1]
    chains = [part.tobytes() for part in np.split(dataset["chains"].to_numpy(), ends)]
    kind = _kinds(Run.__subclasses__())[dataset.attrs["kind"]]
    plan, context = dataset["plan"].to_numpy().tobytes(), json.loads(dataset.attrs["context"])
    return kind._rebuild(data, plan, chains, context)


def _kinds(classes: list[type[Run]]) -> dict[str, type[Run]]:
    """Those of `classes` and of their descendants that are part of bgms, by name."""
    own = {kind.__name__: kind for kind in classes if kind.__module__.startswith("bgms.")}
    below = [child for kind in own.values() for child in kind.__subclasses__()]
    return own | _kinds(below) if below else own
