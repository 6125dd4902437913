"""The plots of a comparison."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from bgms.arguments import choice
from bgms.compare import differences
from bgms.compare.differences import Parameters
from bgms.compare.grouping import group_name
from bgms.compare.posterior import ComparisonPosterior
from bgms.data import Level, Name
from bgms.plots.accessor import Rings
from bgms.plots.canvas import AxesLike, Drawing, Width
from bgms.plots.changes import ChangePlots
from bgms.plots.graph import Panel
from bgms.plots.intervals import draw_intervals
from bgms.plots.layout import Layout
from bgms.plots.network import Style
from bgms.plots.nodes import Labels
from bgms.plots.selection import among, chosen, largest
from bgms.plots.text import shorten
from bgms.results import centrality
from bgms.results import edges as weights
from bgms.results.centrality import Measure, Sum
from bgms.results.edges import Common, Scale, is_standardized
from bgms.results.groups import Groups
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria, Emphasis


class ComparisonPlots(ChangePlots):
    """``fit.plot()`` draws the evidence for differences, and ``fit.plot.groups()`` each network.

    All networks share a layout, which follows the baseline weights. Differences show their size
    and sign only if there are two groups. Every plot takes `width` or `ax`, as in `Plots`.
    """

    _posterior: ComparisonPosterior

    def groups(
        self,
        graph: Literal["clear", "all"] = "clear",
        *,
        evidence_threshold: float = THRESHOLD,
        scale: Scale = "standardized",
        layout: Layout = "spring",
        groups: Groups | None = None,
        labels: Labels = "auto",
        variables: Iterable[Name] | None = None,
        edge_labels: bool = False,
        minimum: float = 0,
        cut: float | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """A panel for each group, with the same pairs and the same scale of widths in all.

        A pair with evidence of a difference has a halo in every panel. "clear" draws those, and the
        pairs whose 95% interval excludes zero in at least one group. An edge without a sign must
        exclude the negligible size instead. The other options are those of ``fit.plot()``.
        """
        posterior, everything = self._posterior, choice("graph", graph, "clear", "all") == "all"
        differs = self._network.evidence(Criteria(evidence_threshold))["verdict"] == "present"
        tables = [
            weights.table(network, scale=scale).assign(group=label, marked=differs)
            for label, network in posterior.each_group()
        ]
        if len(tables[0]) < len(differs):
            raise ValueError(f'Only some pairs have a {scale!r} weight. Use scale="standardized".')
        least = np.where(self._network.signed, 0, NEGLIGIBLE)
        standardized = (weights.table(network) for _, network in posterior.each_group())
        clear = [(table["lower"] > least) | (table["upper"] < 0) for table in standardized]
        shown = everything | np.any([differs, *clear], axis=0)
        names = chosen(posterior, variables)
        count = among(tables[0], names)["marked"].sum()
        marks = f"{count} different (BF ≥ {evidence_threshold:g}); the rest may be equal"
        marks = marks if self._selection else "differences were not tested"
        titles = shorten(map(group_name, posterior.groups), 30)
        panels = [
            Panel(f"{title} (n = {rows})", among(table[shown], names))
            for title, rows, table in zip(titles, posterior.counts.by_group, tables, strict=True)
        ]
        rule = self._rule(len(panels[0].edges), len(among(tables[0], names)))
        style = Style(
            tables[0].attrs["scale"],
            layout,
            groups,
            labels,
            edge_labels,
            marks=marks,
            note=rule,
            emphasis=Emphasis(minimum, cut),
        )
        noise = " Only pairs with a halo clearly differ; other gaps between panels may be noise."
        caption = f"The network of each group, on one layout and one scale. {rule}"
        caption += noise * self._selection
        return self._draw(names, panels, style, self._target(width, ax)).captioned(caption)

    def intervals(  # type: ignore[override]
        self,
        top: int = 40,
        *,
        group: Level | None = None,
        reference: Level | None = None,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Common = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The `top` largest of `Comparison.difference` with 95% intervals.

        They are marked by verdict if there are two groups. With more, a verdict is about all.
        """
        parameters: Parameters = "standardized" if is_standardized(scale) else "pairwise"
        table = differences.between(self._posterior, group, reference, parameters)
        table = table.reset_index(drop=True)
        if self._network.has_one_weight:
            edges = weights.table(self._network, Criteria(evidence_threshold, negligible_size))
            table = table.assign(**edges[["verdict", "conclusion"]])
        return draw_intervals(*largest(table, top), self._target(width, ax))

    def centrality(
        self,
        group: Level,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The centrality of each variable in one group, with its 95% interval."""
        network = self._posterior.group(differences.number(self._posterior, group))
        table = centrality.summary(network, Sum(measure, groups, scale)).dropna(subset="mean")
        return draw_intervals(table, f"Centrality in {group_name(group)}", self._target(width, ax))

    def centrality_difference(
        self,
        group: Level | None = None,
        reference: Level | None = None,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """`Comparison.centrality_difference` with its 95% intervals."""
        asked = Sum(measure, groups, scale)
        table = differences.of_centrality(self._posterior, group, reference, asked).dropna(
            subset="mean"
        )
        return draw_intervals(table, "Differences in centrality", self._target(width, ax))

    def _rule(self, drawn: int, pairs: int) -> str:
        """Which pairs `groups` draws."""
        if drawn == pairs:
            return f"All {pairs} pairs are drawn."
        differing = "those that differ, and " * self._selection
        return (
            f"{drawn} of {pairs} pairs are drawn: {differing}those whose 95% credible interval "
            "excludes 0"
            + f" (or, without a sign, {NEGLIGIBLE:g})" * (not self._network.signed.all())
            + " in at least one group. The others are left out, and need not be absent."
        )

    def _all_edges(self, criteria: Criteria, scale: Scale, names: list[Name]) -> pd.DataFrame:
        if not (self._selection or self._network.has_one_weight):
            raise ValueError(
                "With more than two groups and no difference_selection, there is neither evidence "
                "nor one difference to draw. Use plot.groups() or plot.intervals()."
            )
        return super()._all_edges(criteria, scale, names)

    def _rings(self, rings: Rings | None, names: list[Name]) -> "pd.Series[float] | None":
        if rings is None and self._posterior.tests_main_effects:
            probabilities = differences.main_effects(self._posterior)["inclusion_probability"]
            return probabilities.reindex(names).rename("P(main effects differ)")
        return super()._rings(rings, names)

    def _predictability(self) -> "pd.Series[float]":
        raise ValueError(
            "Each group has a predictability of its own. Pass one group's, as "
            'rings=fit.group(label).predictability()["mean"].'
        )
