"""``bgms power``: what studies of each size can expect to find."""

import argparse
from pathlib import Path
from typing import Any

import bgms
from bgms.cli import options as flags
from bgms.settings import POWER


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "power",
        help="plan the size of a study",
        usage="bgms power FILE --rows SIZES [--out DIR] [options]",
        description="Simulate studies of each size, fit them, and print what they find. DIR "
        "receives the table (power.csv) and its figure, beside any earlier results.",
        epilog="Example: bgms power results/fit.nc --rows 250,500,1000",
    )
    parser.set_defaults(job=job)
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        type=Path,
        help="a saved fit (.nc), or a square table of partial correlations",
    )
    add("--rows", required=True, type=_sizes, metavar="SIZES", help="such as 250,500,1000")
    add(
        "--categories",
        type=int,
        metavar="N",
        help="the table has the weights of ordinal variables with so many categories",
    )
    for name, meaning in (("replicates", "studies of each size"), ("iter", "draws for each study")):
        meaning = f"{meaning}; %(default)d by default"
        add(f"--{name}", type=int, default=POWER[name], metavar="N", help=meaning)
    add("--seed", type=int, metavar="N", help="fixes the table")
    add("--cores", type=int, metavar="N", help="the most threads to use")
    flags.add_result_flags(parser, "the table and its figure")


def job(options: argparse.Namespace) -> bgms.PowerJob:
    asked = flags.given(options, ("replicates", "iter", "seed"))
    fields = flags.job_fields(options) | flags.given(options, ("rows", "categories"))
    return bgms.PowerJob(**fields, options=asked)


def _sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be whole numbers, as in 250,500") from None
