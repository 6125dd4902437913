"""What every job is given, and the order of its steps."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import pandas as pd

from bgms import global_state
from bgms.arguments import choice
from bgms.data import read_table
from bgms.errors import BgmsWarning, recording
from bgms.jobs.delivery import Delivery, Outcome
from bgms.jobs.folder import Folder
from bgms.progress import Listener, Watcher
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria

T = TypeVar("T")


@dataclass(frozen=True)
class Job(ABC, Generic[T]):
    """A `file` to work from, and a `folder` for the results. Without a folder nothing is written.

    The criteria are those of `Fit.edges`, `width` is the figures', and `cores` limits every step.
    """

    file: str | PathLike[str]
    folder: str | PathLike[str] | None = None
    _: KW_ONLY
    evidence_threshold: float = THRESHOLD
    negligible_size: float = NEGLIGIBLE
    width: Literal["one-column", "two-column"] | None = None
    cores: int | None = None

    def __post_init__(self) -> None:
        choice("width", self.width, None, "one-column", "two-column")
        Criteria(self.evidence_threshold, self.negligible_size)

    @property
    def criteria(self) -> Criteria:
        return Criteria(self.evidence_threshold, self.negligible_size)

    def run(
        self,
        *,
        on_progress: Listener | None = None,
        on_warning: Callable[[BgmsWarning], object] | None = None,
        cancel: threading.Event | None = None,
    ) -> Outcome[T]:
        """Do the job in this thread, and return its outcome.

        `on_progress` is called as the job advances. `on_warning` receives each warning, in place of
        Python's `warnings`. If any thread sets `cancel`, this raises `Cancelled`. A job that has
        `cancel` writes its results only at the very end, so cancelling leaves the folder as it was.
        """
        if not isinstance(cancel, threading.Event | None):
            raise TypeError(f"cancel must be a threading.Event, not {cancel!r}.")
        folder = (
            None if self.folder is None else Folder(Path(self.folder).expanduser(), self.source)
        )
        with (
            Watcher(self.cores, listener=on_progress, cancel=cancel) as watcher,
            recording(on_warning) as warnings,
            folder.reserved(all_at_once=watcher.cancel is not None) if folder else nullcontext(),
        ):
            watcher.announce("reading")
            outcome = Outcome(self.compute(folder), warnings=warnings)
            self.deliver(outcome.result, Delivery(outcome, folder))
        outcome.files = sorted(set(folder.written)) if folder else []
        return outcome

    @property
    def source(self) -> Path:
        return Path(self.file).expanduser()

    def read(self, **options: Any) -> pd.DataFrame:
        # Some readers change the filters of warnings.
        with global_state.exclusive():
            return read_table(self.source, **options)

    def read_numbered(self, **options: Any) -> pd.DataFrame:
        """Messages name a row by its label, and in a file people count from 1."""
        table = self.read(**options)
        return table.set_axis([f"{row} of the data" for row in range(1, len(table) + 1)])

    @abstractmethod
    def compute(self, folder: Folder | None) -> T:
        """Tell the folder which files to `expect`, and then do the long work."""

    @abstractmethod
    def deliver(self, result: T, delivery: Delivery) -> None:
        """Make the files and the notes."""
