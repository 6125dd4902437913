"""The job of comparing the networks of the groups in a data file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import pandas as pd

from bgms.compare.comparison import Comparison
from bgms.compare.differences import Parameters
from bgms.compare.fitting import bgm_compare
from bgms.compare.grouping import group_column
from bgms.compare.overall import Overall
from bgms.data import Level, Name
from bgms.data.codebook.reading import read_codebook
from bgms.data.findings import listing
from bgms.data.frames import as_frame
from bgms.data.labels import as_level, loose_key
from bgms.jobs.analysis import AnalysisJob
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names, write_tables
from bgms.messages import Message, Option
from bgms.results import interactions
from bgms.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ComparisonJob(AnalysisJob[Comparison]):
    """What ``bgms compare`` does. `options` are for `bgm_compare`.

    `group` is a column, by default the one that has this role in the codebook.
    `keep_groups` drops the rows of all other groups. `overall` tests the networks as wholes.
    """

    group: Name | None = None
    keep_groups: Sequence[Level] | None = None
    overall: bool = True

    OUTPUTS = file_names(
        ("edges", "main_effects", "differences", "groups", "category_support"),
        ("groups", "matrix", "intervals", "evidence", "clusters"),
    ) + file_names(("overall", "strengths", "interactions"), ())

    def fit(self, table: pd.DataFrame, options: Settings) -> Comparison:
        group = self.group
        if group is None:
            group = group_column(read_codebook(options.get("codebook"), as_frame(table)))
        return bgm_compare(self._rows_of_groups(table, group), group=group, **options)

    def tables(self, fit: Comparison) -> Tables:
        has_main = "main" in fit.posterior.schema.blocks
        kinds: list[Parameters] = ["standardized", "main"] if has_main else ["standardized"]

        def on_all_scales(table: Callable[[Parameters], pd.DataFrame]) -> pd.DataFrame:
            weights = table("pairwise")[["mean", "lower", "upper"]].add_prefix("weight_")
            first, *others = map(table, kinds)
            return pd.concat([pd.concat([first, weights], axis=1), *others])

        are_two = len(fit.groups) == 2
        yield "edges", self.edge_table(fit, ("weight", "standardized") if are_two else ())
        if fit.settings["main_difference_selection"]:
            yield "main_effects", fit.main_differences(self.evidence_threshold).reset_index()
        differences = {
            (group, reference): on_all_scales(partial(fit.difference, group, reference))
            for reference, group in combinations(fit.groups, 2)
        }
        stacked = pd.concat(differences, names=["group", "reference", "parameter"])
        yield "differences", stacked.reset_index()
        by_group = on_all_scales(fit.by_group).rename_axis(["group", "parameter"])
        yield "groups", by_group.reset_index()
        if not fit.posterior.network.signed.all():
            tables = {label: interactions.stacked(x) for label, x in fit.posterior.each_group()}
            yield "interactions", pd.concat(tables, names=["group"]).reset_index(0)
        if has_main:
            support = fit.category_support.melt(value_name="count", ignore_index=False)
            yield "category_support", support.reset_index()

    def figures(self, fit: Comparison) -> Figures:
        plot, criteria = fit.plot, vars(self.criteria)
        yield "groups", partial(plot.groups, evidence_threshold=self.evidence_threshold)
        if len(fit.groups) == 2:
            yield "intervals", partial(plot.intervals, **criteria)
        if fit.settings["difference_selection"]:
            yield "evidence", partial(plot, **criteria)
            yield "matrix", partial(plot.matrix, **criteria)
            if "sbm" in fit.settings["difference_prior"]:
                yield "clusters", plot.clusters

    def add_analyses(self, fit: Comparison, delivery: Delivery) -> Settings:
        if not (self.overall and fit.settings["difference_selection"]):
            return {"overall": False}
        iter = fit.posterior.asked["iter"]
        test = partial(fit.overall, self.evidence_threshold, iter=iter, display_progress=False)
        if overall := delivery.attempt("the overall test", test):
            delivery.outcome.notes.append(str(overall))
            delivery.attempt_writing("the overall test", partial(write_tables, _tables(overall)))
        return {"overall": overall or False}

    def reading_code(self, fit: Comparison) -> list[str]:
        selection = f"data = data[data[{fit.settings['group']!r}].isin({list(fit.groups)!r})]"
        return super().reading_code(fit) + [selection] * (self.keep_groups is not None)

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


def _tables(overall: Overall) -> Tables:
    yield "overall", overall.to_frame()
    strengths = overall.strength_differences, overall.strengths
    yield "strengths", pd.concat(table.reset_index() for table in strengths)
