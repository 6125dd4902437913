"""One of the networks of a temporal fit, and the changes in its lags with moderators."""

from typing import TYPE_CHECKING, Literal, get_args

import pandas as pd

from bgms.arguments import choice
from bgms.fits.edges import Edges
from bgms.fits.run import Run
from bgms.fits.weights import Centralities
from bgms.moderators.views import Moderation, NetworkAt
from bgms.posterior import Draws, Network, Posterior
from bgms.results import draws, notebook, text
from bgms.results.edges import Common, Scale
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria

if TYPE_CHECKING:
    from bgms.moderators.plots import ModerationPlots, PlotsAt
    from bgms.plots import Plots


class TemporalNetwork(Edges, Centralities):
    """The "temporal", "contemporaneous" or "between" network of a fit over time.

    In the temporal network, an edge leads from `a` to `b` a step later. In a matrix, `a` is the row
    and `b` is the column, and the diagonal holds the self-loops. The standardised weight is the
    change in b for one standard deviation of a, both measured within a person. In the other two
    networks it is a partial correlation. If you extend the fit, this network follows it.

    Attributes
    ----------
    name
        Which network it is.
    """

    def __init__(self, fit: Run, name: str) -> None:
        self._fit, self.name = fit, name

    @property
    def posterior(self) -> Posterior:  # type: ignore[override]
        return self._fit.posterior

    @property
    def _network(self) -> Network:
        return self.posterior.networks[self.name]

    def __repr__(self) -> str:
        return text.findings([self._network], Criteria(), text.ALL_PAIRS)

    def _repr_html_(self) -> str:
        return notebook.findings([self._network])

    def edges(
        self,
        evidence_threshold: float = THRESHOLD,
        *,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
    ) -> pd.DataFrame:
        """As `Fit.edges`. The `scale` is "standardized", or "weight" for that of the scores."""
        choice("scale", scale, *get_args(Common))
        return super().edges(evidence_threshold, negligible_size=negligible_size, scale=scale)

    def draws(self, name: Literal["standardized", "pairwise", "indicator", "theta"]) -> Draws:
        """Every draw of the weights ("standardized" or "pairwise"), "indicator" or "theta"."""
        choice("name", name, "standardized", "pairwise", "indicator", "theta")
        in_fit = self.name if name == "pairwise" else f"{self.name}_{name}"
        if name == "theta" and in_fit not in draws.varying(self.posterior):
            raise ValueError(draws.LACKING[name])
        return draws.draws(self.posterior, in_fit).rename(name)

    @property
    def plot(self) -> "Plots":
        """``plot()`` draws the evidence. ``plot.network()`` and its kin draw the rest."""
        from bgms.temporal.plots import NetworkPlots

        return NetworkPlots(self._network)


class TemporalModeration(Moderation):
    """The changes in the temporal weights, self-loops included, with one moderator."""

    @property
    def plot(self) -> "ModerationPlots":
        """``plot()`` draws the evidence for changes, and ``plot.along()`` changing weights."""
        from bgms.temporal.plots import LagChangePlots

        return LagChangePlots(self._network, self._moderator)


class TemporalNetworkAt(NetworkAt):
    """The temporal network of people with given values of some moderators.

    It is standardised by the average person's standard deviations, whatever those values are.
    """

    @property
    def plot(self) -> "PlotsAt":
        """``plot()`` draws the lags that are edges on average, or that are moderated."""
        from bgms.temporal.plots import LagPlotsAt

        return LagPlotsAt(self._view, self._moderated, self._where)
