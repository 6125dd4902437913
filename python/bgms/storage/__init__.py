"""Saved fits: netCDF files that end in a checksum."""

import hashlib
import os
import uuid
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from bgms.posterior import Posterior
from bgms.storage import format_1, format_2

# The reader of each version. Only the last is written.
_READERS = {1: format_1.read, 2: format_2.read}

# The file ends with this and the SHA-256 of all before it. netCDF readers ignore both. The HDF5
# library can crash or hang on a damaged file, so it is given none.
_SEAL = b"bgms-sha256"
_SEAL_LENGTH = len(_SEAL) + 32
_HDF5_SIGNATURE = b"\x89HDF"


def destination(path: str | PathLike[str]) -> Path:
    """Where a fit would be saved, if it can be."""
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no folder {path.parent}.")
    return path


def save(posterior: Posterior, path: str | PathLike[str]) -> None:
    """Write beside `path`, and then rename."""
    path = destination(path)
    partial = path.with_name(f"{_partial_prefix(path)}{uuid.uuid4().hex}.partial")
    try:
        with partial.open("x+b") as file:
            if path.is_file():
                partial.chmod(path.stat().st_mode)
            format_2.write(posterior, file)
            file.write(seal(file, file.seek(0, os.SEEK_END)))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def clear_partials(path: str | PathLike[str]) -> None:
    """Delete what a process that was killed while it saved to `path` left beside it."""
    path = destination(path)
    for partial in path.parent.glob(f"{_partial_prefix(path)}*.partial"):
        partial.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    """Short, whatever the name."""
    return f".bgms-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}-"


def load(path: str | PathLike[str]) -> Posterior:
    import xarray as xr

    path = Path(path).expanduser()
    with path.open("rb") as file:
        if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
            raise ValueError(f"{path} is not a saved fit, or is damaged: it is not a netCDF file.")
        if seal(file, max(file.seek(0, os.SEEK_END) - _SEAL_LENGTH, 0)) != file.read():
            raise ValueError(
                f"{path} is damaged, or is not as this version of fit.save writes it: it was cut "
                "short or changed, or was written by another program or a newer bgms. Use another "
                "copy."
            )
        file.seek(0)
        try:
            with xr.open_dataset(file, engine="h5netcdf", decode_cf=False, cache=False) as dataset:
                if (version := dataset.format_version) <= max(_READERS):
                    return _READERS[version](dataset)
        except (AttributeError, LookupError, OSError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, from a newer bgms. This one reads up to version "
        f"{max(_READERS)}; upgrade bgms-rs to open it."
    )


def seal(file: BinaryIO, length: int) -> bytes:
    """What follows the first `length` bytes of a file, after which it is left."""
    digest, block = hashlib.sha256(), 1 << 24
    for start in range(file.seek(0), length, block):
        digest.update(file.read(min(block, length - start)))
    return _SEAL + digest.digest()
