"""The results that a command can do without, such as a figure. One that fails costs no other."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from bgms.cli.output import staged
from bgms.errors import cause_of

if TYPE_CHECKING:
    from bgms.plots import Drawing

T = TypeVar("T")
# The name of each figure, and what draws it.
Figures: TypeAlias = Iterable[tuple[str, Callable[[], "Drawing"]]]

_FORMATS = ("png", "pdf")


def file_names(tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    pictures = (f"{figure}.{extension}" for figure in figures for extension in _FORMATS)
    return [*(f"{table}.csv" for table in tables), *pictures]


class Extras:
    """Makes results one by one, and keeps the names of the files and the causes of the failures."""

    def __init__(self) -> None:
        self.written: list[str] = []
        self._failures: list[str] = []

    def attempt(self, what: str, make: Callable[[], T]) -> T | None:
        try:
            return make()
        except Exception as error:
            self._failures.append(f"Could not make {what}: {cause_of(error)}.")
            return None

    def write(self, what: str, folder: Path, save: Callable[[Path], object]) -> None:
        """Add to `folder` all the files that `save` writes in the folder it is given, or none."""

        def add() -> None:
            with staged(folder, replace_earlier=False) as stage:
                save(stage)
                names = sorted(path.name for path in stage.iterdir())
            self.written += names

        self.attempt(what, add)

    def draw(self, figures: Figures, folder: Path) -> None:
        for name, plot in figures:
            self.write(f"the figure {name}", folder, partial(_save_figure, name, plot))

    def raise_failures(self, consolation: str | None = None) -> None:
        if self._failures:
            raise RuntimeError("\n".join(filter(None, [*self._failures, consolation])))


def _save_figure(name: str, plot: Callable[[], "Drawing"], folder: Path) -> None:
    from bgms.plots import canvas

    with canvas.offscreen():
        drawing = plot()
    for file in file_names([], [name]):
        drawing.save(folder / file)
