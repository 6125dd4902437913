"""The threads of a long job, and how the user hears of its progress."""

import os
import sys
from collections.abc import Callable
from typing import Any, Self, TypeAlias

from bgms.arguments import flag, whole

ProgressCallback: TypeAlias = Callable[[int, int], object]


class Watcher:
    """Draws a bar for each task that the core reports. Use it as a context manager."""

    def __init__(
        self,
        cores: int | None = None,
        display_progress: bool = False,
        progress_callback: ProgressCallback | None = None,
    ) -> None:
        if progress_callback is not None and not callable(progress_callback):
            raise TypeError(
                "progress_callback must be a function of (completed, total), "
                f"not {progress_callback!r}."
            )
        # Zero lets the core count the cores that this process may use.
        self.threads = 0 if cores is None else min(whole("cores", cores, 1), os.cpu_count() or 1)
        # A program without a console, such as one run by pythonw, has no standard error.
        self._display = flag("display_progress", display_progress) and sys.stderr is not None
        self._callback = progress_callback
        self._task: tuple[str, int, int] | None = None
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close_bar()

    def report(self, task: str, completed: int, total: int, number: int = 0, /) -> None:
        if self._callback is not None and task == "sampling":
            self._callback(completed, total)
        if not self._display:
            return
        if (task, number, total) != self._task:
            self._close_bar(finished=True)
            self._task, self._bar = (task, number, total), _open_bar(task, total)
        self._bar.update(completed - self._bar.n)

    def _close_bar(self, finished: bool = False) -> None:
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
