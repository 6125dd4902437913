"""The folder of results, in which the command replaces only what it wrote itself.

A hidden file lists the SHA-256 of each result, in the format of sha256sum. A file that is not
listed there, or that no longer matches, is the user's.
"""

import errno
import hashlib
import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from bgms import atomic, interrupts

SAVED_FIT = "fit.nc"
CHECKSUMS = ".bgms-checksums"

_CHECKSUM_LINES = re.compile(r"([0-9a-f]{64}  [\w.-]+\n)+")

# What makes a spreadsheet take a cell for a formula, also after spaces or at full width.
_FORMULA_STARTS = ("=", "+", "-", "@")


def check_folder(
    folder: Path, outputs: Collection[str], source: Path, *, replace_earlier: bool = True
) -> None:
    """Refuse now, before a long run, a folder that the `outputs` could not go to."""
    own = _own_files(folder)
    for path in (folder / name for name in (*outputs, *(own if replace_earlier else ()))):
        if path.exists() and path.samefile(source):
            raise FileExistsError(
                errno.EEXIST, "A result would replace the data; choose another --out", str(path)
            )
    _require_free(folder, outputs, own)


@contextmanager
def staged(
    folder: Path, *, replace_earlier: bool, outdating: Collection[str] = ()
) -> Iterator[Path]:
    """An empty folder to write in, whose files move to `folder` together or not at all.

    With `replace_earlier`, all earlier results go, so that two runs never mix. Without it, those
    go that `outdating` names. Whatever fails, a fit that was saved here is not deleted, and a note
    on the exception says where it is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    stage = _new_folder(folder)
    try:
        yield stage
        _move_in(stage, folder, replace_earlier, outdating)
    except BaseException as error:
        if (stage / SAVED_FIT).exists():
            error.add_note(f"The fit of this run is kept as {stage / SAVED_FIT}.")
        raise
    finally:
        if not (stage / SAVED_FIT).exists():
            shutil.rmtree(stage, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table that spreadsheets open with its accents intact and its text still text."""
    text = table.map(_as_text).rename(columns=_as_text)
    # Only the characters of the terminator get a cell quoted, and a bare "\r" would start a row.
    atomic.write(path, text.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"))


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _move_in(stage: Path, folder: Path, replace_earlier: bool, outdating: Collection[str]) -> None:
    # The user may have changed the folder while the chains ran.
    own, written = _own_files(folder), {path.name: _checksum(path) for path in stage.iterdir()}
    _require_free(folder, written, own)
    leaving = [name for name in own if replace_earlier or name in (*written, *outdating, CHECKSUMS)]
    # The list leaves last and comes first, so that it knows whatever a killed command leaves.
    leaving.sort(key=lambda name: name == CHECKSUMS)
    listed = {name: own[name] for name in own if name not in leaving} | written
    lines = (f"{listed[name]}  {name}\n" for name in sorted(listed))
    atomic.write(stage / CHECKSUMS, "".join(lines))

    earlier = _new_folder(folder)
    try:
        with interrupts.deferred():
            _move_all(
                [(folder / name, earlier / name) for name in leaving]
                + [(stage / name, folder / name) for name in (CHECKSUMS, *written)]
            )
            for name in leaving:
                (earlier / name).unlink()
    finally:
        # Earlier results that could not be moved back stay here.
        if not any(earlier.iterdir()):
            earlier.rmdir()


def _own_files(folder: Path) -> dict[str, str]:
    """The checksum of each file that is still as the command wrote it, their list included."""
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


def _require_free(folder: Path, outputs: Iterable[str], own: Mapping[str, str]) -> None:
    names = {*outputs, CHECKSUMS} - own.keys()
    if taken := sorted(name for name in names if os.path.lexists(folder / name)):
        raise FileExistsError(
            f"The results would replace files in {folder.absolute()} that bgms has no record of "
            f"writing, or that were changed since: {', '.join(taken)}. Move, rename or delete "
            "them, or choose another --out."
        )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _new_folder(parent: Path) -> Path:
    """Not by mkdtemp, whose folder is private: on Windows, files moved out of it would stay so."""
    folder = parent / f"bgms-unfinished-{secrets.token_hex(4)}"
    try:
        folder.mkdir()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(parent)) from None
    return folder


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or undo those that were made."""
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
