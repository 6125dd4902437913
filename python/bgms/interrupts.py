"""Keeps Ctrl-C out of code that would swallow it.

Python runs a signal's handler wherever the main thread happens to be. If that is a finaliser or a
callback from C, as it often is within h5py and matplotlib, the handler's exception is printed and
dropped, and the library goes on with half of a step undone.
"""

import ctypes
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial

# The calls of handlers that are due, within `deferred`.
_DUE: ContextVar[list[Callable[[], object]]] = ContextVar("due")

# Python's own functions that read and set the C function which the system calls at a signal.
_get_native = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
_set_native = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
    ("PyOS_setsig", ctypes.pythonapi)
)


def _set_handler(number: int, handler: Callable[..., object]) -> None:
    """`signal.signal` also replaces the C function, without which a host such as R goes deaf."""
    native = _get_native(number)
    signal.signal(number, handler)
    _set_native(number, native)


@contextmanager
def deferred() -> Iterator[None]:
    """Put off the Python handlers of all signals until the block ends, or calls `deliver`."""
    due: list[Callable[[], object]] = []

    def defer(handler: Callable[..., object], *arguments: object) -> None:
        due.append(partial(handler, *arguments))

    # No other thread runs handlers, or may set them.
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as undo:
        undo.callback(_DUE.reset, _DUE.set(due))
        undo.callback(deliver)
        for number in signal.valid_signals() if is_main else ():
            if callable(handler := signal.getsignal(number)):
                undo.callback(_set_handler, number, handler)
                _set_handler(number, partial(defer, handler))
        yield


def deliver() -> None:
    """Run the handlers that were put off. A long block calls this where it is safe to raise."""
    due = _DUE.get([])
    # The stack runs them all, oldest first, even if one raises.
    with ExitStack() as handlers:
        while due:
            handlers.callback(due.pop())


def raise_later(error: Exception) -> None:
    """Within `deferred`, let a callback from C report a failure by the way that signals take."""

    def fail() -> None:
        raise error

    _DUE.get().append(fail)
