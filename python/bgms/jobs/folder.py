"""The folder of results, in which a job replaces only what an earlier job wrote.

A hidden file lists the SHA-256 of each result, in the format of sha256sum. A file that is not
listed there, or that no longer matches, is the user's.
"""

import errno
import hashlib
import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bgms import atomic, interrupts
from bgms.errors import Cancelled
from bgms.jobs.lock import FOLDER, locked, remove_if_empty
from bgms.messages import Message
from bgms.progress import Watcher

SAVED_FIT = "fit.nc"
CHECKSUMS = ".bgms-checksums"

_CHECKSUM_LINES = re.compile(r"([0-9a-f]{64}  [\w.-]+\n)+")


class Folder:
    """Results are written in a stage within `path`, and move out of it together or not at all."""

    def __init__(self, path: Path, source: Path) -> None:
        self.path, self._source = path, source
        self.written: list[Path] = []
        self._stage = _unfinished(path)
        self._all_at_once = False
        # The earlier results that go when the first new ones arrive.
        self._outdated: Collection[str] = ()

    @contextmanager
    def reserved(self, *, all_at_once: bool) -> Iterator[None]:
        """The folder for one job. Results move in as they are made, or `all_at_once` at the end.

        Only a cancellation deletes a saved fit. Any other exception gets a note on where it is.
        """
        self._all_at_once, staged_fit = all_at_once, self._stage / SAVED_FIT
        with locked(self.path):
            try:
                yield
                if all_at_once:
                    Watcher().check()
                    self._move_in()
            except Cancelled:
                staged_fit.unlink(missing_ok=True)
                raise
            except BaseException as error:
                if staged_fit.exists():
                    error.add_note(f"The fit of this run is kept as {staged_fit}.")
                elif self.path / SAVED_FIT in self.written:
                    error.add_note(f"Not every figure was drawn. {fit_is_in(self.path)}")
                raise
            finally:
                if not staged_fit.exists():
                    shutil.rmtree(self._stage, ignore_errors=True)

    def expect(self, outputs: Collection[str]) -> None:
        """Refuse now, before a long run, a folder that the `outputs` could not go to.

        A new fit outdates all earlier results, so that two runs never mix.
        """
        earlier = _earlier_results(self.path)
        self._outdated = earlier.keys() if SAVED_FIT in outputs else outputs
        for path in (self.path / name for name in (*outputs, *self._outdated)):
            if path.exists() and path.samefile(self._source):
                problem = Message("A result would replace the data; choose another ", FOLDER)
                raise FileExistsError(errno.EEXIST, problem, str(path))
        _require_free(self.path, outputs, earlier)
        for name in sorted(earlier.keys() & {*self._outdated, CHECKSUMS}):
            atomic.require_closed(self.path / name)

    def expect_only_new(self, outputs: Collection[str]) -> None:
        """Like `expect`, for a job that replaces not even earlier results."""
        if taken := sorted(name for name in outputs if os.path.lexists(self.path / name)):
            problem = f"{self.path.absolute()} already has results, such as {taken[0]}. They may "
            problem += "hold more than a saved fit can give, so they stay: choose another "
            raise FileExistsError(Message(problem, FOLDER, "."))
        self.expect(outputs)

    def add(self, save: Callable[[Path], object]) -> None:
        """Take all the files that `save` writes in the folder that it is given, or none."""
        with atomic.blaming(self.path):
            # Not by mkdtemp, whose folder is private: on Windows, files moved out would stay so.
            self._stage.mkdir(exist_ok=True)
        kept = {*self._stage.iterdir(), self._stage / SAVED_FIT}
        try:
            save(self._stage)
            if not self._all_at_once:
                self._move_in()
        except BaseException:
            for path in set(self._stage.glob("*")) - kept:
                path.unlink()
            raise

    def _move_in(self) -> None:
        folder, stage = self.path, self._stage
        # The user may have changed the folder while the chains ran.
        earlier = _earlier_results(folder)
        written = {path.name: _checksum(path) for path in stage.iterdir()}
        _require_free(folder, written, earlier)
        leaving = [name for name in earlier if name in (*written, *self._outdated, CHECKSUMS)]
        # The old checksums go last and the new come first, so a killed job leaves nothing unlisted.
        leaving.sort(key=lambda name: name == CHECKSUMS)
        listed = {name: earlier[name] for name in earlier if name not in leaving} | written
        lines = (f"{listed[name]}  {name}\n" for name in sorted(listed))
        atomic.write(stage / CHECKSUMS, "".join(lines))

        (aside := _unfinished(folder)).mkdir()
        try:
            with interrupts.deferred():
                _move_all(
                    [(folder / name, aside / name) for name in leaving]
                    + [(stage / name, folder / name) for name in (CHECKSUMS, *written)]
                )
                self.written += [folder / name for name in written]
                self._outdated = ()
                for name in leaving:
                    _delete(aside / name)
                remove_if_empty(stage)
        finally:
            # Earlier results that could not be moved back stay here.
            remove_if_empty(aside)


def fit_is_in(folder: Path) -> str:
    return f"The fit and the tables are in {folder}."


def _earlier_results(folder: Path) -> dict[str, str]:
    """The checksum of each file that is still as a job wrote it, their list included."""
    record = folder / CHECKSUMS
    lines = record.read_text(encoding="utf-8", errors="replace") if record.is_file() else ""
    if not _CHECKSUM_LINES.fullmatch(lines):
        return {}
    listed = {name: checksum for checksum, name in map(str.split, lines.splitlines())}
    listed[CHECKSUMS] = _checksum(record)
    files = (path for path in folder.iterdir() if path.is_file() and not path.is_symlink())
    return {
        path.name: listed[path.name]
        for path in files
        if path.name in listed and _checksum(path) == listed[path.name]
    }


def _require_free(folder: Path, outputs: Iterable[str], earlier: Mapping[str, str]) -> None:
    names = {*outputs, CHECKSUMS} - earlier.keys()
    if taken := sorted(name for name in names if os.path.lexists(folder / name)):
        problem = (
            f"The results would replace files in {folder.absolute()} that bgms has no record of "
            f"writing, or that were changed since: {', '.join(taken)}. Move, rename or delete "
        )
        raise FileExistsError(Message(problem, "them, or choose another ", FOLDER, "."))


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        # Some programs let no other one read a file that they have open.
        atomic.require_closed(path)
        raise


def _delete(path: Path) -> None:
    try:
        path.unlink()
    except PermissionError:
        # Windows deletes no file that is read-only.
        path.chmod(stat.S_IWRITE)
        path.unlink()


def _unfinished(parent: Path) -> Path:
    return parent / f"bgms-unfinished-{secrets.token_hex(4)}"


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or undo those that were made."""
    done = []
    try:
        for source, target in moves:
            atomic.move(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            atomic.move(target, source)
        raise
