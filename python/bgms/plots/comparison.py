"""The plots of a comparison."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from bgms._arguments import choice
from bgms.data import Level, Name
from bgms.plots.accessor import SharedPlots
from bgms.plots.canvas import AxesLike, Drawing, shorten
from bgms.plots.density import draw_weight
from bgms.plots.intervals import draw_intervals
from bgms.plots.layout import Layout
from bgms.plots.network import Panel, draw_networks
from bgms.plots.nodes import Labels
from bgms.results.centrality import Measure
from bgms.results.differences import group_name
from bgms.results.graphs import Graph, in_graph
from bgms.results.groups import Groups
from bgms.results.scales import Common, Scale, is_standardized

if TYPE_CHECKING:
    from bgms.results.comparison import Comparison, Parameters  # noqa: F401


class ComparisonPlots(SharedPlots["Comparison"]):
    """``fit.plot()`` draws the evidence for differences, and ``fit.plot.groups()`` each network.

    All networks share a layout, which follows the baseline weights. Differences show their size
    and sign only if there are two groups. Every plot takes `ax`, and returns a `Drawing`.
    """

    _verdicts = ("different", "equal")

    def groups(
        self,
        graph: Literal["clear", "all"] = "clear",
        *,
        scale: Scale = "standardized",
        layout: Layout = "spring",
        groups: Groups | None = None,
        labels: Labels = "auto",
        ax: AxesLike = None,
    ) -> Drawing:
        """A panel for each group, with the same pairs and the same scale of widths in all.

        "clear" draws the pairs whose 95% interval excludes zero in at least one group. The other
        options are those of ``fit.plot()``.
        """
        fit, everything = self._fit, choice("graph", graph, "clear", "all") == "all"
        tables = [fit.group(label).edges(scale=scale).assign(group=label) for label in fit.groups]
        shown = everything | np.any([(t["lower"] > 0) | (t["upper"] < 0) for t in tables], axis=0)
        panels = [
            Panel(f"{name} (n = {rows})", table[shown])
            for name, rows, table in zip(
                shorten(map(group_name, fit.groups), 30), fit.group_sizes, tables, strict=True
            )
        ]
        name, style = (
            tables[0].attrs["scale"],
            {"layout": layout, "groups": groups, "labels": labels},
        )
        return self._draw(panels, scale=name, ax=ax, rings=None, **style)

    def intervals(
        self,
        top: int = 40,
        *,
        group: Level | None = None,
        reference: Level | None = None,
        evidence_threshold: float = 10,
        negligible_size: float = 0.1,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The `top` largest of `Comparison.difference` with 95% intervals.

        They are marked by verdict if there are two groups. With more, a verdict is about all.
        """
        parameters: Parameters = "standardized" if is_standardized(scale) else "pairwise"
        table = self._fit.difference(group, reference, parameters).reset_index(drop=True)
        if len(self._fit.groups) == 2:
            edges = self._fit.edges(evidence_threshold, negligible_size=negligible_size)
            table = table.assign(verdict=edges["verdict"].array)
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
        table = self._fit.centrality(group, measure, groups=groups, scale=scale)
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
        table = self._fit.centrality_difference(
            group, reference, measure, groups=groups, scale=scale
        )
        return _draw_by_variable(table, "Differences in centrality", ax)

    def edge(
        self,
        a: Name,
        b: Name,
        *,
        evidence_threshold: float = 10,
        negligible_size: float = 0.1,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The prior and the posterior of one difference of two groups, if it is not zero."""
        fit, pair = self._fit, self._pair(a, b)
        if len(fit.groups) > 2:
            raise ValueError(
                "With more than two groups a pair has several differences. Draw those between two "
                "of them with plot.intervals(group=..., reference=...)."
            )
        draws = self._weight_draws([pair], scale).ravel()
        edges = fit.edges(evidence_threshold, negligible_size=negligible_size, scale=scale)
        return draw_weight(
            draws[draws != 0],
            self._prior(fit._slabs[0], pair, scale),
            edges.iloc[pair] if self._selection else None,
            scale=edges.attrs["scale"],
            title=self._pair_label(a, b),
            condition="the groups differ",
            ax=ax,
        )

    def _draw(self, panels: list[Panel], **options: Any) -> Drawing:
        fit = self._fit
        if fit._selects_main:
            probabilities = fit.main_differences()["inclusion_probability"]
            options.setdefault("rings", probabilities.rename("P(main effects differ)"))
        weights = fit._standardized["mean"][fit._component_slots("pairwise")[:, 0]].to_numpy()
        springs = pd.DataFrame({**fit._pairs.ends, "mean": weights})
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
