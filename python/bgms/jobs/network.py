"""The job of fitting one network to a data file."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bgms.fits import Fit
from bgms.fitting import bgm
from bgms.jobs import moderators, sensitivity
from bgms.jobs.analysis import AnalysisJob, from_names
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names
from bgms.moderators import ModeratedFit
from bgms.posterior import Posterior
from bgms.posterior.codebook import Captions
from bgms.results import centrality, headings, interactions
from bgms.results.edges import Scale, pairs_with
from bgms.results.groups import assign_groups
from bgms.results.stability import Stability
from bgms.settings import Settings

if TYPE_CHECKING:
    from bgms.report import Page, ReportOptions
    from bgms.report.analysis import Analysis


@dataclass(frozen=True, kw_only=True)
class FitJob(AnalysisJob[Fit]):
    """Fit a file and write a folder of results, as ``bgms fit`` does.

    `options` are passed to `bgm`, and `reading` to `read_table`. `prior_sensitivity` adds the check
    of whether the verdicts depend on the prior.
    """

    prior_sensitivity: bool = False

    OUTPUTS = file_names(
        tables=("edges", "communities", "centrality", "stability", "interactions"),
        figures=("network", "matrix", "intervals", "evidence", "clusters", "centrality"),
    )
    OUTPUTS += file_names([], ("stability", "edge_stability", "calibration", "predictive_check"))
    OUTPUTS += file_names(["edge_stability"], []) + moderators.OUTPUTS + sensitivity.OUTPUTS

    def fit(self, table: pd.DataFrame, options: Settings) -> Fit:
        columns = options.get("columns")
        names = list(table.columns if columns is None else columns)
        if (groups := from_names(self.groups, names)) is not None:
            assign_groups(groups, names)
        return bgm(table, **options)

    def tables(self, fit: Fit) -> Tables:
        scales: list[Scale] = ["weight", "log_odds", "partial_correlation", "standardized"]
        used = [scale for scale in scales if len(pairs_with(fit.posterior.network, scale))]
        yield "edges", self.edge_table(fit, fit.posterior.network, used)
        if not fit.posterior.network.signed.all():
            table = interactions.stacked(fit.posterior.network)
            yield "interactions", headings.by_level(table, fit.posterior.network)
        communities, posterior = fit.communities(), fit.posterior
        members = communities.to_frame().reset_index()
        names = headings.variables(members, posterior.captions)
        places = {
            "Community": members["community"],
            "Membership probability": members["stability"],
        }
        yield "communities", headings.led_by(names | places, members)
        orders = {"strength": fit.stability(), "absolute_weight": fit.stability("absolute_weight")}
        strength = fit.centrality().join(orders["strength"].ranks.drop(columns="mean"))
        given = self.groups_of(fit)
        groups = next(x for x in (given, posterior.scales, communities) if x is not None)
        measures = {"Strength": strength, **centrality.influences(posterior.network, groups)}
        leading = names | headings.estimates(measures)
        yield "centrality", headings.led_by(leading, strength.reset_index())
        for name, measure in (("stability", "strength"), ("edge_stability", "absolute_weight")):
            yield name, _comparisons(orders[measure], measure, posterior)
        if isinstance(fit, ModeratedFit):
            yield from moderators.tables(fit, self.criteria)

    def figures(self, fit: Fit, analysis: "Analysis") -> Figures:
        from bgms.report import figures, sections

        plot, criteria, groups = fit.plot, vars(self.criteria), analysis.groups
        yield "matrix", partial(plot.matrix, **criteria, groups=groups)
        yield "intervals", partial(plot.intervals, **criteria)
        yield "centrality", plot.centrality
        yield "stability", partial(plot.stability, top=sections.MOST_ROWS)
        yield "edge_stability", partial(plot.stability, "absolute_weight")
        # Its rings are the predictability, which the report's checks have computed by now.
        yield "network", partial(figures.network, analysis)
        if fit.settings["edge_selection"]:
            yield "evidence", partial(plot, **criteria, **vars(self.emphasis), groups=groups)
            if "sbm" in fit.settings["edge_prior"]:
                yield "clusters", plot.clusters
        if isinstance(fit, ModeratedFit):
            yield from moderators.figures(fit, self.criteria, groups)

    def compose(self, fit: Fit, options: "ReportOptions", overall: Any) -> "Page":
        from bgms import report
        from bgms.moderators import report as moderated

        if isinstance(fit, ModeratedFit):
            return moderated.compose(fit.posterior, options, overall)
        return report.compose(fit.posterior, options)

    def needing_rows(self, fit: Fit) -> list[str]:
        checks = ["predictability", "the calibration check", "the posterior predictive check"]
        return checks + moderators.needing_rows(fit) if isinstance(fit, ModeratedFit) else checks

    def add_analyses(self, fit: Fit, delivery: Delivery) -> Settings:
        keywords: Settings = {}
        if isinstance(fit, ModeratedFit):
            tests = self.overall and fit.posterior.selects
            keywords["overall"] = tests and moderators.overall_tests(fit, self.criteria, delivery)
        if self.prior_sensitivity:
            check = fit.prior_sensitivity_check, fit.posterior
            keywords["sensitivity"] = sensitivity.deliver(*check, self.criteria, delivery)
        return keywords


def _comparisons(order: Stability, measure: str, posterior: Posterior) -> pd.DataFrame:
    """A row for each two variables or edges, with the probability that the first is stronger."""
    table = order.exceeds.melt(var_name="lower", value_name="probability", ignore_index=False)
    table = pd.concat({measure: table}, names=["measure", "higher"]).reset_index()
    ranks, captions = order.ranks, posterior.captions
    if "a" in ranks:
        labels = map(posterior.pairs.label, captions.of(ranks["a"]), captions.of(ranks["b"]))
        noun, captions = "Edge", Captions(zip(ranks.index, labels, strict=True))
    else:
        noun = "Variable"
    leading = {
        noun: captions.of(table["higher"]),
        "Compared with": captions.of(table["lower"]),
        "Probability that it is stronger": table["probability"].to_numpy(),
    }
    return headings.led_by(leading, table)
