"""``bgms codebook``: from a data file to a table that says what each column is."""

import argparse
from pathlib import Path
from typing import Any

import bgms
from bgms.cli import options as flags
from bgms.data.codebook.reading import as_record
from bgms.terminal import command_line, printable


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "codebook",
        help="propose what each column of a data file is",
        usage="bgms codebook FILE [--out BOOK] [options]",
        description="Write a table with a row for each column of FILE: its role, type, levels and "
        "missing values, and any doubt about them. Edit it, and give it to a fit with --codebook.",
        epilog="Example: bgms codebook survey.csv",
        common=("--out", "--sheet", "--encoding", "--variable-labels"),
    )
    # `out` is a folder to be reserved, and this command has none.
    parser.set_defaults(job=job, closing=_next_step, out=None, quiet=False)
    parser.add_argument(
        "--out",
        dest="book",
        type=Path,
        metavar="BOOK",
        help="a new .xlsx or .csv file; by default NAME-codebook.xlsx in the current folder",
    )
    flags.add_file_flags(parser)


def job(options: argparse.Namespace) -> bgms.CodebookJob:
    return bgms.CodebookJob(options.file, book=_book(options), reading=flags.reading(options))


def _book(options: argparse.Namespace) -> Path:
    return options.book or Path(f"{options.file.stem}-codebook.xlsx")


def _next_step(options: argparse.Namespace) -> str:
    given = {f"--{name.replace('_', '-')}": x for name, x in flags.reading(options).items()}
    reading = [flag if value is True else f"{flag}={value}" for flag, value in given.items()]
    roles = {cells.get("role") for cells in as_record(_book(options)).values()}
    model = "temporal" if "time" in roles else "fit"
    command = map(str, ["bgms", model, options.file, *reading, "--codebook", _book(options)])
    return (
        "Read its column doubt, edit what is wrong, and then fit with:\n"
        f"  {printable(command_line(command))}"
    )
