"""``bgms power``: what studies of each size can expect to find."""

import argparse
from pathlib import Path
from typing import Any

import bgms
from bgms.cli import options as flags
from bgms.settings import POWER
from bgms.temporal import schedule

_SCHEDULE = {
    "people": "such as 40,80,160",
    "days": "if there are several prompts a day",
    "prompts": "those of a day or, without days, all the prompts or waves of a person",
}
_SCENARIO = {
    "between_share": "the share of variance that lies between people",
    "temporal_sd": "how much people differ in a temporal weight",
    "contemporaneous_sd": "how much they differ in a contemporaneous weight",
    "log_spread_sd": "how much they differ in the log of their spreads",
}


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "power",
        help="plan the size of a study",
        usage="bgms power FILE --rows SIZES [--out DIR] [options]\n"
        "       bgms power FILE --people SIZES [--days SIZES] [options]",
        description="Simulate studies of each size, fit them, and print what they find. DIR "
        "receives the table (power.csv) and its figure, beside any earlier results.",
        epilog="Example: bgms power results/fit.nc --rows 250,500,1000",
        common=("--rows", "--people", "--days", "--prompts", "--replicates", "--out"),
    )
    parser.set_defaults(job=job)
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        type=Path,
        help="a saved fit (.nc), a square table of partial correlations or, over time, a table "
        "of edges with the columns network, a, b and weight",
    )
    add("--rows", type=_sizes, metavar="SIZES", help="such as 250,500,1000")
    add(
        "--categories",
        type=int,
        metavar="N",
        help="the table has the weights of ordinal variables with so many categories",
    )
    add(
        "--moderator",
        type=lambda text: text.split(","),
        metavar="NAME",
        help="with --rows: plan for the changes with this moderator of the fit, or with a product "
        "such as arm,time",
    )
    for name, meaning in (
        ("replicates", f"studies of each size; {POWER['replicates']} by default"),
        ("iter", f"draws for each study; {POWER['iter']}, or {schedule.POWER['iter']} over time"),
    ):
        add(f"--{name}", type=int, default=argparse.SUPPRESS, metavar="N", help=meaning)
    add("--seed", type=int, metavar="N", help="fixes the table")
    add("--cores", type=int, metavar="N", help="the most threads to use")
    about = "Every combination is a size. What is left out is as in the saved fit's study."
    add = parser.add_argument_group(
        "over time", about, argument_default=argparse.SUPPRESS
    ).add_argument
    for name, meaning in _SCHEDULE.items():
        add(f"--{name}", type=_sizes, metavar="SIZES", help=meaning)
    add("--missed", type=float, metavar="SHARE", help="the share of prompts that are missed")
    for name, meaning in _SCENARIO.items():
        add(f"--{name.replace('_', '-')}", type=float, metavar="X", help=f"for a table: {meaning}")
    flags.add_result_flags(parser, "the table and its figure")


def job(options: argparse.Namespace) -> bgms.PowerJob | bgms.TemporalPowerJob:
    asked, fields = flags.given(options, ("replicates", "iter", "seed")), flags.job_fields(options)
    sizes, scenario = flags.given(options, [*_SCHEDULE, "missed"]), flags.given(options, _SCENARIO)
    if options.rows is not None and not sizes and not scenario:
        fields |= flags.given(options, ("rows", "categories", "moderator"))
        return bgms.PowerJob(**fields, options=asked)
    if options.rows is not None or not sizes:
        raise ValueError(
            "Give the sizes either as --rows or, for networks over time, as --people, --days and "
            "--prompts."
        )
    if options.moderator is not None:
        raise ValueError("--moderator goes with --rows, and not with networks over time.")
    scenario |= {} if options.categories is None else {"categories": options.categories}
    return bgms.TemporalPowerJob(**fields, options=asked | sizes, scenario=scenario)


def _sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be whole numbers, as in 250,500") from None
