"""``bgms compare``: from a data file with a column of groups to their differences."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli import keywords, results
from bgms.cli import options as flags
from bgms.cli.extras import Figures
from bgms.data.findings import listing
from bgms.data.frames import as_frame
from bgms.data.labels import as_level, loose_key
from bgms.results.differences import Parameters
from bgms.results.overall import Overall
from bgms.settings import Criteria

if TYPE_CHECKING:
    from bgms.plots.canvas import Width

_TABLES = (
    "edges",
    "main_effects",
    "differences",
    "groups",
    "category_support",
    "overall",
    "strengths",
)
_FIGURES = ("groups", "matrix", "intervals", "evidence", "clusters")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="compare the networks of groups",
        usage="bgms compare FILE --group COLUMN [--out DIR] [options]",
        description="Weigh, edge by edge, whether the networks of groups differ. DIR receives a "
        "report (report.html), the evidence (overall.csv, edges.csv), the differences between each "
        "two groups (differences.csv), each group's own parameters (groups.csv) and global "
        "strength (strengths.csv), figures (PNG and PDF), a methods paragraph (methods.txt) and "
        "the fit, for bgms.load (fit.nc).",
        epilog="Example: bgms compare survey.sav --group diagnosis --out results --exclude id",
    )
    parser.set_defaults(run=run)
    parser.add_argument(
        "--group",
        required=True,
        metavar="COLUMN",
        help="the column of groups. A difference is a later group less an earlier one",
    )
    parser.add_argument(
        "--group-order",
        metavar="LABELS",
        help="the groups from first to last. By default they are in the order of their codes, or "
        "sorted, with no, control, pre and their like first",
    )
    parser.add_argument(
        "--keep-groups", metavar="LABELS", help="compare only these, and drop all other rows"
    )
    parser.add_argument(
        "--no-overall",
        action="store_true",
        help="leave out the test of the networks as wholes, which takes as long as the fit",
    )
    flags.add_data_flags(parser)
    keywords.add_flags(parser, bgms.bgm_compare)
    results.add_flags(parser)


def run(options: argparse.Namespace) -> None:
    criteria = flags.criteria(options)
    table = _rows_of_groups(flags.read_file(options), options.group, options.keep_groups)
    asked = flags.fit_keywords(options, table, bgms.bgm_compare)
    if options.group_order is not None:
        asked["group_order"] = flags.column_list(options.group_order, [])
    results.check(options, _TABLES, _FIGURES)
    fit = bgms.bgm_compare(table, group=options.group, display_progress=not options.quiet, **asked)
    whole = None if options.no_overall or not fit.posterior.selects else _overall(fit, options)
    figures = _figures(fit, criteria, options.width)
    results.deliver(fit, options, criteria, _tables(fit, criteria), figures, whole)


def _overall(fit: bgms.Comparison, options: argparse.Namespace) -> Callable[[], Overall]:
    run = {name: getattr(options, name, None) for name in ("iter", "cores")}
    return partial(
        fit.overall, options.evidence_threshold, display_progress=not options.quiet, **run
    )


def _rows_of_groups(table: pd.DataFrame, column: str, wanted: str | None) -> pd.DataFrame:
    as_frame(table).require([column], "--group")
    labels = table[column].dropna().astype(object).map(as_level)
    if wanted is None:
        if blanks := len(table) - len(labels):
            raise ValueError(
                f"{column!r} has no group in {blanks} of the rows. Fill them in, or list the "
                f"groups to compare, from {listing(labels.unique())}, with --keep-groups."
            )
        return table
    keys, listed = labels.map(loose_key), flags.column_list(wanted, [])
    if unknown := [label for label in listed if loose_key(label) not in set(keys)]:
        raise ValueError(
            f"--keep-groups names {listing(unknown)}, but {column!r} has "
            f"{listing(labels.unique())}."
        )
    return table.loc[keys.index[keys.isin(list(map(loose_key, listed)))]]


def _tables(fit: bgms.Comparison, criteria: Criteria) -> Iterator[tuple[str, pd.DataFrame]]:
    has_main = "main" in fit.posterior.schema.blocks
    kinds: list[Parameters] = ["standardized", "main"] if has_main else ["standardized"]
    yield (
        "edges",
        results.edge_table(
            fit, criteria, ["weight", "standardized"] if len(fit.groups) == 2 else []
        ),
    )
    if fit.settings["main_difference_selection"]:
        yield "main_effects", fit.main_differences(criteria.evidence_threshold).reset_index()

    def on_all_scales(table: Callable[[Parameters], pd.DataFrame]) -> pd.DataFrame:
        weights = table("pairwise")[["mean", "lower", "upper"]].add_prefix("weight_")
        first, *others = map(table, kinds)
        return pd.concat([pd.concat([first, weights], axis=1), *others])

    differences = {
        (group, reference): on_all_scales(partial(fit.difference, group, reference))
        for reference, group in combinations(fit.groups, 2)
    }
    stacked = pd.concat(differences, names=["group", "reference", "parameter"])
    yield "differences", stacked.reset_index()
    yield "groups", on_all_scales(fit.by_group).rename_axis(["group", "parameter"]).reset_index()
    if has_main:
        support = fit.category_support.melt(value_name="count", ignore_index=False)
        yield "category_support", support.reset_index()


def _figures(fit: bgms.Comparison, criteria: Criteria, width: "Width") -> Figures:
    plot, settings = fit.plot, fit.settings
    yield (
        "groups",
        partial(plot.groups, evidence_threshold=criteria.evidence_threshold, width=width),
    )
    if len(fit.groups) == 2:
        yield "intervals", partial(plot.intervals, **vars(criteria), width=width)
    if settings["difference_selection"]:
        yield "evidence", partial(plot, **vars(criteria), width=width)
        yield "matrix", partial(plot.matrix, **vars(criteria), width=width)
        if "sbm" in settings["difference_prior"]:
            yield "clusters", partial(plot.clusters, width=width)
