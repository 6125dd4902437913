"""Saved fits: netCDF files that end in a checksum.

The HDF5 library survives neither a failing disk nor an exception in one of its callbacks, so it
meets neither. Signals are put off while it runs. It writes through a `Shield`, and it reads from
memory.
"""

import hashlib
import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from bgms import atomic, interrupts
from bgms.data import CodedTable
from bgms.posterior import Posterior
from bgms.storage import format_1, format_2, format_3
from bgms.storage.shield import Shield

_VERSION = 3
# The reader of each version that is no longer written.
_EARLIER_READERS = {1: format_1.read, 2: format_2.read}

# The file ends with this and the SHA-256 of all before it. netCDF readers ignore both. The HDF5
# library can crash or hang on a damaged file, so it is given none.
_SEAL = b"bgms-sha256"
_SEAL_LENGTH = len(_SEAL) + 32
_HDF5_SIGNATURE = b"\x89HDF"


class OtherModelError(ValueError):
    """A saved fit is of none of the kinds that were asked for."""


def save(posterior: Posterior, path: str | PathLike[str], encrypted: bytes | None = None) -> None:
    """`encrypted` is the state of the chains, for a posterior without rows that is to go on."""

    def fill(file: io.BufferedRandom) -> None:
        with interrupts.deferred():
            format_3.write(posterior, Shield(file.raw), encrypted)
        file.seek(0)
        file.write(_SEAL + hashlib.file_digest(file, "sha256").digest())

    atomic.write_by(path, fill)


def load(
    path: str | PathLike[str],
    kinds: Sequence[type[Posterior]] = (Posterior,),
    rows: CodedTable | None = None,
) -> Posterior:
    """The posterior in a file, which must be of one of these `kinds`.

    A file with an encrypted state takes these `rows`, if they are the ones that it left out.
    """
    path = Path(path).expanduser()
    image = _verified_image(path)
    with interrupts.deferred():
        return _parsed(image, path, kinds, rows)


def _verified_image(path: Path) -> bytes:
    """The file less its seal."""
    with path.open("rb") as file:
        if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
            raise ValueError(f"{path} is not a saved fit, or is damaged: it is not a netCDF file.")
        length = max(file.seek(0, io.SEEK_END) - _SEAL_LENGTH, 0)
        file.seek(0)
        image, found = file.read(length), file.read()
    if found != _SEAL + hashlib.sha256(image).digest():
        raise ValueError(
            f"{path} is damaged, or is not as this version of fit.save writes it: it was cut "
            "short or changed, or was written by another program or a newer bgms. Use another "
            "copy."
        )
    return image


def _parsed(
    image: bytes, path: Path, kinds: Sequence[type[Posterior]], rows: CodedTable | None
) -> Posterior:
    """A separate function, so that h5py's objects are finalised while signals are put off."""
    import xarray as xr

    file = io.BytesIO(image)
    try:
        with xr.open_dataset(file, engine="h5netcdf", decode_cf=False, cache=False) as dataset:
            version, name = dataset.format_version, dataset.attrs.get("model_kind", Posterior.KIND)
            kind = next((kind for kind in kinds if name == kind.KIND), None)
            if kind is not None and version <= _VERSION:
                if rows is not None and format_3.ENCRYPTED in dataset:
                    return format_3.read(dataset, kind, rows)
                if version == _VERSION:
                    return format_3.read(dataset, kind)
                return _EARLIER_READERS[version](dataset)
    except (AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if version <= _VERSION:
        raise OtherModelError(f"{path} holds a {name!r} model; upgrade bgms-rs to open it.")
    raise ValueError(
        f"{path} has format version {version}, from a newer bgms. This one reads up to version "
        f"{_VERSION}; upgrade bgms-rs to open it."
    )
