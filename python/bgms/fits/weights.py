"""The methods that need only the weights of a network."""

import pandas as pd

from bgms.posterior import Draws, Network, Posterior
from bgms.results import centrality, edges
from bgms.results.centrality import Measure, Sum
from bgms.results.communities import Communities
from bgms.results.edges import Common
from bgms.results.groups import Groups
from bgms.results.stability import Ranked, Stability
from bgms.settings import COMMUNITIES


class Weights:
    """The weights of one network of a posterior: by default the one that the fit is about."""

    posterior: Posterior

    @property
    def _network(self) -> Network:
        return self.posterior.network

    @property
    def seed(self) -> int:
        """The seed that reproduces the fit, and the default seed of its checks."""
        return self.posterior.seed

    @property
    def pairwise(self) -> pd.DataFrame:
        """The matrix of unstandardised weights ω, as posterior means with absent edges as 0."""
        return edges.matrix(self._network, "weight")

    @property
    def standardized(self) -> pd.DataFrame:
        """The matrix of standardised weights (partial correlations), as posterior means."""
        return edges.matrix(self._network, "standardized")

    def communities(
        self,
        resolution: float = COMMUNITIES["resolution"],
        *,
        ndraws: int = COMMUNITIES["draws"],
        cores: int | None = None,
        display_progress: bool = False,
    ) -> Communities:
        """Find groups of variables that are more strongly tied to each other than to the rest.

        The Louvain method divides the network in each of at most `ndraws` draws. It ignores the
        signs of the weights, so reversing an item changes nothing. A `resolution` above 1 gives
        smaller communities. For differences between groups or changes with a moderator, it divides
        the average network.
        """
        with self.posterior.watcher(cores, display_progress):
            return Communities(self._network, resolution, ndraws)


class Centralities(Weights):
    """Sums and ranks of the weights."""

    def centrality(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
    ) -> pd.DataFrame:
        """How strongly each variable is tied to the others, with 95% intervals.

        Parameters
        ----------
        measure
            "strength" sums the sizes of a variable's weights in every draw, and
            "expected_influence" the weights with their signs. "bridge_strength" and
            "bridge_expected_influence" sum over the edges to other groups only. A directed network
            also has "in_strength", "out_strength", "in_expected_influence" and
            "out_expected_influence". Self-loops never count. An edge of an unordered variable has
            no sign: strength counts its size, and expected influence leaves it out.
        groups
            For the bridge measures: ``{"mood": ["a", "b"], ...}``, or the group of each variable.
            The default is the scales of the codebook.
        scale
            Standardised weights put variables of any type on one scale. "weight" sums ω.

        Returns
        -------
        A row for each variable. `p_most_central` is the probability that it is the highest.
        """
        table = centrality.summary(self._network, Sum(measure, groups, scale))
        return self.posterior.captions.beside(table)

    def centrality_draws(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
    ) -> Draws:
        """Every draw of a `centrality` (chain × draw × variable)."""
        return centrality.draws(self._network, Sum(measure, groups, scale))

    def stability(
        self,
        measure: Ranked = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        top: int | None = None,
    ) -> Stability:
        """How sure the order of the variables, or of the edges, is.

        For each two of them, it gives the probability that one is higher than the other. It also
        gives each one's rank, with an interval.

        Parameters
        ----------
        measure
            Any measure of `centrality` orders the variables. "weight" and "absolute_weight" order
            the edges.
        groups, scale
            As in `centrality`.
        top
            How many to list: by default all variables, or the 25 edges of largest size.
        """
        return Stability(self._network, measure, groups, scale, top)
