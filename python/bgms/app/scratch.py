"""The temporary folder that holds the page's copy of the data, and its results."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import locket

_PREFIX = "bgms-app-"
# The lock is the operating system's, and ends with its process.
_LOCK, _FILES = "lock", "files"


@contextmanager
def private_folder() -> Iterator[Path]:
    """A folder that only this user can read. It is removed at the end, or by the next start."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        _remove_abandoned(beside=folder)
        with locket.lock_file(folder / _LOCK):
            (folder / _FILES).mkdir()
            yield folder / _FILES


def _remove_abandoned(beside: Path) -> None:
    """A server makes its files once it has the lock, so files with a free lock are nobody's."""
    for folder in beside.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, locket.LockError):
            is_ours = not folder.is_symlink() and folder.stat().st_uid == beside.stat().st_uid
            if is_ours and (folder / _FILES).is_dir() and (folder / _LOCK).is_file():
                with locket.lock_file(folder / _LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)
