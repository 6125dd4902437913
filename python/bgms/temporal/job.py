"""The job of fitting the networks of the repeated measures in a data file."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from bgms.jobs import moderators
from bgms.jobs.analysis import AnalysisJob
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names
from bgms.results.centrality import Measure
from bgms.settings import Settings
from bgms.temporal.fit import TemporalFit
from bgms.temporal.fitting import bgm_temporal
from bgms.temporal.posterior import NETWORKS


@dataclass(frozen=True, kw_only=True)
class TemporalJob(AnalysisJob[TemporalFit]):
    """What ``bgms temporal`` does. `options` are for `bgm_temporal`.

    `overall` tests whether each moderator, if there are any, changes the temporal network anywhere.
    """

    overall: bool = True

    OUTPUTS = file_names(
        tables=(*NETWORKS, "centrality", "heterogeneity", "trends"),
        figures=("networks", *NETWORKS, "centrality", "heterogeneity"),
    )
    OUTPUTS += moderators.OUTPUTS

    def fit(self, table: pd.DataFrame, options: Settings) -> TemporalFit:
        return bgm_temporal(table, **options)

    def tables(self, fit: TemporalFit) -> Tables:
        for name, network in fit.networks.items():
            yield name, self.edge_table(network, ["weight"])
        yield "centrality", _centralities(fit)
        if fit.design != "one-person":
            yield "heterogeneity", _heterogeneity(fit)
        if fit.settings["trends"]:
            yield "trends", fit.trends()
        yield from moderators.tables(fit, self.criteria)

    def figures(self, fit: TemporalFit) -> Figures:
        yield "networks", partial(fit.plot, **vars(self.criteria))
        for name, network in fit.networks.items():
            yield name, partial(network.plot.matrix, **vars(self.criteria))
        yield "centrality", fit.temporal.plot.centrality
        if fit.design == "diary":
            yield "heterogeneity", fit.plot.heterogeneity
        yield from moderators.figures(fit, self.criteria)

    def add_analyses(self, fit: TemporalFit, delivery: Delivery) -> Settings:
        tests = self.overall and fit.posterior.selects
        return {"overall": tests and moderators.overall_tests(fit, self.criteria, delivery)}


def _centralities(fit: TemporalFit) -> pd.DataFrame:
    """In- and out-strength in the temporal network, and strength in the others."""
    asked: list[tuple[str, Measure]] = [("temporal", "in_strength"), ("temporal", "out_strength")]
    asked += [(name, "strength") for name in fit.networks if name != "temporal"]
    tables = {(name, measure): fit.networks[name].centrality(measure) for name, measure in asked}
    return pd.concat(tables, names=["network", "measure"]).reset_index()


def _heterogeneity(fit: TemporalFit) -> pd.DataFrame:
    """All its tables in one. A quantity that is of a variable has that as both `a` and `b`."""
    tables = {
        name: table if "a" in table else table.assign(a=table.index, b=table.index)
        for name, table in fit.heterogeneity().items()
    }
    table = pd.concat(tables, names=["quantity"]).reset_index("quantity").reset_index(drop=True)
    return table[list(dict.fromkeys(["quantity", "a", "b", *table]))]
