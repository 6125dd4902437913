"""The job of fitting the networks of the repeated measures in a data file."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bgms.jobs import moderators, sensitivity
from bgms.jobs.analysis import AnalysisJob
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names
from bgms.results import centrality, headings
from bgms.settings import Settings
from bgms.temporal import centralities, people
from bgms.temporal.fit import TemporalFit
from bgms.temporal.fitting import bgm_temporal
from bgms.temporal.posterior import NETWORKS

if TYPE_CHECKING:
    from bgms.report import Page, ReportOptions
    from bgms.report.analysis import Analysis


@dataclass(frozen=True, kw_only=True)
class TemporalJob(AnalysisJob[TemporalFit]):
    """Fit repeated measures and write a folder of results, as ``bgms temporal`` does.

    `options` are passed to `bgm_temporal`. `prior_sensitivity` adds the check of whether the
    verdicts depend on the prior.
    """

    prior_sensitivity: bool = False

    OUTPUTS = file_names(
        tables=(*NETWORKS, "centrality", "heterogeneity", "pair_heterogeneity", "trends"),
        figures=("networks", *NETWORKS, "centrality", "heterogeneity", "predictive_check"),
    )
    OUTPUTS += moderators.OUTPUTS + sensitivity.OUTPUTS

    def fit(self, table: pd.DataFrame, options: Settings) -> TemporalFit:
        return bgm_temporal(table, **options)

    def tables(self, fit: TemporalFit) -> Tables:
        for name, network in fit.networks.items():
            yield name, self.edge_table(network, fit.posterior.networks[name], ["weight"])
        yield "centrality", _centralities(fit)
        if fit.design != "one-person":
            yield from _heterogeneity(fit)
        if fit.settings["trends"]:
            yield "trends", headings.effects(fit.trends(), fit.posterior.captions)
        yield from moderators.tables(fit, self.criteria)

    def figures(self, fit: TemporalFit, analysis: "Analysis") -> Figures:
        shared = {"groups": self.groups_of(fit), **vars(self.criteria)}
        yield "networks", partial(fit.plot, **shared, **vars(self.emphasis))
        for name, network in fit.networks.items():
            yield name, partial(network.plot.matrix, **shared)
        yield "centrality", fit.temporal.plot.centrality
        if fit.design == "diary":
            yield "heterogeneity", fit.plot.heterogeneity
        yield from moderators.figures(fit, self.criteria, self.groups_of(fit))

    def compose(self, fit: TemporalFit, options: "ReportOptions", overall: Any) -> "Page":
        from bgms.temporal.report import compose

        return compose(fit.posterior, options, overall)

    def needing_rows(self, fit: TemporalFit) -> list[str]:
        checks = ["the share of prompts that were answered", "the posterior predictive check"]
        return checks + moderators.needing_rows(fit)

    def add_analyses(self, fit: TemporalFit, delivery: Delivery) -> Settings:
        tests = self.overall and fit.posterior.selects
        found: Settings = {
            "overall": tests and moderators.overall_tests(fit, self.criteria, delivery)
        }
        if self.prior_sensitivity:
            check = fit.prior_sensitivity_check, fit.posterior
            found["sensitivity"] = sensitivity.deliver(*check, self.criteria, delivery)
        return found


def _centralities(fit: TemporalFit) -> pd.DataFrame:
    """A row for each variable. Expected influence and bridges are named with their network."""
    posterior = fit.posterior
    measures = centralities.strengths(posterior)
    for name, network in posterior.averages.items():
        found = centrality.influences(network, posterior.scales)
        measures |= {f"{heading} ({name})": table for heading, table in found.items()}
    names = {"Variable": posterior.captions.of(posterior.names)}
    table = pd.DataFrame({"variable": posterior.names})
    return headings.led_by(names | headings.estimates(measures), table)


def _heterogeneity(fit: TemporalFit) -> Tables:
    """One table of the quantities that are of a variable, and one of those that are of a pair."""
    found, captions = fit.heterogeneity(), fit.posterior.captions
    by_variable = {name: table.reset_index() for name, table in found.items() if "a" not in table}
    table = pd.concat(by_variable, names=["quantity"]).reset_index("quantity")
    leading = headings.variables(table, captions)
    leading["Quantity"] = [people.HEADINGS[name] for name in table["quantity"]]
    yield "heterogeneity", headings.led_by(leading | headings.estimates({"Estimate": table}), table)
    if by_pair := {name: table for name, table in found.items() if "a" in table}:
        table = pd.concat(by_pair, names=["network"]).reset_index("network")
        leading = {"Network": table["network"].tolist()}
        leading |= headings.ends(table, fit.posterior.networks["temporal"])
        leading |= headings.estimates({"SD over people": table})
        yield "pair_heterogeneity", headings.led_by(leading, table)
