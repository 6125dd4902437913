"""``bgms report``: from a saved fit to its report, figures and tables, without fitting again."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import bgms
from bgms.cli import options as flags
from bgms.cli import repeating


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "report",
        help="make the report and the figures again from a saved fit",
        usage="bgms report FIT --out DIR [options]",
        description="Make the report, the figures and the tables of a saved fit again, in a new "
        "folder. It replaces no file, and says what is left out if the fit was saved without its "
        "rows.",
        epilog="Example: bgms report results/fit.nc --out narrow --width one-column",
        common=("--out", "--width", "--minimum", "--cut", "--evidence-threshold"),
    )
    parser.set_defaults(job=job)
    parser.add_argument("file", metavar="FIT", type=Path, help="a saved fit, such as fit.nc")
    add = flags.add_result_flags(parser, "the report, and all tables and figures")
    flags.add_line_flags(add)
    flags.add_colour_flag(add)
    add("--no-overall", action="store_true", help="leave out any test of a network as a whole")
    add("--cores", type=int, metavar="N", help="the most threads to use")


def job(options: argparse.Namespace) -> bgms.ReportJob:
    return bgms.ReportJob(
        **flags.job_fields(options),
        **flags.given(options, ("minimum", "cut")),
        groups=partial(flags.colour_groups, options.group),
        overall=not options.no_overall,
        command=partial(repeating.command, options, samples=False),
    )
