"""``bgms fit``: from a data file to tables, figures and a methods paragraph."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli import options as flags
from bgms.cli import results
from bgms.results import scales
from bgms.results.groups import assign_groups

if TYPE_CHECKING:
    from bgms.plots import Drawing

_TABLES = ("edges",)
_FIGURES = ("network", "intervals", "evidence", "clusters")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit a network to a data file",
        usage="bgms fit FILE --out DIR [options]",
        description="Fit a network to a file with a row for each observation. DIR receives the "
        "edge table (edges.csv), the coding (variables.csv), figures (PNG and PDF), a methods "
        "paragraph (methods.txt) and the fit, for bgms.load (fit.nc).",
        epilog="Example: bgms fit survey.sav --out results --exclude id --missing-values 7,9",
    )
    parser.set_defaults(run=run)
    flags.add_data_flags(parser)
    flags.add_model_flags(parser)
    flags.add_sampler_flags(parser)
    add = results.add_flags(parser, needs_folder=True)
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="colour these variables alike; repeat it for each group",
    )


def run(options: argparse.Namespace) -> None:
    table, threshold = flags.read_file(options), options.evidence_threshold
    keywords = flags.fit_keywords(options, table)
    groups = _groups(options.group, keywords.get("columns", list(table.columns)))
    results.check(options, _TABLES, _FIGURES)
    fit = bgms.bgm(table, display_progress=not options.quiet, **keywords)
    results.deliver(fit, options, _tables(fit, threshold), _figures(fit, threshold, groups))


def _groups(entries: Sequence[str], names: Sequence[str]) -> dict[str, list[str]] | None:
    groups: dict[str, list[str]] = {}
    for entry in entries:
        group, _, members = entry.partition("=")
        if not members:
            raise ValueError(f"--group takes NAME=COLUMNS, as in mood=a,b,c, not {entry!r}.")
        groups.setdefault(group, []).extend(flags.column_list(members, names))
    assign_groups(groups, names)
    return groups or None


def _tables(fit: bgms.Fit, threshold: float) -> Iterator[tuple[str, pd.DataFrame]]:
    """`fit.edges`, and then the estimates on each other scale that a pair has."""
    table = fit.edges(threshold)
    for scale in scales.available(fit):
        if scale != "weight":
            estimates = fit.edges(scale=scale)[["mean", "lower", "upper"]]
            table = table.join(estimates.add_prefix(f"{scale}_"))
    yield "edges", table


def _figures(
    fit: bgms.Fit, threshold: float, groups: dict[str, list[str]] | None
) -> Iterator[tuple[str, "Drawing"]]:
    plot, settings = fit.plot, fit.settings
    yield "network", plot.network(evidence_threshold=threshold, groups=groups)
    yield "intervals", plot.intervals(evidence_threshold=threshold)
    if settings["edge_selection"]:
        yield "evidence", plot(evidence_threshold=threshold, groups=groups)
        if "sbm" in settings["edge_prior"]:
            yield "clusters", plot.clusters()
