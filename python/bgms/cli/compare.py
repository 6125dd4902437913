"""``bgms compare``: from a data file with a column of groups to their differences."""

import argparse
from typing import Any

import bgms
from bgms.cli import keywords
from bgms.cli import options as flags


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="compare the networks of groups",
        usage="bgms compare FILE --group COLUMN [--out DIR] [options]",
        description="Weigh, edge by edge, whether the networks of groups differ. DIR receives a "
        "report (report.html), the evidence (overall.csv, edges.csv), the differences between each "
        "two groups (differences.csv), each group's parameters (groups.csv) and global "
        "strength (strengths.csv), figures (PNG and PDF), a methods paragraph (methods.txt) and "
        "the fit, for bgms report (fit.nc).",
        epilog="Example: bgms compare survey.sav --group diagnosis --out results --exclude id",
        common=("--group", "--keep-groups", *flags.COMMON),
    )
    parser.set_defaults(job=job)
    parser.add_argument(
        "--group",
        metavar="COLUMN",
        help="the column of groups, unless the codebook has it. "
        "A difference is a later group less an earlier one",
    )
    parser.add_argument(
        "--group-order",
        type=flags.items,
        metavar="LABELS",
        help="the groups from first to last. By default they are in the order of their codes, or "
        "sorted, with no, control, pre and their like first",
    )
    parser.add_argument(
        "--keep-groups",
        type=flags.items,
        metavar="LABELS",
        help="compare only these, and drop all other rows",
    )
    parser.add_argument(
        "--group-names",
        type=_group_names,
        metavar="LABEL=NAME,...",
        help="what the results call the groups, as in 0=controls,1=patients",
    )
    parser.add_argument(
        "--no-overall",
        action="store_true",
        help="leave out the test of the networks as wholes, which takes as long as the fit",
    )
    flags.add_data_flags(parser, bgms.bgm_compare)
    keywords.add_flags(parser, bgms.bgm_compare, apart=("group", "group_order"))
    flags.add_sensitivity_flag(flags.add_analysis_flags(parser))


def _group_names(text: str) -> dict[str, str]:
    parts = [entry.rpartition("=") for entry in flags.items(text)]
    if not all(label and name for label, _, name in parts):
        raise argparse.ArgumentTypeError(f"{text!r} must be like 0=controls,1=patients")
    return {label.strip(): name.strip() for label, _, name in parts}


def job(options: argparse.Namespace) -> bgms.ComparisonJob:
    return bgms.ComparisonJob(
        **flags.analysis_fields(options, bgms.bgm_compare, apart=["group"]),
        group=options.group,
        keep_groups=options.keep_groups,
        group_names=options.group_names,
        overall=not options.no_overall,
        prior_sensitivity=options.prior_sensitivity,
    )
