"""The plots of a network's edges."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias, Union

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import choice, whole
from bgms.data import Name
from bgms.data.findings import listing
from bgms.plots import captions
from bgms.plots.canvas import AxesLike, Drawing, Origin, Target, Width
from bgms.plots.density import draw_weight
from bgms.plots.graph import Panel
from bgms.plots.intervals import draw_intervals
from bgms.plots.layout import Layout
from bgms.plots.matrix import draw_matrix
from bgms.plots.network import Style, draw_networks, evidence_panels, without_empty
from bgms.plots.nodes import Labels
from bgms.plots.selection import all_edges, among, chosen, largest, node_groups
from bgms.plots.structures import draw_partition, draw_structures
from bgms.plots.text import shorten
from bgms.plots.traces import draw_traces
from bgms.posterior import Network
from bgms.results import edges as tables
from bgms.results import interactions, prediction
from bgms.results.clusters import Clusters
from bgms.results.communities import Communities
from bgms.results.edges import Common, Scale, is_standardized
from bgms.results.graphs import Graph, edge_count, in_graph, tally_structures
from bgms.results.groups import Groups, assign_groups
from bgms.settings import COMMUNITIES, NEGLIGIBLE, THRESHOLD, Criteria, Emphasis

Rings: TypeAlias = Union[Literal["predictability"], Mapping[Any, float], "pd.Series[float]"]


class EdgePlots:
    """The plots of a network's edges, whatever those stand for."""

    def __init__(self, network: Network) -> None:
        self._network, self._posterior = network, network.posterior
        self._names, self._selection = network.posterior.data.names, network.selects

    def __call__(
        self,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
        dense: Literal["matrix", "network"] = "matrix",
        layout: Layout | None = None,
        groups: Groups | None = None,
        labels: Labels = "auto",
        variables: Iterable[Name] | None = None,
        rings: Rings | None = None,
        edge_labels: bool = False,
        minimum: float = 0,
        cut: float | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """Three panels: the edges that are present, the absent or negligible, and the undecided.

        An empty panel is left out, unless `ax` is given. Without edge selection there is one panel,
        with every weight.

        Parameters
        ----------
        evidence_threshold, negligible_size, scale
            As in `Fit.edges`.
        dense
            How to draw a panel that has too many lines to follow.
        layout
            "spring", the usual default, draws strongly tied variables close together, and "circle"
            keeps their order. Or pass the `layout` of an earlier drawing, or (x, y) by name.
        groups
            Colours the nodes, and orders a matrix: ``{"mood": ["a", "b"], ...}``, the group of each
            variable, or ``fit.communities()``. The default is the scales of the codebook, if any.
        labels
            "names", "numbers" with a key, or "auto" for names wherever they have room.
        variables
            Draws only these. Their weights are still those given all the others.
        rings
            Fills a ring round each node by its "predictability", or by a share given by name.
        edge_labels
            Whether to write the weights on the edges, as far as there is room.
        minimum, cut
            As in qgraph, lines of a size below `minimum` are not drawn, and those below `cut` are
            thin and faint. By default only a crowded network is cut, and ``cut=0`` cuts none.
        """
        criteria, names = (
            Criteria(evidence_threshold, negligible_size),
            chosen(self._posterior, variables),
        )
        edges = self._all_edges(criteria, scale, names)
        if self._selection:
            panels = evidence_panels(edges, criteria, self._network.wording)
            caption = f"All {len(edges)} pairs, by their verdicts: {captions.verdicts(edges)}."
            caption += " Forbidden pairs are not drawn." * any(edges["verdict"] == "forbidden")
        else:
            panels = [self._panel("all", edges, evidence_threshold)]
            caption = self._graph_caption("all", edges, evidence_threshold)
        panels, note = without_empty(panels) if ax is None else (panels, None)
        shares = self._rings(rings, names)
        style = Style(
            edges.attrs["scale"], self._layout(layout, names), groups, labels, edge_labels, shares
        )
        style = replace(style, note=note, emphasis=Emphasis(minimum, cut))
        if choice("dense", dense, "matrix", "network") == "matrix":
            style = replace(style, blocks=partial(self._blocks, groups, names))
        return self._draw(names, panels, style, self._target(width, ax)).captioned(caption)

    def network(
        self,
        graph: Graph = "present",
        *,
        evidence_threshold: float = THRESHOLD,
        scale: Scale = "standardized",
        layout: Layout | None = None,
        groups: Groups | None = None,
        labels: Labels = "auto",
        variables: Iterable[Name] | None = None,
        rings: Rings | None = None,
        edge_labels: bool = False,
        minimum: float = 0,
        cut: float | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """One weighted network: the edges that are "present", the "median" graph, or "all".

        The other options are those of ``fit.plot()``.
        """
        names = chosen(self._posterior, variables)
        edges = self._all_edges(Criteria(evidence_threshold), scale, names)
        panels = [self._panel(graph, edges, evidence_threshold)]
        shares = self._rings(rings, names)
        style = Style(
            edges.attrs["scale"], self._layout(layout, names), groups, labels, edge_labels, shares
        )
        style = replace(style, emphasis=Emphasis(minimum, cut))
        caption = self._graph_caption(graph, edges, evidence_threshold)
        return self._draw(names, panels, style, self._target(width, ax)).captioned(caption)

    def matrix(
        self,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
        groups: Groups | None = None,
        variables: Iterable[Name] | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """Every pair: its weight below the diagonal, and its verdict above it.

        A directed network has a panel for each, in which a cell leads from its row to its column.
        The variables are in the order of their `groups`, by default their scales or else their
        communities. The other options are those of ``fit.plot()``.
        """
        names = chosen(self._posterior, variables)
        edges = self._all_edges(Criteria(evidence_threshold, negligible_size), scale, names)
        return draw_matrix(self._blocks(groups, names), edges, self._target(width, ax))

    def intervals(
        self,
        top: int = 40,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The `top` largest weights and any self-loops, with 95% intervals, marked by verdict."""
        edges = tables.table(self._network, Criteria(evidence_threshold, negligible_size), scale)
        return draw_intervals(*largest(edges, top), self._target(width, ax))

    def communities(
        self,
        resolution: float = COMMUNITIES["resolution"],
        *,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """How often variables share a community, with the partition outlined."""
        found = Communities(self._network, resolution)
        drawing = draw_partition(found.co_membership, found.partition, self._target(width, ax))
        return drawing.captioned("For every pair, the probability that it shares a community.")

    def structures(self, top: int = 20, *, width: Width = None, ax: AxesLike = None) -> Drawing:
        """Two panels: the probabilities of the `top` graphs, and of each number of edges."""
        ranked = tally_structures(self._network, top)
        return draw_structures(ranked, edge_count(self._network), self._target(width, ax))

    def clusters(self, *, width: Width = None, ax: AxesLike = None) -> Drawing:
        """Two panels: how often variables share a block, and the number of blocks."""
        found = Clusters(self._posterior)
        together, partition = found.co_clustering, found.mean_partition
        drawing = draw_partition(together, partition, self._target(width, ax), found.block_count)
        return drawing.captioned(
            "For every pair, the probability that it shares a block, and that of each number of "
            "blocks."
        )

    def traces(
        self,
        edges: Iterable[tuple[Name, Name]] | None = None,
        *,
        top: int = 4,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """Two panels for each of `edges`: its draws, and how its estimate settles in each chain.

        By default, the `top` edges whose inclusion probabilities have the largest Monte Carlo
        errors or, without selection, whose weights do.
        """
        network = self._network
        if edges is None:
            table = network.evidence() if self._selection else tables.weights(network, "weight")
            pairs = table["mcse"].fillna(0).nlargest(whole("top", top, 1)).index.tolist()
        else:
            pairs = network.pairs.numbers(edges)
        draws, target = self._weight_draws(pairs, "weight"), self._target(width, ax)
        labels = target.pair_labels(*(names[pairs] for names in network.pairs.ends.values()))
        caption = f"The draws of each chain, for {len(pairs)} of {len(network.pairs.first)} pairs."
        return draw_traces(draws, labels, target, selection=self._selection).captioned(caption)

    def edge(
        self,
        a: Name,
        b: Name,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Common = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The prior and the posterior of one weight if its edge is present, and the evidence."""
        if not self._network.has_one_weight:
            raise ValueError(self._network.wording.several_weights)
        network, criteria = self._network, Criteria(evidence_threshold, negligible_size)
        edges, pair = tables.table(network, criteria, scale), network.pairs.number(a, b)
        indicator = int(self._posterior.schema.families[network.family or "indicator"][pair])
        draws = self._weight_draws([pair], scale).ravel()
        return draw_weight(
            draws[draws != 0],
            partial(_core.weight_prior, self._posterior.core, indicator, is_standardized(scale)),
            edges.iloc[pair] if self._selection else None,
            scale=edges.attrs["scale"],
            title=self._network.pairs.label(*shorten(self._posterior.captions.of([a, b]), 36)),
            condition=self._network.wording.if_present,
            target=self._target(width, ax),
        )

    def interaction(
        self, a: Name, b: Name, top: int = 24, *, width: Width = None, ax: AxesLike = None
    ) -> Drawing:
        """The `top` largest entries of `Fit.interaction`, with their 95% intervals.

        A level that fewer than five people have has no lean, and is left out.
        """
        table = interactions.with_labels(interactions.table(self._network, a, b))
        table = table.dropna(subset="mean")
        order = np.argsort(-table["mean"].abs().to_numpy(), kind="stable")[: whole("top", top, 1)]
        title = self._network.pairs.label(*shorten(self._posterior.captions.of([a, b]), 24))
        title += f": the {top} largest of {len(table)}" * (top < len(table))
        return draw_intervals(table.iloc[order], title, self._target(width, ax))

    def _target(self, width: Width, ax: AxesLike) -> Target:
        return Target(width, ax, self._posterior.captions, Origin.of(self._network))

    def _draw(
        self, names: list[Name], panels: list[Panel], style: Style, target: Target
    ) -> Drawing:
        style = replace(style, groups=node_groups(self._posterior, style.groups, names))
        if (springs := self._springs()) is not None:
            style = replace(style, springs=among(springs, names))
        panels = [replace(x, origin=target.origin, subtitle=_self_loops(x.edges)) for x in panels]
        return draw_networks(names, panels, style, target)

    def _layout(self, layout: Layout | None, names: list[Name]) -> Layout:
        return "spring" if layout is None else layout

    def _springs(self) -> pd.DataFrame | None:
        """The edges that shape the layout, if they are not those that are drawn."""
        baseline = self._network.baseline
        return None if baseline is None else tables.table(baseline)

    @cached_property
    def _default_blocks(self) -> Groups:
        """What orders a matrix if there are no groups. A directed network has no communities."""
        return {} if self._network.pairs.ordered else Communities(self._network)

    def _blocks(self, groups: Groups | None, names: list[Name]) -> "pd.Series[Any]":
        """The number of each name's group, in the order of those. Names in none come last."""
        groups = self._posterior.scales if groups is None else groups
        found = assign_groups(self._default_blocks if groups is None else groups, self._names)
        numbers = np.where(found.codes < 0, len(found.categories), found.codes)
        return pd.Series(numbers, pd.Index(self._names)).loc[names].sort_values(kind="stable")

    def _rings(self, rings: Rings | None, names: list[Name]) -> "pd.Series[float] | None":
        if rings is None:
            return None
        if isinstance(rings, str):
            choice("rings", rings, "predictability")
            return self._predictability().loc[names]
        if not isinstance(rings, Mapping | pd.Series):
            raise TypeError(f'rings must be "predictability" or a share by name, not {rings!r}.')
        shares = pd.Series(rings, dtype=float)
        if absent := [name for name in names if name not in shares.index]:
            raise ValueError(f"rings has no share for {listing(absent)}.")
        if (shares > 1).any():
            raise ValueError(f"rings must be shares of at most 1, not {shares.max():g}.")
        return shares.loc[names].rename(str(shares.name or "share"))

    def _predictability(self) -> "pd.Series[float]":
        self._posterior.rows("Predictability")
        return prediction.as_rings(prediction.predictability(self._posterior))

    def _panel(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> Panel:
        shown = edges[in_graph(edges, graph)]
        if not self._selection:
            return Panel("All weights (no edge selection)", shown)
        forced = sum(shown["verdict"] == "forced") * (graph == "present")
        count = f"{len(shown) - forced} edge{'s' * (len(shown) - forced != 1)}"
        present = f"{count} present (BF ≥ {threshold:g})" + f", {forced} forced" * bool(forced)
        titles = {"present": present, "median": f"Median probability graph: {count}"}
        return Panel(titles.get(graph, "All weights"), shown)

    def _graph_caption(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> str:
        return captions.of_graph(edges, graph, threshold, self._network.wording)

    def _all_edges(self, criteria: Criteria, scale: Scale, names: list[Name]) -> pd.DataFrame:
        return all_edges(self._network, criteria, scale, names)

    def _weight_draws(self, pairs: list[int], scale: Common) -> NDArray[np.float64]:
        """Chain × draw × pair; of several weights, the first."""
        values = self._posterior.values(self._network.block, is_standardized(scale), pairs)
        return values[..., 0] if values.ndim > 3 else values


def _self_loops(edges: pd.DataFrame) -> str:
    """What a title that counts these edges has to add."""
    count = int((edges["a"] == edges["b"]).sum())
    return f"(including {count} self-loop{'s' * (count > 1)})" if count else ""
