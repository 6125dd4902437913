"""The folder of results, whose files appear together or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

SAVED_FIT = "fit.nc"

# What makes a spreadsheet take a cell for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_folder(folder: Path, outputs: Collection[str], source: Path) -> None:
    """Refuse now, before a long run, a folder that the `outputs` could not go to."""
    for path in (folder / name for name in outputs):
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "A folder is in the way of a result", str(path))
        if path.exists() and path.samefile(source):
            raise FileExistsError(
                errno.EEXIST, "A result would replace the data; choose another --out", str(path)
            )
    _scratch_near(folder).rmdir()


@contextmanager
def staged(folder: Path, outputs: Collection[str]) -> Iterator[Path]:
    """An empty folder to write in. If the block succeeds, its files move to `folder`.

    If that holds an earlier fit, all its `outputs` go, so that two runs never mix.
    """
    scratch = _scratch_near(folder)
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        if folder.exists():
            old.mkdir()
            written = sorted(path.name for path in new.iterdir())
            replaced = outputs if (folder / SAVED_FIT).exists() else written
            _move_all(
                [(folder / name, old / name) for name in replaced if (folder / name).exists()]
                + [(new / name, folder / name) for name in written]
            )
            shutil.rmtree(old)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    finally:
        # Earlier results that could not be moved back stay here.
        if not any(old.glob("*")):
            shutil.rmtree(scratch, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table that spreadsheets open with its accents intact and its text still text."""

    def as_text(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
        return f"'{cell}" if is_formula else cell

    table.map(as_text).to_csv(path, index=False, encoding="utf-8-sig")


def _scratch_near(folder: Path) -> Path:
    """A new hidden folder on the same disk, from where files move without being copied."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        return Path(tempfile.mkdtemp(prefix=".bgms-", dir=nearest))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(nearest)) from None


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
