"""The plots of a fit over time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from bgms.arguments import choice
from bgms.data import Name
from bgms.moderators.plots import ModerationPlots, PlotsAt
from bgms.moderators.posterior import WithModerators
from bgms.plots import Plots
from bgms.plots.accessor import EdgePlots
from bgms.plots.canvas import AxesLike, Drawing, Origin, Target, Width
from bgms.plots.captions import of_graph
from bgms.plots.graph import Panel
from bgms.plots.intervals import draw_intervals, draw_ranges
from bgms.plots.layout import Layout
from bgms.plots.network import Style, draw_networks
from bgms.plots.nodes import Labels
from bgms.plots.selection import all_edges, among, chosen, largest, node_groups
from bgms.posterior import Posterior
from bgms.results import edges as tables
from bgms.results.graphs import Graph, in_graph
from bgms.results.groups import Groups
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria, Emphasis
from bgms.temporal import people
from bgms.temporal.posterior import TemporalPosterior

# On a circle, labels and self-loops stay clear of all edges. More variables make it a tangle.
_MOST_ON_CIRCLE = 12
TITLES = {
    "temporal": "Temporal: from one {} to the next",
    "contemporaneous": "Contemporaneous: at the same {}",
    "between": "Between people: their usual levels",
}
# The title and the scale of each table by variable of `people.heterogeneity`.
_BY_VARIABLE = {
    "between_share": (
        "How much people differ in their usual levels",
        "share of variance between people",
    ),
    "log_spread": (
        "How much people differ in their ups and downs",
        "sd over people of the log spread",
    ),
}


class _OnOneLayout(EdgePlots):
    """All the networks of a fit over time have one layout."""

    def _layout(self, layout: Layout | None, names: list[Name]) -> Layout:
        return _layout(layout, names)

    def _springs(self) -> pd.DataFrame:
        return _springs(cast(WithModerators, self._posterior))

    @cached_property
    def _default_blocks(self) -> Groups:
        return {}


class NetworkPlots(_OnOneLayout, Plots):
    """The plots of one network of a fit over time."""


class LagChangePlots(_OnOneLayout, ModerationPlots):
    """The plots of the changes in the temporal weights with a moderator."""


class LagPlotsAt(_OnOneLayout, PlotsAt):
    """The plots of the temporal network at given values of the moderators."""

    def _springs(self) -> pd.DataFrame:
        return _springs(self._moderated)


class TemporalPlots:
    """``fit.plot()`` draws all the networks. ``fit.temporal.plot`` and its kin draw one.

    Every plot takes `width` or `ax`, as in `Plots`.
    """

    def __init__(self, posterior: TemporalPosterior) -> None:
        self._posterior = posterior

    def __call__(
        self,
        graph: Graph = "present",
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        layout: Layout | None = None,
        groups: Groups | None = None,
        labels: Labels = "auto",
        variables: Iterable[Name] | None = None,
        edge_labels: bool = False,
        minimum: float = 0,
        cut: float | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """A panel for each network, on one layout and one scale of standardised weights.

        It draws the edges that are "present", the "median" graph, or "all". The default layout is
        a circle for up to 12 variables, and "spring" for more. The other options are those of a
        plain fit's ``plot()``.
        """
        posterior, criteria = self._posterior, Criteria(evidence_threshold, negligible_size)
        names, panels, captions = chosen(posterior, variables), [], []
        for network in posterior.averages.values():
            edges = all_edges(network, criteria, "standardized", names)
            shown = edges[in_graph(edges, graph)].assign(network=network.name)
            title, tally = TITLES[network.name].format(posterior.step), _tally(edges, shown, graph)
            panels.append(Panel(title, shown, origin=Origin.of(network), subtitle=tally))
            drawn = of_graph(edges, graph, evidence_threshold, network.wording)
            captions.append(f"{network.name.capitalize()}: {drawn[0].lower()}{drawn[1:]}")
        style = Style(
            tables.STANDARDIZED,
            _layout(layout, names),
            node_groups(posterior, groups, names),
            labels,
            edge_labels,
            springs=among(_springs(posterior), names),
            note=_note(posterior, graph, evidence_threshold),
            emphasis=Emphasis(minimum, cut),
        )
        return draw_networks(names, panels, style, Target(width, ax, posterior.captions)).captioned(
            "The networks on one layout and one scale. An arrow leads to what a variable predicts "
            f"at the next {posterior.step}, and a loop to itself. {' '.join(captions)}"
        )

    def heterogeneity(
        self, table: str | None = None, *, top: int = 20, width: Width = None, ax: AxesLike = None
    ) -> Drawing:
        """How much people differ, by the model. It shows no person's own estimates.

        Parameters
        ----------
        table
            One of `TemporalFit.heterogeneity`: by default "temporal" or, in a panel,
            "between_share". For a network, it draws the range that holds about 95% of people.
        top
            How many pairs of a network to draw, from the largest average down, beside self-loops.
        """
        posterior, found = self._posterior, people.heterogeneity(self._posterior)
        name = next(iter(found)) if table is None else choice("table", table, *found)
        target = Target(width, ax, posterior.captions)
        if name in _BY_VARIABLE:
            title, scale = _BY_VARIABLE[name]
            return draw_intervals(tables.on_scale(found[name], scale), title, target)
        network = posterior.networks[name]
        edges = tables.table(network)[["a", "b", "mean", "lower", "upper"]]
        edges = edges.assign(sd_over_people=found[name]["mean"])
        shown, title = largest(edges, top)
        title = f"How people differ in {name} weights: {title.lower()}"
        limit = np.inf if network.pairs.ordered else 1
        drawing = draw_ranges(shown, title, limit, replace(target, origin=Origin.of(network)))
        return drawing.captioned(
            f"{title}. A band is the average ± 1.96 estimated SDs over people, and leaves out the "
            "uncertainty of both."
        )


def _layout(layout: Layout | None, names: list[Name]) -> Layout:
    default: Layout = "circle" if len(names) <= _MOST_ON_CIRCLE else "spring"
    return default if layout is None else layout


def _springs(posterior: WithModerators) -> pd.DataFrame:
    """The present edges of all the networks."""
    found = map(tables.table, posterior.averages.values())
    return pd.concat(edges[in_graph(edges, "present")] for edges in found)


def _tally(edges: pd.DataFrame, shown: pd.DataFrame, graph: Graph) -> str:
    """It counts the undecided pairs too, since an empty panel would else suggest independence."""
    if graph == "all" or edges["verdict"].isna().any():
        return ""
    loops = int((shown["a"] == shown["b"]).sum())
    lines = len(shown) - loops
    undecided = ((edges["verdict"] == "undecided") & (edges["a"] != edges["b"])).sum()
    tally = f"{lines or 'no'} edge{'s' * (lines > 1)}"
    tally += f", {undecided} undecided" * bool(undecided and graph == "present")
    tally += f"; {loops} self-loop{'s' * (loops > 1)}" * bool(loops)
    return f"({tally})"


def _note(posterior: Posterior, graph: Graph, threshold: float) -> str:
    if graph == "all":
        return "Every weight is drawn, whatever the evidence for it."
    if not posterior.selects:
        return "Every weight is drawn, and none was tested."
    if graph == "median":
        return "Only edges with an inclusion probability above ½ are drawn."
    forced = " or forced" * any(posterior.known.values())
    return f"Only edges that are present (BF ≥ {threshold:g}){forced} are drawn."
