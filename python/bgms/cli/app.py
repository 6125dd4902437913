"""``bgms app``: a page in the browser, from a data file to a report with no code."""

import argparse
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "app",
        help="open a page to work in, with no code",
        description="Open a page in your browser that takes a data file to a report. It is served "
        "to this computer alone, until you press Ctrl-C.",
    )
    parser.set_defaults(run=_run)
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")
    parser.add_argument("--port", type=_port, default=0, metavar="N", help="by default a free one")


def _run(options: argparse.Namespace) -> None:
    # The other commands need not wait for a web framework to be imported.
    from bgms.app import serve

    serve(options.port, open_browser=not options.no_browser)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from 0 to 65535")
    return int(text)
