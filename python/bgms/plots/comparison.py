"""The plots of a comparison."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from bgms.arguments import choice
from bgms.data import Level, Name
from bgms.plots.accessor import SharedPlots
from bgms.plots.canvas import AxesLike, Drawing, shorten
from bgms.plots.intervals import draw_intervals
from bgms.plots.layout import Layout
from bgms.plots.network import Panel, draw_networks
from bgms.plots.nodes import Labels
from bgms.priors import Prior
from bgms.results import centrality, differences
from bgms.results import edges as weights
from bgms.results.centrality import Measure, Sum
from bgms.results.differences import Parameters
from bgms.results.edges import ESTIMATES, Common, Scale, group_name, is_standardized
from bgms.results.graphs import Graph, in_graph
from bgms.results.groups import Groups
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria


class ComparisonPlots(SharedPlots):
    """``fit.plot()`` draws the evidence for differences, and ``fit.plot.groups()`` each network.

    All networks share a layout, which follows the baseline weights. Differences show their size
    and sign only if there are two groups. Every plot takes `ax`, and returns a `Drawing`.
    """

    _verdicts = ("different", "equal")

    def groups(
        self,
        graph: Literal["clear", "all"] = "clear",
        *,
        evidence_threshold: float = THRESHOLD,
        scale: Scale = "standardized",
        layout: Layout = "spring",
        groups: Groups | None = None,
        labels: Labels = "auto",
        ax: AxesLike = None,
    ) -> Drawing:
        """A panel for each group, with the same pairs and the same scale of widths in all.

        A pair with evidence of a difference has a halo in every panel. "clear" draws those, and the
        pairs whose 95% interval excludes zero in at least one group. The other options are those of
        ``fit.plot()``.
        """
        posterior, everything = self._posterior, choice("graph", graph, "clear", "all") == "all"
        columns = ["a", "b", *ESTIMATES, "ess", "rhat"]
        differs = posterior.evidence(Criteria(evidence_threshold))["verdict"] == "present"
        tables = [
            weights.table(posterior.group(number), scale=scale)[columns].assign(
                group=label, marked=differs
            )
            for number, label in enumerate(posterior.groups)
        ]
        if len(tables[0]) < len(differs):
            raise ValueError(f'Only some pairs have a {scale!r} weight. Use scale="standardized".')
        clear = [(table["lower"] > 0) | (table["upper"] < 0) for table in tables]
        shown = everything | np.any([differs, *clear], axis=0)
        marks = f"{differs.sum()} different (BF ≥ {evidence_threshold:g}); the rest may be equal"
        marks = marks if self._selection else "differences were not tested"
        panels = [
            Panel(f"{name} (n = {rows})", table[shown])
            for name, rows, table in zip(
                shorten(map(group_name, posterior.groups), 30),
                posterior.counts.by_group,
                tables,
                strict=True,
            )
        ]
        name, style = (
            tables[0].attrs["scale"],
            {"layout": layout, "groups": groups, "labels": labels},
        )
        return self._draw(panels, scale=name, ax=ax, rings=None, marks=marks, **style)

    def intervals(
        self,
        top: int = 40,
        *,
        group: Level | None = None,
        reference: Level | None = None,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The `top` largest of `Comparison.difference` with 95% intervals.

        They are marked by verdict if there are two groups. With more, a verdict is about all.
        """
        parameters: Parameters = "standardized" if is_standardized(scale) else "pairwise"
        table = differences.between(self._posterior, group, reference, parameters).reset_index(
            drop=True
        )
        if len(self._posterior.groups) == 2:
            edges = weights.verdicts(self._posterior, Criteria(evidence_threshold, negligible_size))
            table = table.assign(**edges[["verdict", "conclusion"]])
        return self._largest(table, top, ax)

    def centrality(
        self,
        group: Level,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The centrality of each variable in one group, with its 95% interval."""
        own = self._posterior.group(differences.number(self._posterior, group))
        table = centrality.summary(own, Sum(measure, groups, scale))
        return _draw_by_variable(table, f"Centrality in {group_name(group)}", ax)

    def centrality_difference(
        self,
        group: Level | None = None,
        reference: Level | None = None,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """`Comparison.centrality_difference` with its 95% intervals."""
        table = differences.of_centrality(
            self._posterior, group, reference, Sum(measure, groups, scale)
        )
        return _draw_by_variable(table, "Differences in centrality", ax)

    def edge(
        self,
        a: Name,
        b: Name,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The prior and the posterior of one difference of two groups, if it is not zero."""
        if len(self._posterior.groups) > 2:
            raise ValueError(
                "With more than two groups a pair has several differences. Draw those between two "
                "of them with plot.intervals(group=..., reference=...)."
            )
        slab = Prior(self._posterior.options["comparison"]["difference_slab"])
        criteria = Criteria(evidence_threshold, negligible_size)
        return self._edge(a, b, slab, criteria, scale, condition="the groups differ", ax=ax)

    def _draw(self, panels: list[Panel], **options: Any) -> Drawing:
        posterior = self._posterior
        if "main_indicator" in posterior.schema.families:
            probabilities = differences.main_effects(posterior)["inclusion_probability"]
            options.setdefault("rings", probabilities.rename("P(main effects differ)"))
        baselines = posterior.estimates("baseline_pairwise", standardized=True)["mean"].to_numpy()
        springs = pd.DataFrame({**posterior.pairs.ends, "mean": baselines})
        return draw_networks(self._names, panels, springs=springs, **options)

    def _panel(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> Panel:
        shown = edges[in_graph(edges, graph)]
        if not self._selection and "mean" not in edges:
            raise ValueError(
                "With more than two groups and no difference_selection, there is neither evidence "
                "nor one difference to draw. Use plot.groups() or plot.intervals()."
            )
        limit = {"present": f"BF ≥ {threshold:g}", "median": "probability > ½"}.get(graph)
        count = f"{len(shown)} difference{'s' * (len(shown) != 1)}"
        title = f"{count} with {limit}" if limit and self._selection else "All differences"
        if "mean" in edges:
            return Panel(title, shown)
        return Panel(title, shown.assign(mean=np.nan), "solid")


def _draw_by_variable(table: pd.DataFrame, title: str, ax: AxesLike) -> Drawing:
    labels = shorten(table.index)
    return draw_intervals(table, labels, scale=table.attrs["scale"], title=title, ax=ax)
