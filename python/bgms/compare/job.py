"""The job of comparing the networks of the groups in a data file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from bgms.compare.comparison import Comparison
from bgms.compare.differences import Parameters
from bgms.compare.fitting import bgm_compare
from bgms.compare.grouping import group_column
from bgms.compare.overall import Overall
from bgms.data import Level, Name, Strata
from bgms.data.codebook.reading import read_codebook
from bgms.data.findings import listing
from bgms.data.frames import as_frame
from bgms.data.labels import as_level, loose_key
from bgms.jobs import sensitivity
from bgms.jobs.analysis import AnalysisJob
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names, write_tables
from bgms.messages import Message, Option
from bgms.results import centrality, headings, interactions
from bgms.settings import Settings

if TYPE_CHECKING:
    from bgms.report import Page, ReportOptions
    from bgms.report.analysis import Analysis

# Each group has these. The folder checks the names of any further group's when they are written.
_CHECKS = [f"{check}_{group}" for check in ("calibration", "predictive_check") for group in (1, 2)]


@dataclass(frozen=True, kw_only=True)
class ComparisonJob(AnalysisJob[Comparison]):
    """Compare the groups in a file and write a folder of results, as ``bgms compare`` does.

    `options` are passed to `bgm_compare`. `group` is a column, by default the one that has this
    role in the codebook. `keep_groups` lists the groups to compare, and drops the rows of all
    others. `group_names` says by label what the results call a group, while all other options keep
    to the labels in the file. `prior_sensitivity` adds the check of whether the verdicts depend on
    the prior.
    """

    group: Name | None = None
    keep_groups: Sequence[Level] | None = None
    group_names: Mapping[Any, str] | None = None
    prior_sensitivity: bool = False

    OUTPUTS = file_names(
        ("edges", "main_effects", "differences", "groups", "category_support"),
        (
            "groups",
            "matrix",
            "intervals",
            "evidence",
            "clusters",
            "centrality_difference",
            *_CHECKS,
        ),
    ) + file_names(("overall", "strengths", "interactions"), ())
    OUTPUTS += file_names(("main_differences", "group_main_effects", "strength_differences"), ())
    OUTPUTS += file_names(["centrality"], ()) + sensitivity.OUTPUTS

    def fit(self, table: pd.DataFrame, options: Settings) -> Comparison:
        group = self.group
        if group is None:
            group = group_column(read_codebook(options.get("codebook"), as_frame(table)))
        rows = self._rows_of_groups(table, group)
        self._renamed(list(rows[group].dropna().astype(object).map(as_level).unique()))
        fit = bgm_compare(rows, group=group, **options)
        if len(rows) == len(table) and not self.group_names:
            return fit
        data = fit.posterior.data
        design = replace(data.design, set_aside=len(table) - len(rows))
        strata = replace(cast(Strata, data.strata), labels=self._renamed(fit.groups))
        return Comparison(replace(fit.posterior, data=replace(data, design=design, strata=strata)))

    def tables(self, fit: Comparison) -> Tables:
        has_main = "main" in fit.posterior.schema.blocks
        network, are_two = fit.posterior.network, len(fit.groups) == 2
        yield "edges", self.edge_table(fit, network, ("weight", "standardized") if are_two else ())
        if fit.settings["main_difference_selection"]:
            table = fit.main_differences(self.evidence_threshold).reset_index()
            leading = headings.variables(table, fit.posterior.captions)
            leading |= headings.evidence(table, self.criteria)
            yield "main_effects", headings.led_by(leading, table)
        yield "differences", _of_pairs(fit, partial(_differences, fit), headings.of_weight(network))
        yield "groups", _of_pairs(fit, partial(_by_group, fit), "Standardised weight")
        yield "centrality", _centralities(fit)
        if has_main:
            yield "main_differences", _differences(fit, "main")
            yield "group_main_effects", _by_group(fit, "main")
        if not fit.posterior.network.signed.all():
            tables = {label: interactions.stacked(x) for label, x in fit.posterior.each_group()}
            table = pd.concat(tables, names=["group"]).reset_index(0)
            yield "interactions", headings.by_level(table, network)
        if has_main:
            support = fit.category_support.melt(value_name="count", ignore_index=False)
            yield "category_support", support.reset_index()

    def figures(self, fit: Comparison, analysis: "Analysis") -> Figures:
        from bgms.compare.report import draw_groups

        plot, criteria, groups = fit.plot, vars(self.criteria), analysis.groups
        yield "groups", partial(draw_groups, analysis)
        if len(fit.groups) == 2:
            yield "intervals", partial(plot.intervals, **criteria)
            yield "centrality_difference", plot.centrality_difference
        if fit.settings["difference_selection"]:
            yield "evidence", partial(plot, **criteria, **vars(self.emphasis), groups=groups)
            yield "matrix", partial(plot.matrix, **criteria, groups=groups)
            if "sbm" in fit.settings["difference_prior"]:
                yield "clusters", plot.clusters

    def compose(self, fit: Comparison, options: "ReportOptions", overall: Any) -> "Page":
        from bgms.compare.report import compose

        return compose(fit.posterior, options, overall)

    def needing_rows(self, fit: Comparison) -> list[str]:
        checks = ["the calibration checks", "the posterior predictive checks"]
        return checks + ["the test of the networks as wholes"] * fit.posterior.selects

    def add_analyses(self, fit: Comparison, delivery: Delivery) -> Settings:
        keywords: Settings = {"overall": self._overall_test(fit, delivery) or False}
        if self.prior_sensitivity:
            check = fit.prior_sensitivity_check, fit.posterior
            keywords["sensitivity"] = sensitivity.deliver(*check, self.criteria, delivery)
        return keywords

    def _overall_test(self, fit: Comparison, delivery: Delivery) -> Overall | bool | None:
        if not (self.overall and fit.settings["difference_selection"]):
            return None
        if fit.posterior.withheld is not None:
            # The report is then asked for the test, and says that it needs the rows.
            return True
        iter = fit.posterior.asked["iter"]
        test = partial(fit.overall, self.evidence_threshold, iter=iter, display_progress=False)
        if overall := delivery.attempt("the overall test", test):
            delivery.outcome.notes.append(str(overall))
            delivery.attempt_writing("the overall test", partial(write_tables, _tables(overall)))
        return overall

    def reading_code(self, fit: Comparison) -> list[str]:
        labels = {name: label for label, name in (self.group_names or {}).items()}
        kept = [_as_in_file(labels[x]) if x in labels else x for x in fit.groups]
        selection = f"data = data[data[{fit.settings['group']!r}].isin({kept!r})]"
        return super().reading_code(fit) + [selection] * (self.keep_groups is not None)

    def _renamed(self, labels: Sequence[Level]) -> tuple[Level, ...]:
        option, given = Option("group_names"), self.group_names or {}
        if not all(isinstance(name, str) and name.strip() for name in given.values()):
            raise ValueError(Message(option, " must give each of its groups a name in text."))
        names, keys = {loose_key(x): given[x] for x in given}, set(map(loose_key, labels))
        if unknown := [label for label in given if loose_key(label) not in keys]:
            problem = f" has {listing(unknown)}, but the groups are {listing(labels)}."
            raise ValueError(Message(option, problem))
        renamed = tuple(names.get(loose_key(label), label) for label in labels)
        if len(set(map(loose_key, renamed))) < len(keys):
            raise ValueError(Message(option, " would give two groups the same name."))
        return renamed

    def _rows_of_groups(self, table: pd.DataFrame, column: Name) -> pd.DataFrame:
        option = Option("keep_groups")
        as_frame(table).require([column], Option("group"))
        labels = table[column].dropna().astype(object).map(as_level)
        found = listing(labels.unique())
        if self.keep_groups is None:
            if blanks := len(table) - len(labels):
                problem = f"{column!r} has no group in {blanks} of the rows. Fill them in, or list "
                remedy = f"the groups to compare, from {found}, with "
                raise ValueError(Message(problem, remedy, option, "."))
            return table
        keys = labels.map(loose_key)
        if unknown := [label for label in self.keep_groups if loose_key(label) not in set(keys)]:
            problem = f" names {listing(unknown)}, but {column!r} has {found}."
            raise ValueError(Message(option, problem))
        return table.loc[keys.index[keys.isin(list(map(loose_key, self.keep_groups)))]]


def _as_in_file(label: Level) -> object:
    """The command gives even a number as text."""
    return label if isinstance(key := loose_key(label), str) else key


def _differences(fit: Comparison, parameters: Parameters) -> pd.DataFrame:
    tables = {
        (group, reference): fit.difference(group, reference, parameters)
        for reference, group in combinations(fit.groups, 2)
    }
    return pd.concat(tables, names=["group", "reference", "parameter"]).reset_index()


def _by_group(fit: Comparison, parameters: Parameters) -> pd.DataFrame:
    return fit.by_group(parameters).rename_axis(["group", "parameter"]).reset_index()


def _of_pairs(
    fit: Comparison, table_of: Callable[[Parameters], pd.DataFrame], heading: str
) -> pd.DataFrame:
    """The standardised table, with the weights ω after it."""
    weights = table_of("pairwise")[["mean", "lower", "upper"]].add_prefix("weight_")
    table = table_of("standardized").join(weights)
    leading = _groups(table) | headings.ends(table, fit.posterior.network)
    return headings.led_by(leading | headings.estimates({heading: table}), table)


def _groups(table: pd.DataFrame) -> dict[str, object]:
    return {name.capitalize(): table[name] for name in ("group", "reference") if name in table}


def _centralities(fit: Comparison) -> pd.DataFrame:
    posterior, tables = fit.posterior, []
    groups = fit.communities() if posterior.scales is None else posterior.scales
    for label, network in posterior.each_group():
        measures = {"Strength": fit.centrality(label), **centrality.influences(network, groups)}
        names = {"Group": label, "Variable": posterior.captions.of(posterior.names)}
        tables.append(pd.DataFrame(names | headings.estimates(measures)))
    return pd.concat(tables, ignore_index=True)


def _tables(overall: Overall) -> Tables:
    yield "overall", overall.to_table()
    for name, heading, found in (
        ("strengths", "Global strength", overall.strengths),
        ("strength_differences", "Difference in global strength", overall.strength_differences),
    ):
        table = found.reset_index()
        yield name, headings.led_by(_groups(table) | headings.estimates({heading: table}), table)
