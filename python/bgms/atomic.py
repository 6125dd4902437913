"""How every file is written: under another name, which is changed once the file is complete."""

import errno
import hashlib
import io
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path


def destination(path: str | PathLike[str]) -> Path:
    """The file that `path` stands for, if it can be written. Ask before the work that fills it."""
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no folder {path.parent}.")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    # Renaming needs only the folder's permission, and would replace a file that is read-only.
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return path


def write(path: str | PathLike[str], content: str | bytes) -> None:
    """Give `path` this content, with text as UTF-8, or else leave it as it was."""
    encoded = content.encode() if isinstance(content, str) else content
    write_by(path, lambda file: file.write(encoded))


def write_by(path: str | PathLike[str], fill: Callable[[io.BufferedRandom], object]) -> None:
    """Give `path` what `fill` writes to a new file, or else leave it as it was."""
    path = destination(path)
    partial = path.with_name(f"{_partial_prefix(path)}{uuid.uuid4().hex}.partial")
    try:
        with blaming(path), partial.open("x+b") as file:
            if path.is_file():
                partial.chmod(path.stat().st_mode)
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        with blaming(path):
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """The system's errors name `path`, and not a temporary file of which the user knows nothing."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def clear_partials(path: str | PathLike[str]) -> None:
    """Delete what a process that was killed while it wrote to `path` left beside it."""
    path = destination(path)
    for partial in path.parent.glob(f"{_partial_prefix(path)}*.partial"):
        partial.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    """Short, whatever the name."""
    return f".bgms-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}-"
