"""The threads of a long computation, who hears of its progress, and how it is cancelled."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self, TypeAlias

from bgms.arguments import flag, whole
from bgms.errors import Cancelled

ProgressCallback: TypeAlias = Callable[[int, int], object]


class Progress(NamedTuple):
    """How far a task has come. A task whose steps are not counted has a total of 0."""

    task: str
    completed: int = 0
    total: int = 0


Listener: TypeAlias = Callable[[Progress], object]

_CURRENT: ContextVar["Watcher | None"] = ContextVar("watcher", default=None)


class Watcher:
    """Limits the threads of calls into the core, passes on their progress, and cancels them.

    Within ``with watcher:`` it is the current one. A watcher that is made there keeps to the
    current one's cores, and inherits its bars, its `listener` and its `cancel` event. So a bare
    ``Watcher()`` obeys its caller. `default_cores` applies if neither states any cores.
    """

    def __init__(
        self,
        cores: int | None = None,
        display_progress: bool = False,
        progress_callback: ProgressCallback | None = None,
        *,
        default_cores: int | None = None,
        listener: Listener | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        if progress_callback is not None and not callable(progress_callback):
            raise TypeError(
                "progress_callback must be a function of (completed, total), "
                f"not {progress_callback!r}."
            )
        outer = self._outer = _CURRENT.get()
        stated = None if cores is None else whole("cores", cores, 1)
        limits = (stated, outer.cores if outer else None)
        self.cores: int | None = min(filter(None, limits), default=default_cores)
        # Zero lets the core count the cores that this process may use.
        self.threads = min(self.cores or 0, os.cpu_count() or 1)
        # A program without a console, such as one run by pythonw, has no standard error.
        displays = flag("display_progress", display_progress) and sys.stderr is not None
        self.bars: Bars | None = (outer and outer.bars) or (Bars() if displays else None)
        self.listener: Listener | None = listener or (outer.listener if outer else None)
        self.cancel: threading.Event | None = cancel or (outer.cancel if outer else None)
        self._callback = progress_callback

    def __enter__(self) -> Self:
        _CURRENT.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _CURRENT.set(self._outer)
        if self.bars is not None:
            self.bars.close()

    def check(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled

    def announce(self, task: str, completed: int = 0, total: int = 0) -> None:
        if self.listener is not None:
            with unwatched():
                self.listener(Progress(task, completed, total))
        self.check()

    def report(self, task: str, completed: int, total: int, number: int = 0, /) -> None:
        """`announce` a task of the core, and draw it. `number` tells apart tasks of one name."""
        if self._callback is not None and task == "sampling":
            with unwatched():
                self._callback(completed, total)
        if self.bars is not None:
            self.bars.draw(task, completed, total, number)
        self.announce(task, completed, total)


@contextmanager
def unwatched() -> Iterator[None]:
    """Leave no watcher current, for a user's callback or for a process that is forked."""
    token = _CURRENT.set(None)
    try:
        yield
    finally:
        _CURRENT.reset(token)


class Bars:
    """A progress bar for each task in turn."""

    def __init__(self) -> None:
        self._task: tuple[str, int, int] | None = None
        self._bar: Any = None

    def draw(self, task: str, completed: int, total: int, number: int) -> None:
        if (task, number, total) != self._task:
            self.close(finished=True)
            self._task, self._bar = (task, number, total), _open_bar(task, total)
        self._bar.update(completed - self._bar.n)

    def close(self, finished: bool = False) -> None:
        if self._bar is not None:
            if finished:
                self._bar.update(self._bar.total - self._bar.n)
            self._bar.close()
        self._task, self._bar = None, None


def _open_bar(task: str, total: int) -> Any:
    # Text shows in a notebook too, where tqdm.auto warns unless ipywidgets is installed.
    from tqdm.std import TqdmDefaultWriteLock, tqdm  # type: ignore[attr-defined]

    # tqdm's monitor is a thread that would outlive the fit.
    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    # The default lock adds one of multiprocessing's to this, and so fixes the start method.
    bar.set_lock(TqdmDefaultWriteLock.th_lock)
    live = "ipykernel" in sys.modules or sys.stderr.isatty()
    return bar(
        desc=task.capitalize(),
        total=total,
        mininterval=0.1 if live else 30,
        miniters=0,
        bar_format="{l_bar}{bar}| {elapsed}, {remaining} left",
    )
