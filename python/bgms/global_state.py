"""A lock on what all threads share and libraries change: rcParams, and the filters of warnings."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bgms.progress import Watcher

_LOCK = threading.RLock()


@contextmanager
def exclusive() -> Iterator[None]:
    """Wait for the other threads that use this state. The wait can be cancelled."""
    while not _LOCK.acquire(timeout=0.1):
        Watcher().check()
    try:
        Watcher().check()
        yield
    finally:
        _LOCK.release()
