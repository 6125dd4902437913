"""``bgms fit``: from a data file to tables, figures and a methods paragraph."""

import argparse
from collections.abc import Sequence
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
        "(PNG and PDF), a methods paragraph (methods.txt) and the fit, for bgms.load (fit.nc).",
        epilog="Example: bgms fit survey.sav --out results --exclude id --missing-values 7,9",
    )
    parser.set_defaults(job=job)
    flags.add_data_flags(parser, bgms.bgm)
    keywords.add_flags(parser, bgms.bgm, apart=["moderators"])
    add = flags.add_analysis_flags(parser)
    flags.add_sensitivity_flag(add)
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="colour these variables alike; repeat it for each group",
    )


def job(options: argparse.Namespace) -> bgms.FitJob:
    groups = partial(_groups, options.group)
    fields = flags.analysis_fields(options, bgms.bgm)
    return bgms.FitJob(
        **fields,
        groups=groups,
        overall=not options.no_overall,
        prior_sensitivity=options.prior_sensitivity,
    )


def _groups(entries: Sequence[str], names: Sequence[str]) -> dict[str, list[str]] | None:
    groups: dict[str, list[str]] = {}
    for entry in entries:
        group, _, members = entry.partition("=")
        if not members:
            raise ValueError(f"--group takes NAME=COLUMNS, as in mood=a,b,c, not {entry!r}.")
        groups.setdefault(group, []).extend(flags.column_list(members, names))
    return groups or None
