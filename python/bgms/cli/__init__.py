"""The command ``bgms``."""

import argparse
import atexit
import gc
import io
import sys
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import bgms
from bgms.cli import app, codebook, compare, fit, power, report, temporal
from bgms.cli.messages import with_flags
from bgms.cli.parser import Parser
from bgms.jobs.failures import EXPECTED_ERRORS, message_of
from bgms.jobs.folder import SAVED_FIT, fit_is_in
from bgms.progress import Watcher
from bgms.terminal import escape_controls, printable

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if arguments is None:
        _tune_the_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A stream in a narrow encoding must not fail a finished run over an "ω".
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = Parser(prog="bgms", description=bgms.__doc__)
    parser.add_argument("--version", action="version", version=f"bgms {bgms.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parser.set_defaults(run=_run)
    app.register(commands)
    codebook.register(commands)
    fit.register(commands)
    compare.register(commands)
    temporal.register(commands)
    report.register(commands)
    power.register(commands)
    parser.set_defaults(typed=sys.argv[1:] if arguments is None else list(arguments))
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except EXPECTED_ERRORS as error:
        if isinstance(error, bgms.NoRowsError):
            error.add_note("To keep them in fit.nc, fit again with --keep-rows.")
        _tell_failure(f"Error: {with_flags(message_of(error) or type(error).__name__)}", error)
        return 1
    except KeyboardInterrupt as interruption:
        _tell_failure("Interrupted.", interruption)
        return 130
    return 0


def _tune_the_process() -> None:
    """Savings that suit the command's own process, and not a program that calls `main`."""
    # Figures are made of many small objects, which the default threshold has searched again and
    # again. At exit, no search is needed.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # To save a fit, xarray imports Dask wherever that is installed, although it uses none of it.
    sys.modules.setdefault("dask", None)  # type: ignore[arg-type]


def _run(options: argparse.Namespace) -> None:
    with warnings.catch_warnings(), Watcher(display_progress=not options.quiet):
        # A library's warnings are shown like the job's, without the line of code that gave them.
        warnings.showwarning = _tell_warning
        outcome = options.job(options).run(on_warning=_tell_warning)
    folder, names = options.out and options.out.expanduser(), [file.name for file in outcome.files]
    if not options.quiet:
        written = textwrap.fill(printable(f"Written to {folder}: {', '.join(names)}"), 100)
        if "report.html" in names:
            written += "\n\n" + printable(f"To read the results, open {folder / 'report.html'}")
        notes = map(with_flags, outcome.notes)
        print(*notes, options.closing(options) if folder is None else written, sep="\n\n")
    if outcome.failures:
        raise RuntimeError("\n".join(outcome.failures + [fit_is_in(folder)] * (SAVED_FIT in names)))


def _tell_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _tell(f"Warning: {with_flags(message_of(message))}")


def _tell_failure(message: str, error: BaseException) -> None:
    """The notes of an exception say what was saved in spite of it."""
    _tell("\n".join([message, *getattr(error, "__notes__", [])]))


def _tell(message: str) -> None:
    print(*map(escape_controls, message.split("\n")), sep="\n", file=sys.stderr)
