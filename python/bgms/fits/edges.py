"""The methods of a network that has an indicator for each pair."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from bgms.fits.weights import Weights
from bgms.results import edges, graphs
from bgms.results.edges import Common, Scale
from bgms.results.graphs import Graph
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria

if TYPE_CHECKING:
    import networkx as nx


class Edges(Weights):
    """The evidence for each pair, which is called an edge, and the graphs that follow from it."""

    @property
    def inclusion_probability(self) -> pd.DataFrame:
        """The posterior probability that each edge is present; 1 without edge selection."""
        return self._network.pairs.matrix(self._network.evidence()["inclusion_probability"])

    def edges(
        self,
        evidence_threshold: float = THRESHOLD,
        *,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
    ) -> pd.DataFrame:
        """A table with the weight, the Bayes factor and the verdict of every pair.

        Parameters
        ----------
        evidence_threshold
            The Bayes factor that counts as evidence. With 10, an edge is "present" if its Bayes
            factor is at least 10, and one sign is at least 10 times as probable as the other. It is
            "absent" if it is negligible and its Bayes factor is at most 1/10.
        negligible_size
            The standardised weight below which an edge does not matter. A pair that is not present
            is "negligible" if its weight is smaller than this with probability 0.95, and otherwise
            "undecided". For this rule, an edge has a prior chance of at least ½. With 0, the Bayes
            factor alone decides what is "absent".
        scale
            The scale of the weights. "standardized" is the partial correlation, for every kind of
            pair. "weight" is the unstandardised ω. "log_odds" lists only pairs of discrete
            variables, and "partial_correlation" only pairs of continuous ones.

        Returns
        -------
        pandas.DataFrame
            A row for each pair `a`, `b`. `mean`, `sd` and the 95% interval from `lower` to `upper`
            describe the weight, with draws that lack the edge counted as 0. `bf` is the Bayes
            factor for the edge, `log_bf` its natural log, and `log_bf_mcse` the Monte Carlo error
            of that. A verdict is `fragile` if another seed could well change it. A Bayes factor is
            `rough` if the edge never switched on or off, so that its direction is reliable but its
            size is not. Without edge selection, the columns about evidence are empty.

            If any variable has a label, `a_label` and `b_label` follow. If any variable is
            unordered, `signed` says which edges have a sign. The weight of an edge without a sign
            is its size, and it is "present" only if its Bayes factor would also reach the threshold
            with a prior chance of ½.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        return self.posterior.captions.beside(edges.table(self._network, criteria, scale))

    def median_graph(self) -> pd.DataFrame:
        """The median probability graph: whether each inclusion probability is above ½."""
        return graphs.median_graph(self._network)

    def false_edges(self, evidence_threshold: float = THRESHOLD) -> pd.DataFrame:
        """How many of the edges that you report are expected to be false.

        This adds up each reported edge's probability of being absent. One row is for the edges that
        are "present", and one for the "median" probability graph.
        """
        return graphs.false_edges(self._network, evidence_threshold)

    def structures(self, top: int = 10) -> pd.DataFrame:
        """The `top` most probable graphs, each with its share of the draws and its edges."""
        return graphs.structures(self._network, top)

    def edge_count(self) -> "pd.Series[float]":
        """The posterior probability of each number of edges."""
        return graphs.edge_count(self._network)

    def to_networkx(
        self,
        graph: Graph = "present",
        *,
        evidence_threshold: float = THRESHOLD,
        scale: Common = "standardized",
    ) -> "nx.Graph[Any]":
        """Export the network as a NetworkX graph, in which each edge has a `weight`.

        `graph` chooses the edges that are "present", those of the "median" graph, or "all" pairs.
        """
        return graphs.to_networkx(self._network, graph, evidence_threshold, scale)
