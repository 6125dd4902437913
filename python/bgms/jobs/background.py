"""Work in a second thread, while the job's own thread does something else.

Python runs in one thread at a time and the crate in many, so the two can share the cores.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager

from bgms.errors import BgmsWarning, recording, warn
from bgms.progress import Progress, Watcher


def usable_cores() -> int:
    """Those that the process may use, within any limit of the current watcher."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, [Watcher().cores, allowed]), default=1)


@contextmanager
def in_background(work: Callable[[], object], cores: int) -> Iterator[Callable[[], None]]:
    """Do `work` on so many `cores`, until the block ends. With none, it is done when awaited.

    This gives the function that awaits it. Only that passes on its progress, its warnings and any
    exception, so that listeners hear of one task at a time, and in the job's thread.
    """
    stop, warnings = threading.Event(), list[BgmsWarning]()
    unheard: dict[str, Progress] = {}

    def note(progress: Progress) -> None:
        unheard[progress.task] = progress

    def run() -> None:
        with Watcher(cores, listener=note, cancel=stop), recording(warnings.append):
            work()

    def wait() -> None:
        if running is None:
            work()
            return
        watcher, is_done = Watcher(), False
        while not is_done:
            is_done = not futures.wait([running], timeout=0.1).not_done
            watcher.check()
            for progress in map(unheard.pop, list(unheard)):
                (watcher.report if progress.total else watcher.announce)(*progress)
        for warning in warnings:
            warn(warning.args[0], type(warning))
        running.result()

    with futures.ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(run) if cores else None
            yield wait
        finally:
            stop.set()
