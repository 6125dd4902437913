"""``bgms fit``: from a data file to tables, figures and a methods paragraph."""

import argparse
from functools import partial
from typing import Any

import bgms
from bgms.cli import keywords
from bgms.cli import options as flags


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit a network to a data file",
        usage="bgms fit FILE [--out DIR] [options]",
        description="Fit a network to a file with a row for each observation, and print a summary. "
        "DIR receives a report (report.html), the edge table (edges.csv) and other tables, figures "
        "(PNG and PDF), a methods paragraph (methods.txt) and the fit, for bgms report (fit.nc).",
        epilog="Example: bgms fit survey.sav --out results --exclude id --missing-values 7,9",
        common=(*flags.COMMON, "--covariates", "--moderators", "--width"),
    )
    parser.set_defaults(job=job)
    flags.add_data_flags(parser, bgms.bgm)
    keywords.add_flags(parser, bgms.bgm, apart=["moderators"])
    add = flags.add_analysis_flags(parser)
    flags.add_sensitivity_flag(add)
    flags.add_colour_flag(add)


def job(options: argparse.Namespace) -> bgms.FitJob:
    groups = partial(flags.colour_groups, options.group)
    fields = flags.analysis_fields(options, bgms.bgm)
    return bgms.FitJob(
        **fields,
        groups=groups,
        overall=not options.no_overall,
        prior_sensitivity=options.prior_sensitivity,
    )
