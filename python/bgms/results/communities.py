"""Groups of variables that are tied more strongly to each other than to the rest."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import positive, whole
from bgms.posterior import Network
from bgms.results import references
from bgms.results.tables import format_lines
from bgms.settings import COMMUNITIES

# The probability from which a number of communities is reported as the likeliest.
_LIKELY = 0.5


class Communities:
    """The partitions of highest modularity, over the posterior draws. It can serve as `groups=`.

    Attributes
    ----------
    partition
        Each variable's community, numbered from 1 in order of first appearance. It is the partition
        of the draw that is nearest to `co_membership`.
    co_membership
        The probability that two variables share a community.
    stability
        Each variable's membership probability: that it is in the community that `partition` gives
        it. The communities of a draw are matched to those one to one, by their overlap.
    count
        The probability of each number of communities. A variable without edges is one by itself.
    """

    def __init__(
        self,
        network: Network,
        resolution: float = COMMUNITIES["resolution"],
        ndraws: int = COMMUNITIES["draws"],
    ) -> None:
        settings = {
            "resolution": positive("resolution", resolution),
            "draws": whole("ndraws", ndraws, 1),
        }
        # Changes to a network are divided by that network.
        posterior, name = network.posterior, (network.baseline or network).name
        with posterior.watcher() as watcher:
            found = _core.communities(posterior.core, name, settings, watcher)
        names, self._resolution = posterior.pairs.names, resolution
        self._draws = min(ndraws, posterior.options["chains"] * posterior.options["iter"])
        self.partition = pd.Series(np.add(found["partition"], 1), posterior.names, name="community")
        self.co_membership = pd.DataFrame(found["co_membership"], names, names)
        self.stability = pd.Series(found["stability"], posterior.names, name="stability")
        numbers = pd.RangeIndex(1, len(found["count"]) + 1, name="communities")
        self.count = pd.Series(found["count"], numbers, name="probability")

    @property
    def order(self) -> NDArray[np.intp]:
        """The places of the variables, one community after another."""
        return np.argsort(self.partition.to_numpy(), kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """Each variable's `community` and `stability`."""
        return pd.concat([self.partition, self.stability], axis=1)

    @property
    def finding(self) -> str:
        """The likeliest number of communities, or that the data do not tell."""
        likeliest, shown = int(self.count.argmax()) + 1, int(self.partition.max())
        share = f"{self.count[likeliest]:.0%} of the draws"
        drawn = f"The division that is shown has {shown}, and agrees best with all draws."
        if self.count[likeliest] < _LIKELY:
            low, high = self.count.index[self.count.cumsum().searchsorted([0.025, 0.975])]
            return (
                f"The data do not tell how many communities there are: {low} to {high} are "
                f"credible, and the likeliest number, {likeliest}, has only {share}."
            ) + f" {drawn}" * (shown != likeliest)
        if shown != likeliest:
            return (
                f"The number of communities is not settled: {share} have {likeliest}, and "
                f"{self.count[shown]:.0%} have {shown}. {drawn}"
            )
        return f"The likeliest number of communities is {likeliest} ({share})."

    def methods(self) -> str:
        """Sentences for a paper, to follow those of the fit."""
        return (
            f"In each of {self._draws:g} posterior draws, communities were found by the Louvain "
            f"method {references.cite(references.LOUVAIN)} on the absolute standardised weights, "
            f"at a resolution of {self._resolution:g}. We report the partition that agreed best "
            "with how often each two variables shared a community."
        )

    def __repr__(self) -> str:
        lines = [
            self.finding,
            "In brackets is the probability that a variable is in its community.",
        ]
        for community, members in self.stability.groupby(self.partition):
            listed = (f"{name} ({share:.2f})" for name, share in members.items())
            lines.append(f"  {community}: {', '.join(listed)}")
        return format_lines(lines, 5)
