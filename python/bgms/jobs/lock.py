"""Keeps two jobs from using one folder of results at the same time."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import locket

from bgms.atomic import blaming
from bgms.errors import BgmsWarning, warn
from bgms.messages import Message, Option

FOLDER = Option("out", python="folder")
# The lock is the operating system's, and ends with its process. The file by itself means nothing.
_LOCK = ".bgms-lock"
# Some network file systems are mounted without locks.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The folder, for this job alone. If it is made here and stays empty, it is removed."""
    lineage = (folder.absolute(), *folder.absolute().parents)
    with ExitStack() as undo:
        for missing in reversed(list(takewhile(lambda path: not os.path.lexists(path), lineage))):
            with blaming(missing.parent):
                missing.mkdir(exist_ok=True)
            undo.callback(remove_if_empty, missing)
        with blaming(folder):
            _lock(folder, undo)
        yield


def _lock(folder: Path, undo: ExitStack) -> None:
    path = folder.resolve() / _LOCK
    # The file may be deleted only while no other job holds it. Windows deletes no open file, so
    # there it goes once it is released. Elsewhere it goes just before, while this job holds it.
    if sys.platform == "win32":
        undo.callback(_delete, path)
    try:
        undo.enter_context(locket.lock_file(path, timeout=0))
        # A job that ended just now has deleted the file that this one locked.
        is_held = path.exists()
    except locket.LockError:
        is_held = False
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        warn(f"{folder} cannot be locked, so run no other command on it now.", BgmsWarning)
        is_held = True
    if not is_held:
        problem = f"Another bgms command is using {folder}. Wait for it to end, or choose another "
        raise RuntimeError(Message(problem, FOLDER, "."))
    undo.callback(_delete, path)


def _delete(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
