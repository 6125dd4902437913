"""``bgms fit``: from a data file to tables, figures and a methods paragraph."""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli import keywords, results
from bgms.cli import options as flags
from bgms.cli.extras import Figures
from bgms.results.edges import Scale, pairs_with
from bgms.results.groups import assign_groups
from bgms.settings import Criteria

if TYPE_CHECKING:
    from bgms.plots.canvas import Width

_TABLES = ("edges", "communities", "centrality", "stability")
_FIGURES = ("network", "matrix", "intervals", "evidence", "clusters")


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
    parser.set_defaults(run=run)
    flags.add_data_flags(parser)
    keywords.add_flags(parser, bgms.bgm)
    add = results.add_flags(parser)
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="colour these variables alike; repeat it for each group",
    )


def run(options: argparse.Namespace) -> None:
    criteria, table = flags.criteria(options), flags.read_file(options)
    asked = flags.fit_keywords(options, table, bgms.bgm)
    groups = _groups(options.group, asked.get("columns", list(table.columns)))
    results.check(options, _TABLES, _FIGURES)
    fit = bgms.bgm(table, display_progress=not options.quiet, **asked)
    figures = _figures(fit, criteria, groups, options.width)
    results.deliver(fit, options, criteria, _tables(fit, criteria), figures, groups=groups)


def _tables(fit: bgms.Fit, criteria: Criteria) -> Iterator[tuple[str, pd.DataFrame]]:
    scales: list[Scale] = ["weight", "log_odds", "partial_correlation", "standardized"]
    others = [scale for scale in scales if len(pairs_with(fit.posterior, scale))]
    yield "edges", results.edge_table(fit, criteria, others)
    yield "communities", fit.communities().to_frame().reset_index()
    orders = {"strength": fit.stability(), "absolute_weight": fit.stability("absolute_weight")}
    ranks = orders["strength"].ranks.drop(columns="mean")
    yield "centrality", fit.centrality().join(ranks).reset_index()
    exceeds = {
        name: own.exceeds.melt(var_name="lower", value_name="probability", ignore_index=False)
        for name, own in orders.items()
    }
    yield "stability", pd.concat(exceeds, names=["measure", "higher"]).reset_index()


def _groups(entries: Sequence[str], names: Sequence[str]) -> dict[str, list[str]] | None:
    groups: dict[str, list[str]] = {}
    for entry in entries:
        group, _, members = entry.partition("=")
        if not members:
            raise ValueError(f"--group takes NAME=COLUMNS, as in mood=a,b,c, not {entry!r}.")
        groups.setdefault(group, []).extend(flags.column_list(members, names))
    assign_groups(groups, names)
    return groups or None


def _figures(
    fit: bgms.Fit, criteria: Criteria, groups: dict[str, list[str]] | None, width: "Width"
) -> Figures:
    plot, settings, threshold = fit.plot, fit.settings, criteria.evidence_threshold
    yield "network", partial(plot.network, evidence_threshold=threshold, groups=groups, width=width)
    yield "matrix", partial(plot.matrix, **vars(criteria), groups=groups, width=width)
    yield "intervals", partial(plot.intervals, **vars(criteria), width=width)
    if settings["edge_selection"]:
        yield "evidence", partial(plot, **vars(criteria), groups=groups, width=width)
        if "sbm" in settings["edge_prior"]:
            yield "clusters", partial(plot.clusters, width=width)
