"""The plots of a moderated fit. All its networks have the layout of the average one."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bgms.arguments import whole
from bgms.data import Name
from bgms.moderators.along import axes_of, moderated_pairs, weights_along
from bgms.moderators.bands import draw_bands
from bgms.moderators.moderator import Moderator
from bgms.moderators.posterior import WithModerators
from bgms.plots import Plots
from bgms.plots.canvas import AxesLike, Drawing, Width
from bgms.plots.changes import ChangePlots
from bgms.plots.graph import Panel
from bgms.posterior import Network
from bgms.results import edges as tables
from bgms.results.edges import Common, Scale
from bgms.results.graphs import Graph, in_graph
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria

# The values of a number at which a band is computed.
_POINTS = 25


class ModerationPlots(ChangePlots):
    """``plot()`` draws the evidence for changes, and ``plot.along()`` the weights as they change.

    Every plot takes `width` or `ax`, as in `Plots`.
    """

    _posterior: WithModerators

    def __init__(self, network: Network, moderator: Moderator) -> None:
        super().__init__(network)
        self._moderator = moderator

    def along(
        self,
        edges: Iterable[tuple[Name, Name]] | None = None,
        *,
        top: int = 6,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        scale: Common = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """A panel for each of `edges`: its weight along the moderator, with a 95% band.

        The default is the `top` pairs that are moderated or, if none is, those with the most
        evidence for it. A product has a line for each of some values of its second column.
        """
        posterior, network, moderator = self._posterior, self._network, self._moderator
        criteria = Criteria(evidence_threshold, negligible_size)
        evidence = tables.table(network, criteria)
        if edges is None:
            likeliest = evidence["log_bf"].dropna().sort_values(ascending=False, kind="stable")
            moderated = moderated_pairs(posterior, moderator, criteria)
            pairs = (moderated or list(likeliest.index) or list(evidence.index))[
                : whole("top", top, 1)
            ]
            rule = self._rule(len(pairs), len(moderated))
        else:
            pairs, rule = network.pairs.numbers(edges), ""
        table = weights_along(posterior, moderator, pairs, _POINTS, scale)
        verdicts = evidence["conclusion"][pairs].astype(object).fillna("not tested")
        drawing = draw_bands(table, axes_of(moderator), list(verdicts), self._target(width, ax))
        return drawing.captioned(
            f"The weights of {len(pairs)} of {len(evidence)} pairs along {moderator.name}, with "
            f"95% credible intervals. {rule}Any other moderator is at its mean."
        )

    def intervals(self, *arguments: Any, **options: Any) -> Drawing:
        """The largest changes with 95% intervals, as `Plots.intervals` draws weights."""
        if not self._network.has_one_weight:
            raise ValueError(self._network.wording.several_weights)
        return super().intervals(*arguments, **options)

    def _rule(self, drawn: int, moderated: int) -> str:
        """Which pairs `along` draws by default."""
        if not self._selection:
            return "No change was tested. "
        if not moderated:
            return "No pair is clearly moderated; these have the most evidence for it. "
        left_out = f", but for the {moderated - drawn} that change least" * (drawn < moderated)
        return f"They are the pairs that are clearly moderated{left_out}. "

    def _all_edges(self, criteria: Criteria, scale: Scale, names: list[Name]) -> pd.DataFrame:
        if not (self._selection or self._network.has_one_weight):
            raise ValueError(self._network.wording.several_weights)
        return super()._all_edges(criteria, scale, names)

    def _springs(self) -> pd.DataFrame:
        return _average_edges(self._posterior)


class PlotsAt(Plots):
    """The plots of the network at given values of the moderators."""

    def __init__(self, network: Network, moderated: WithModerators, where: str) -> None:
        super().__init__(network)
        self._moderated, self._where = moderated, where

    def __call__(self, **options: Any) -> Drawing:
        """The pairs that are present on average or moderated, with the options of `network`."""
        return self.network(**options)

    def _panel(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> Panel:
        average = self._moderated.network
        changes = [one for one in self._moderated.tested if one.baseline is not None]
        evidence = (tables.table(one, Criteria(threshold)) for one in [average, *changes])
        is_shown = np.any([in_graph(table, graph) for table in evidence], axis=0)
        return Panel(f"At {self._where}", edges[is_shown[edges.index]])

    def _graph_caption(self, graph: Graph, edges: pd.DataFrame, threshold: float) -> str:
        drawn = len(self._panel(graph, edges, threshold).edges)
        rule = {"present": f"a Bayes factor of at least {threshold:g}"}.get(
            graph, "a probability above ½"
        )
        others = f" The others lack {rule} both as an edge on average and as a change."
        return f"The weights at {self._where}, of {drawn} of {len(edges)} pairs." + others * (
            drawn < len(edges)
        )

    def _springs(self) -> pd.DataFrame:
        return _average_edges(self._moderated)

    def _predictability(self) -> "pd.Series[float]":
        raise ValueError('Predictability is of the whole fit: rings=fit.predictability()["mean"].')


def _average_edges(posterior: WithModerators) -> pd.DataFrame:
    edges = tables.table(posterior.network)
    return edges[in_graph(edges, "present")]
