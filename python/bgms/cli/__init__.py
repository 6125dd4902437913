"""The command ``bgms``."""

import argparse
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NoReturn

import bgms
from bgms import _core
from bgms.cli import compare, fit, power
from bgms.cli.lock import reserved
from bgms.cli.messages import with_flags
from bgms.messages import Message, Option
from bgms.terminal import escape_controls

__all__ = ["main"]

_NO_GLYPH = (
    "The font of the figures lacks some characters of the names. Name one that has them in a file "
    "called matplotlibrc in the current folder, with a line such as: font.family: Noto Sans CJK SC"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {escape_controls(message)}. See {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A stream in a narrow encoding must not fail a finished run over an "ω".
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _Parser(prog="bgms", description=bgms.__doc__)
    parser.add_argument("--version", action="version", version=f"bgms {bgms.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    fit.register(commands)
    compare.register(commands)
    power.register(commands)
    options = parser.parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", bgms.BgmsWarning)
            warnings.showwarning = _warning_printer()
            with nullcontext() if options.out is None else reserved(options.out.expanduser()):
                options.run(options)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        _tell_failure(f"Error: {cause}", error)
        return 1
    except (ValueError, RuntimeError, MemoryError) as error:
        _tell_failure(f"Error: {with_flags(message_of(error) or type(error).__name__)}", error)
        return 1
    except KeyboardInterrupt as interruption:
        _tell_failure("Interrupted.", interruption)
        return 130
    return 0


def message_of(error: Exception) -> str:
    """What an error or a warning says, with the mentions of options that `str` would drop."""
    if isinstance(error, _core.OptionError):
        return Message(Option(error.option), " ", error.problem)
    if isinstance(error, bgms.DataError):
        parts = [part for problem in error.problems for part in ("\n\n", problem)]
        return Message(*parts[1:])
    if error.args and isinstance(error.args[0], Message):
        return error.args[0]
    return str(error)


def _warning_printer() -> Callable[..., None]:
    """Shows each warning once, and without the line of code that gave it."""
    shown = set()

    def show(warning: Warning | str, *_: object, **__: object) -> None:
        message = message_of(warning) if isinstance(warning, Warning) else warning
        if message.startswith("Glyph "):
            message = _NO_GLYPH
        if message not in shown:
            shown.add(message)
            _tell(f"Warning: {with_flags(message)}")

    return show


def _tell_failure(message: str, error: BaseException) -> None:
    """The notes of an exception say what was saved in spite of it."""
    _tell("\n".join([message, *getattr(error, "__notes__", [])]))


def _tell(message: str) -> None:
    print(*map(escape_controls, message.split("\n")), sep="\n", file=sys.stderr)
