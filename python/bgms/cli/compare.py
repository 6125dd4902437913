"""``bgms compare``: from a data file with a column of groups to their differences."""

import argparse
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli import options as flags
from bgms.cli import results
from bgms.results.comparison import Parameters

if TYPE_CHECKING:
    from bgms.plots import Drawing


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="compare the networks of groups",
        usage="bgms compare FILE --group COLUMN [--out DIR] [options]",
        description="Weigh, edge by edge, whether the networks of groups differ. DIR receives the "
        "evidence (edges.csv), the differences between each two groups (differences.csv), each "
        "group's own parameters (groups.csv), figures (PNG and PDF), a methods paragraph "
        "(methods.txt) and the fit, for bgms.load (fit.nc).",
        epilog="Example: bgms compare survey.sav --group diagnosis --out results --exclude id",
    )
    parser.set_defaults(run=run)
    parser.add_argument(
        "--group",
        required=True,
        metavar="COLUMN",
        help="the column of groups. They are in order of first appearance, or of --levels "
        "COLUMN=..., and a difference is a later group less an earlier one",
    )
    flags.add_data_flags(parser)
    flags.add_comparison_flags(parser)
    flags.add_sampler_flags(parser)
    results.add_flags(parser, needs_folder=False)


def run(options: argparse.Namespace) -> None:
    table = flags.read_file(options)
    keywords = flags.fit_keywords(options, table)
    results.check(options)
    fit = bgms.bgm_compare(
        table, group=options.group, display_progress=not options.quiet, **keywords
    )
    threshold = options.evidence_threshold
    results.deliver(fit, options, _tables(fit, threshold), _figures(fit, threshold))


def _tables(fit: bgms.Comparison, threshold: float) -> Iterator[tuple[str, pd.DataFrame]]:
    kinds: list[Parameters] = ["pairwise", "main"]
    yield "edges", fit.edges(threshold)
    if fit.settings["main_difference_selection"]:
        yield "main_effects", fit.main_differences(threshold).reset_index()
    differences = {
        (group, reference): pd.concat(fit.difference(group, reference, kind) for kind in kinds)
        for reference, group in combinations(fit.groups, 2)
    }
    stacked = pd.concat(differences, names=["group", "reference", "parameter"])
    yield "differences", stacked.reset_index()
    own = pd.concat(map(fit.by_group, kinds))
    yield "groups", own.rename_axis(["group", "parameter"]).reset_index()
    support = fit.category_support.melt(value_name="count", ignore_index=False)
    yield "category_support", support.reset_index()


def _figures(fit: bgms.Comparison, threshold: float) -> Iterator[tuple[str, "Drawing"]]:
    plot, settings = fit.plot, fit.settings
    yield "groups", plot.groups()
    if len(fit.groups) == 2:
        yield "intervals", plot.intervals(evidence_threshold=threshold)
    if settings["difference_selection"]:
        yield "evidence", plot(evidence_threshold=threshold)
        if "sbm" in settings["difference_prior"]:
            yield "clusters", plot.clusters()
