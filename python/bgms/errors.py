"""The exceptions and warnings of bgms."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from bgms.messages import Message
from bgms.terminal import escape_controls


class DataError(ValueError):
    """The data cannot be fitted as given. Each argument is one problem, with its remedy.

    If there are many problems, the message is cut short. `by_column` has the fault and the remedy
    of every column that was refused, and `of_the_table` has the problems that concern no single
    column.
    """

    def __init__(
        self,
        *problems: str,
        by_column: Mapping[str | int, str] | None = None,
        of_the_table: Sequence[str] | None = None,
    ) -> None:
        super().__init__(*problems)
        self.by_column = dict(by_column or {})
        self.of_the_table = tuple(problems if of_the_table is None else of_the_table)

    @property
    def problems(self) -> tuple[str, ...]:
        """Every problem that was found."""
        return self.args

    def __str__(self) -> str:
        return _harmless("\n\n".join(self.problems))


class NoRowsError(ValueError):
    """This needs the rows of the data, and the fit was saved without them."""


class Cancelled(BaseException):
    """A job was cancelled. Like `KeyboardInterrupt`, it is not caught by ``except Exception``."""


class BgmsWarning(UserWarning):
    """The base class of every warning that bgms gives."""


class DataWarning(BgmsWarning):
    """The data can be fitted, but perhaps not as the user intends."""


class CategoryWarning(DataWarning):
    """A category was chosen by nobody, or by too few to say much about it."""


class SamplerWarning(BgmsWarning):
    """The computation may be unreliable, as when the chains have not converged."""


def cause_of(error: Exception) -> str:
    """What went wrong, for the end of a sentence about something that had to be left out."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text.rstrip(".") or type(error).__name__


def _harmless(message: str) -> str:
    """Messages quote names, rows and libraries, none of which may steer a terminal."""
    return "\n".join(map(escape_controls, message.split("\n")))


def _give(warning: BgmsWarning) -> None:
    """The warning points at the user's line, however deep in bgms it arose."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == "bgms":
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


_RECEIVER: ContextVar[Callable[[BgmsWarning], object]] = ContextVar("receiver", default=_give)


def warn(message: str, category: type[BgmsWarning]) -> None:
    # An option is spelled with the controls of its column and its value already escaped.
    parts = (_harmless(part) if isinstance(part, str) else part for part in Message(message).parts)
    _RECEIVER.get()(category(Message(*parts)))


@contextmanager
def recording(receiver: Callable[[BgmsWarning], object] | None) -> Iterator[list[BgmsWarning]]:
    """List this thread's distinct warnings, and pass them to `receiver` or else on as usual.

    `warnings.catch_warnings` would catch those of all threads.
    """
    recorded: list[BgmsWarning] = []
    pass_on = receiver or _RECEIVER.get()

    def record(warning: BgmsWarning) -> None:
        if warning.args not in [earlier.args for earlier in recorded]:
            recorded.append(warning)
            pass_on(warning)

    token = _RECEIVER.set(record)
    try:
        yield recorded
    finally:
        _RECEIVER.reset(token)
