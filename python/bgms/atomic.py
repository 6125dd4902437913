"""How every file is written: under another name, which is changed once the file is complete."""

import errno
import hashlib
import io
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

# Windows neither replaces nor renames a file that a program has open. These are its codes for the
# two refusals: "access denied" and "sharing violation".
_WHILE_OPEN = (5, 32)
# Virus scanners, indexers and cloud folders open each new file for a moment. These are the seconds
# to wait for them, between attempts.
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


class OpenElsewhereError(PermissionError):
    """Another program has a file open, as Excel does with a table that it shows."""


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
    require_closed(path)
    return path


def require_closed(path: Path) -> None:
    """Refuse a file that could not be replaced, because a program has it open."""
    if path.is_file():
        # Renaming a file to its own name changes nothing, and needs what replacing it needs.
        _when_closed(lambda: path.rename(path), path)


def move(source: Path, target: Path) -> None:
    """Rename a file, in place of any `target`."""
    _when_closed(lambda: source.replace(target), target if target.exists() else source)


def _when_closed(rename: Callable[[], object], path: Path) -> None:
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        try:
            rename()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _WHILE_OPEN:
                raise
    problem = "It is open in another program, or is protected. Close it there, and try again"
    raise OpenElsewhereError(errno.EACCES, problem, str(path))


def write(path: str | PathLike[str], content: str | bytes) -> None:
    """Give `path` this content, with text as UTF-8, or else leave it as it was."""
    encoded = content.encode() if isinstance(content, str) else content
    write_by(path, lambda file: file.write(encoded))


def write_by(path: str | PathLike[str], fill: Callable[[io.BufferedRandom], object]) -> None:
    """Give `path` what `fill` writes to a new file, or else leave it as it was."""
    path = destination(path)
    partial = path.with_name(f"{_partial_prefix(path)}{secrets.token_hex(4)}.partial")
    try:
        with blaming(path), partial.open("x+b") as file:
            if path.is_file():
                partial.chmod(path.stat().st_mode)
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        with blaming(path):
            move(partial, path)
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
        kind = OpenElsewhereError if isinstance(error, OpenElsewhereError) else OSError
        raise kind(error.errno, error.strerror, str(path)) from error


def clear_partials(path: str | PathLike[str]) -> None:
    """Delete what a process that was killed while it wrote to `path` left beside it."""
    path = destination(path)
    for partial in path.parent.glob(f"{_partial_prefix(path)}*.partial"):
        partial.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    """Short, whatever the name, since Windows limits a path to 260 characters."""
    return f".bgms-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8]}-"
