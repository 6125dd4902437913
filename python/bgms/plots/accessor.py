"""The plots of a fit."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.arguments import whole
from bgms.data import Name
from bgms.data.findings import listing
from bgms.plots.canvas import AxesLike, Drawing, shorten
from bgms.plots.density import draw_weight, prior_density
from bgms.plots.intervals import draw_intervals
from bgms.plots.layout import Layout
from bgms.plots.network import Panel, draw_networks, evidence_panels
from bgms.plots.nodes import Labels
from bgms.plots.structures import draw_clusters, draw_structures
from bgms.plots.traces import draw_traces
from bgms.posterior import Posterior
from bgms.priors import Prior
from bgms.results import centrality
from bgms.results import edges as tables
from bgms.results.centrality import Measure, Sum
from bgms.results.clusters import Clusters
from bgms.results.edges import Common, Scale, is_standardized
from bgms.results.graphs import Graph, edge_count, in_graph, tally_structures
from bgms.results.groups import Groups
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria

_TRACES_SHOWN = 4


class SharedPlots:
    """The plots that a network and a comparison have in common."""

    _verdicts: ClassVar[tuple[str, str]] = ("present", "absent")

    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior
        self._names = [variable.name for variable in posterior.variables]
        self._short = dict(zip(self._names, shorten(self._names, 36), strict=True))
        self._selection = posterior.selects

    def __call__(
        self,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
        layout: Layout = "spring",
        groups: Groups | None = None,
        labels: Labels = "auto",
        ax: AxesLike = None,
    ) -> Drawing:
        """Three panels: the edges that are present, the absent or negligible, and the undecided.

        Without edge selection there is one panel, with every weight.

        Parameters
        ----------
        evidence_threshold, negligible_size, scale
            As in `Fit.edges`.
        layout
            "spring" draws strongly tied variables close together, and "circle" keeps their order.
            To reuse positions, pass the `layout` of an earlier drawing, or (x, y) by name.
        groups
            Colours the nodes: ``{"mood": ["a", "b"], ...}``, or the group of each variable.
        labels
            "names", "numbers" with a key, or "auto" for names wherever they have room.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        edges = self._all_edges(criteria, scale)
        if self._selection:
            panels = evidence_panels(edges, criteria, self._verdicts)
        else:
            panels = [self._panel("all", edges, evidence_threshold)]
        name = edges.attrs["scale"]
        return self._draw(panels, scale=name, layout=layout, groups=groups, labels=labels, ax=ax)

    def network(
        self,
        graph: Graph = "present",
        *,
        evidence_threshold: float = THRESHOLD,
        scale: Scale = "standardized",
        layout: Layout = "spring",
        groups: Groups | None = None,
        labels: Labels = "auto",
        ax: AxesLike = None,
    ) -> Drawing:
        """One weighted network: the edges that are "present", the "median" graph, or "all".

        The other options are those of ``fit.plot()``.
        """
        edges = self._all_edges(Criteria(evidence_threshold), scale)
        panels, name = [self._panel(graph, edges, evidence_threshold)], edges.attrs["scale"]
        return self._draw(panels, scale=name, layout=layout, groups=groups, labels=labels, ax=ax)

    def structures(self, top: int = 20, *, ax: AxesLike = None) -> Drawing:
        """Two panels: the probabilities of the `top` graphs, and of each number of edges."""
        ranked = tally_structures(self._posterior, top)
        note = "{distinct} graphs in {draws} draws;\n{seen_once} seen only once".format_map(
            ranked.attrs
        )
        return draw_structures(ranked, edge_count(self._posterior), note=note, ax=ax)

    def clusters(self, *, ax: AxesLike = None) -> Drawing:
        """Two panels: how often variables share a block, and the number of blocks."""
        found = Clusters(self._posterior)
        return draw_clusters(found.co_clustering, found.mean_partition, found.block_count, ax=ax)

    def traces(
        self, edges: Iterable[tuple[Name, Name]] | None = None, *, ax: AxesLike = None
    ) -> Drawing:
        """Two panels for each of `edges`: its draws, and how its estimate settles in each chain.

        By default, the four edges whose inclusion probabilities have the largest Monte Carlo
        errors or, without selection, whose weights do.
        """
        if edges is None:
            table = (
                self._posterior.evidence()
                if self._selection
                else tables.weights(self._posterior, "weight")
            )
            pairs = table["mcse"].fillna(0).nlargest(_TRACES_SHOWN).index.tolist()
        else:
            ends = list(edges)
            if not ends or any(isinstance(pair, str) or np.size(pair) != 2 for pair in ends):
                raise ValueError(f'edges must list pairs, as in [("a", "b")], not {edges!r}.')
            pairs = list(dict.fromkeys(self._pair(a, b) for a, b in ends))
        a, b = self._posterior.pairs.ends.values()
        titles = [self._pair_label(a[pair], b[pair]) for pair in pairs]
        return draw_traces(
            self._weight_draws(pairs, "weight"), titles, selection=self._selection, ax=ax
        )

    def _draw(self, panels: list[Panel], **options: Any) -> Drawing:
        return draw_networks(self._names, panels, **options)

    def _panel(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> Panel:
        shown = edges[in_graph(edges, graph)]
        forced = (
            list(shown["verdict"]).count("forced") if graph == "present" and self._selection else 0
        )
        given = f", {forced} forced" if forced else ""
        return Panel(self._describe(graph, len(shown) - forced, threshold) + given, shown)

    def _largest(self, edges: pd.DataFrame, top: int, ax: AxesLike) -> Drawing:
        shown = edges.loc[edges["mean"].abs().nlargest(whole("top", top, 1)).index]
        title = "All pairs" if len(edges) <= top else f"The {top} largest of {len(edges)} pairs"
        labels = [self._pair_label(a, b) for a, b in zip(shown["a"], shown["b"], strict=True)]
        return draw_intervals(shown, labels, scale=edges.attrs["scale"], title=title, ax=ax)

    def _all_edges(self, criteria: Criteria, scale: Scale) -> pd.DataFrame:
        edges = tables.table(self._posterior, criteria, scale)
        if len(edges) < len(self._posterior.pairs):
            raise ValueError(
                f"Only some pairs have a {edges.attrs['scale']}, so it cannot show the whole "
                'network. Use scale="standardized", or plot.intervals() for those pairs.'
            )
        return edges

    def _describe(self, graph: Graph, count: int, threshold: float) -> str:
        edges = f"{count} edge{'s' * (count != 1)}"
        if not self._selection:
            return "All weights (no edge selection)"
        if graph == "present":
            return f"{edges} present (BF ≥ {threshold:g})"
        return f"Median probability graph: {edges}" if graph == "median" else "All weights"

    def _pair(self, a: Name, b: Name) -> int:
        if unknown := [name for name in (a, b) if name not in self._names]:
            raise ValueError(f"The variables are {listing(self._names)}, not {listing(unknown)}.")
        if a == b:
            raise ValueError(f"An edge joins two different variables, not {a!r} with itself.")
        first, second = sorted(map(self._names.index, (a, b)))
        pairs = self._posterior.pairs
        return int(np.argmax((pairs.first == first) & (pairs.second == second)))

    def _pair_label(self, a: Name, b: Name) -> str:
        return f"{self._short[a]} – {self._short[b]}"

    def _weight_draws(self, pairs: list[int], scale: Common) -> NDArray[np.float64]:
        """Chain × draw × pair; of several contrasts, the first."""
        values = self._posterior.values("pairwise", is_standardized(scale), pairs)
        return values[..., 0] if values.ndim > 3 else values

    def _edge(
        self, a: Name, b: Name, slab: Prior, criteria: Criteria, scale: Common, **options: Any
    ) -> Drawing:
        pair, edges = self._pair(a, b), tables.table(self._posterior, criteria, scale)
        draws = self._weight_draws([pair], scale).ravel()
        stretch = self._posterior.core.slab_stretch(pair, is_standardized(scale))
        return draw_weight(
            draws[draws != 0],
            None if stretch is None else prior_density(slab, stretch),
            edges.iloc[pair] if self._selection else None,
            scale=edges.attrs["scale"],
            title=self._pair_label(a, b),
            **options,
        )


class Plots(SharedPlots):
    """``fit.plot()`` draws the evidence, and ``fit.plot.network()`` and so on draw the rest.

    Every plot takes `ax`, the matplotlib axes to draw on (one for each of its panels), and returns
    a `Drawing`.
    """

    def intervals(
        self,
        top: int = 40,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The `top` largest weights with their 95% intervals, marked by verdict."""
        edges = tables.table(self._posterior, Criteria(evidence_threshold, negligible_size), scale)
        return self._largest(edges, top, ax)

    def centrality(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The centrality of each variable with its 95% interval. See `Fit.centrality`."""
        table = centrality.summary(self._posterior, Sum(measure, groups, scale))
        labels = shorten(table.index)
        return draw_intervals(table, labels, scale=table.attrs["scale"], title="Centrality", ax=ax)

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
        """The prior and the posterior of one weight if its edge is present, and the evidence."""
        slab, criteria = (
            self._posterior.options["interaction_prior"],
            Criteria(evidence_threshold, negligible_size),
        )
        return self._edge(a, b, slab, criteria, scale, ax=ax)
