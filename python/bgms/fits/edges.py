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
        """The weight and the evidence of every pair.

        Parameters
        ----------
        evidence_threshold
            An edge is "present" if its Bayes factor, and the odds of one sign over the other, are
            at least this. A negligible edge is "absent" if its Bayes factor is at most the
            reciprocal.
        negligible_size
            Any other edge is "negligible" if its standardised weight is smaller than this with
            probability 0.95, at prior odds of at least even, and otherwise "undecided". At 0, the
            Bayes factor alone decides what is "absent".
        scale
            "standardized" is the partial correlation, for every kind of pair. "weight" is ω.
            "log_odds" gives the discrete pairs only, and "partial_correlation" the continuous ones.

        Returns
        -------
        A row for each pair `a`, `b`. `mean`, `sd` and the 95% interval from `lower` to `upper`
        describe the weight, zeros included. `bf` is the Bayes factor for presence, `log_bf` its
        natural log, and `log_bf_mcse` the Monte Carlo error of that. A verdict is `fragile` if a
        longer run could well change it. The size of `log_bf`, though not its sign, is `rough` if
        the edge never came or went. Without edge selection, those columns are empty. If any
        variable has a label, `a_label` and `b_label` follow. If any is unordered, `signed` says
        which edges have a sign. The others have their size for a weight, and are "present" if their
        Bayes factor also reaches the threshold at even prior odds.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        return self.posterior.captions.beside(edges.table(self._network, criteria, scale))

    def median_graph(self) -> pd.DataFrame:
        """The median probability graph: whether each inclusion probability is above ½."""
        return graphs.median_graph(self._network)

    def false_edges(self, evidence_threshold: float = THRESHOLD) -> pd.DataFrame:
        """How many reported edges are expected to be false: the sum of 1 − inclusion probability.

        One row is for the edges that are "present", and one for the "median" probability graph.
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
        """The edges that are "present", the "median" graph or "all" pairs, with a `weight` each."""
        return graphs.to_networkx(self._network, graph, evidence_threshold, scale)
