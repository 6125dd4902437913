"""The results of a job, made one by one. A figure or a report that fails costs no other result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import pandas as pd

from bgms import atomic
from bgms.errors import BgmsWarning, cause_of, warn
from bgms.jobs.folder import Folder
from bgms.progress import Watcher
from bgms.spreadsheets import write_csv
from bgms.terminal import printable

if TYPE_CHECKING:
    from bgms.plots import Drawing

T = TypeVar("T")
Tables: TypeAlias = Iterable[tuple[str, pd.DataFrame]]
# The name of each figure, and what draws it at a `width`.
Figures: TypeAlias = Iterable[tuple[str, Callable[..., "Drawing"]]]

CAPTIONS = "captions.txt"

_NO_GLYPH = (
    "The font of the figures lacks some characters of the names. Name one that has them in a file "
    "called matplotlibrc in the current folder, with a line such as: font.family: Noto Sans CJK SC"
)


@dataclass
class Outcome(Generic[T]):
    """A job's `result`, its `files`, and `notes` that sum it up in paragraphs of plain text.

    `failures` has a sentence for each figure, test or report that could not be made.
    """

    result: T
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[BgmsWarning] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Delivery:
    """Adds results to an outcome, and their files to the folder if there is one."""

    outcome: Outcome[Any]
    folder: Folder | None
    # Each figure that was written, by its name.
    drawings: dict[str, "Drawing"] = field(default_factory=dict)

    def write(self, save: Callable[[Path], object]) -> None:
        """Add all the files that `save` writes in the folder that it is given, or none."""
        if self.folder is not None:
            self.folder.add(save)

    def attempt(self, what: str, make: Callable[[], T]) -> T | None:
        Watcher().announce(f"making {what}")
        try:
            return make()
        except Exception as error:
            self.outcome.failures.append(f"Could not make {what}: {cause_of(error)}.")
            return None

    def attempt_writing(self, what: str, save: Callable[[Path], object]) -> None:
        if self.folder is not None:
            self.attempt(what, partial(self.write, save))

    def draw(self, figures: Figures, width: str | None) -> None:
        for name, plot in figures if self.folder else ():
            self.attempt(f"the figure {name}", partial(self._add_figure, name, plot, width))

    def write_captions(self, leading: Mapping[str, str]) -> None:
        """Some figures have a `leading` caption, which goes before that of their drawing."""
        text = "\n".join(
            f"{name}\n{printable(drawing.captioned(leading.get(name, '')).caption)}\n"
            for name, drawing in sorted(self.drawings.items())
        )
        self.attempt_writing("the captions", lambda stage: atomic.write(stage / CAPTIONS, text))

    def _add_figure(self, name: str, plot: Callable[..., "Drawing"], width: str | None) -> None:
        from bgms.plots import canvas

        with canvas.offscreen() as missing_glyphs:
            drawing = canvas.finalised(plot(width=width))
            self.write(partial(_save_figure, drawing, name))
        self.drawings[name] = drawing
        if missing_glyphs:
            warn(_NO_GLYPH, BgmsWarning)


def file_names(tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    pictures = (f"{figure}.{extension}" for figure in figures for extension in ("png", "pdf"))
    return [*(f"{table}.csv" for table in tables), *pictures]


def write_tables(tables: Tables, folder: Path) -> None:
    for name, table in tables:
        Watcher().announce("making the tables")
        write_csv(table, folder / f"{name}.csv")


def _save_figure(drawing: "Drawing", name: str, folder: Path) -> None:
    for file in file_names([], [name]):
        drawing.save(folder / file)
