"""The plots of a fit."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms._arguments import whole
from bgms._plan import Settings
from bgms.data import Name
from bgms.data.findings import listing
from bgms.plots.canvas import AxesLike, Drawing, shorten
from bgms.plots.density import Density, draw_weight, prior_density
from bgms.plots.intervals import draw_intervals
from bgms.plots.layout import Layout
from bgms.plots.network import Panel, draw_networks, evidence_panels
from bgms.plots.nodes import Labels
from bgms.plots.structures import draw_clusters, draw_structures
from bgms.plots.traces import draw_traces
from bgms.results.centrality import Measure
from bgms.results.criteria import Criteria
from bgms.results.graphs import Graph, in_graph, tally_structures
from bgms.results.groups import Groups
from bgms.results.scales import STANDARDIZED, WEIGHT, Common, Scale, is_standardized

if TYPE_CHECKING:
    from bgms.results.fit import Fit  # noqa: F401
    from bgms.results.shared import Results

_TRACES_SHOWN = 4

FitT = TypeVar("FitT", bound="Results")


class SharedPlots(Generic[FitT]):
    """The plots that a network and a comparison have in common."""

    _verdicts: ClassVar[tuple[str, str]] = ("present", "absent")

    def __init__(self, fit: FitT) -> None:
        self._fit = fit
        self._names = [variable.name for variable in fit.data.variables]
        self._short = dict(zip(self._names, shorten(self._names, 36), strict=True))
        self._selection = fit._selects

    def __call__(
        self,
        *,
        evidence_threshold: float = 10,
        negligible_size: float = 0.1,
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
        evidence_threshold: float = 10,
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
        ranked = tally_structures(self._fit, top)
        note = "{distinct} graphs in {draws} draws;\n{seen_once} seen only once".format_map(
            ranked.attrs
        )
        return draw_structures(ranked, self._fit.edge_count(), note=note, ax=ax)

    def clusters(self, *, ax: AxesLike = None) -> Drawing:
        """Two panels: how often variables share a block, and the number of blocks."""
        found = self._fit.clusters()
        return draw_clusters(found.co_clustering, found.mean_partition, found.block_count, ax=ax)

    def traces(
        self, edges: Iterable[tuple[Name, Name]] | None = None, *, ax: AxesLike = None
    ) -> Drawing:
        """Two panels for each of `edges`: its draws, and how its estimate settles in each chain.

        By default, the four edges whose inclusion probabilities have the largest Monte Carlo
        errors or, without selection, whose weights do.
        """
        if edges is None:
            table = self._fit._evidence() if self._selection else self._fit._weights()
            pairs = table["mcse"].fillna(0).nlargest(_TRACES_SHOWN).index.tolist()
        else:
            ends = list(edges)
            if not ends or any(isinstance(pair, str) or np.size(pair) != 2 for pair in ends):
                raise ValueError(f'edges must list pairs, as in [("a", "b")], not {edges!r}.')
            pairs = list(dict.fromkeys(self._pair(a, b) for a, b in ends))
        a, b = self._fit._pairs.ends.values()
        titles = [self._pair_label(a[pair], b[pair]) for pair in pairs]
        return draw_traces(
            self._weight_draws(pairs, "weight"), titles, selection=self._selection, ax=ax
        )

    def _draw(self, panels: list[Panel], **options: Any) -> Drawing:
        return draw_networks(self._names, panels, **options)

    def _panel(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> Panel:
        shown = edges[in_graph(edges, graph)]
        return Panel(self._describe(graph, len(shown), threshold), shown)

    def _largest(self, edges: pd.DataFrame, top: int, ax: AxesLike) -> Drawing:
        shown = edges.loc[edges["mean"].abs().nlargest(whole("top", top, 1)).index]
        title = "All pairs" if len(edges) <= top else f"The {top} largest of {len(edges)} pairs"
        labels = [self._pair_label(a, b) for a, b in zip(shown["a"], shown["b"], strict=True)]
        return draw_intervals(shown, labels, scale=edges.attrs["scale"], title=title, ax=ax)

    def _all_edges(self, criteria: Criteria, scale: Scale) -> pd.DataFrame:
        edges = self._fit.edges(**vars(criteria), scale=scale)
        if len(edges) < len(self._fit._pairs):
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
        pairs = self._fit._pairs
        return int(np.argmax((pairs.first == first) & (pairs.second == second)))

    def _pair_label(self, a: Name, b: Name) -> str:
        return f"{self._short[a]} – {self._short[b]}"

    def _weight_draws(self, pairs: list[int], scale: Common) -> NDArray[np.float64]:
        slots = self._fit._weight_slots()
        return self._fit._slot_draws([slots[pair] for pair in pairs], is_standardized(scale))

    def _prior(self, slab: Settings, pair: int, scale: Common) -> Density | None:
        """The density of a pair's `slab` on a scale, where that has a closed form."""
        stretch = _core.slab_stretch(self._fit._core, pair, is_standardized(scale))
        return None if stretch is None else prior_density(slab, stretch)


class Plots(SharedPlots["Fit"]):
    """``fit.plot()`` draws the evidence, and ``fit.plot.network()`` and so on draw the rest.

    Every plot takes `ax`, the matplotlib axes to draw on (one for each of its panels), and returns
    a `Drawing`.
    """

    def intervals(
        self,
        top: int = 40,
        *,
        evidence_threshold: float = 10,
        negligible_size: float = 0.1,
        scale: Scale = "standardized",
        ax: AxesLike = None,
    ) -> Drawing:
        """The `top` largest weights with their 95% intervals, marked by verdict."""
        edges = self._fit.edges(evidence_threshold, negligible_size=negligible_size, scale=scale)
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
        table = self._fit.centrality(measure, groups=groups, scale=scale)
        labels = shorten(table.index)
        return draw_intervals(table, labels, scale=table.attrs["scale"], title="Centrality", ax=ax)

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
        """The prior and the posterior of one weight if its edge is present, and the evidence."""
        fit, pair = self._fit, self._pair(a, b)
        draws = self._weight_draws([pair], scale).ravel()
        edges = fit.edges(evidence_threshold, negligible_size=negligible_size)
        return draw_weight(
            draws[draws != 0],
            self._prior(fit.settings["interaction_prior"], pair, scale),
            edges.iloc[pair] if self._selection else None,
            scale=STANDARDIZED if is_standardized(scale) else WEIGHT,
            title=self._pair_label(a, b),
            ax=ax,
        )
