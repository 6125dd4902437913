"""``bgms fit``: from a data file to tables, figures and a methods paragraph."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import bgms
from bgms.cli import keywords, results
from bgms.cli import options as flags
from bgms.results.edges import Scale, pairs_with
from bgms.results.groups import assign_groups
from bgms.settings import Criteria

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
    keywords.add_flags(parser, bgms.bgm)
    add = results.add_flags(parser, needs_folder=True)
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
    scales: list[Scale] = ["log_odds", "partial_correlation", "standardized"]
    others = [scale for scale in scales if len(pairs_with(fit.posterior, scale))]
    tables = [("edges", results.edge_table(fit, criteria, others))]
    results.deliver(fit, options, criteria, tables, _figures(fit, criteria, groups))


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
    fit: bgms.Fit, criteria: Criteria, groups: dict[str, list[str]] | None
) -> Iterator[tuple[str, "Drawing"]]:
    plot, settings = fit.plot, fit.settings
    yield "network", plot.network(evidence_threshold=criteria.evidence_threshold, groups=groups)
    yield "intervals", plot.intervals(**vars(criteria))
    if settings["edge_selection"]:
        yield "evidence", plot(**vars(criteria), groups=groups)
        if "sbm" in settings["edge_prior"]:
            yield "clusters", plot.clusters()
