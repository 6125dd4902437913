"""The network of one group in a comparison."""

from typing import TYPE_CHECKING

import pandas as pd

from bgms.arguments import choice
from bgms.data import CodedTable
from bgms.fits.predictive import Predictive
from bgms.posterior import Posterior
from bgms.results import centrality, draws, edges
from bgms.results.centrality import Measure, Sum
from bgms.results.communities import Communities
from bgms.results.edges import ESTIMATES, Common, Scale
from bgms.results.groups import Groups
from bgms.results.stability import Ranked, Stability
from bgms.settings import COMMUNITIES
from bgms.terminal import printable

if TYPE_CHECKING:
    import xarray as xr


class GroupNetwork(Predictive):
    """One group's own parameters, which are rebuilt from baselines and contrasts in every draw.

    Attributes
    ----------
    label
        The group.
    """

    def __init__(self, comparison: Posterior, number: int) -> None:
        self.label, self.posterior = comparison.groups[number], comparison.group(number)
        self._rows = comparison.counts.by_group[number]

    def __repr__(self) -> str:
        return printable(f"<The network of group {self.label!r}, from {self._rows} rows>")

    @property
    def data(self) -> CodedTable:
        """Its coded rows."""
        return self.posterior.rows("data")

    @property
    def pairwise(self) -> pd.DataFrame:
        """The posterior mean of each weight ω."""
        return edges.matrix(self.posterior, "weight")

    @property
    def standardized(self) -> pd.DataFrame:
        """`pairwise` on the standardised scale. All groups share each pair's factor."""
        return edges.matrix(self.posterior, "standardized")

    def edges(self, *, scale: Scale = "standardized") -> pd.DataFrame:
        """Each weight with its 95% interval. A comparison does not test whether an edge exists."""
        columns = ["a", "b", *ESTIMATES, "ess", "rhat"]
        return edges.table(self.posterior, scale=scale)[columns]

    def centrality(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
    ) -> pd.DataFrame:
        """As `Fit.centrality`. For the bridge measures, `groups` divides the variables."""
        return centrality.summary(self.posterior, Sum(measure, groups, scale))

    def stability(
        self,
        measure: Ranked = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        top: int | None = None,
    ) -> Stability:
        """As `Fit.stability`."""
        return Stability(self.posterior, measure, groups, scale, top)

    def communities(
        self,
        resolution: float = COMMUNITIES["resolution"],
        *,
        ndraws: int = COMMUNITIES["draws"],
        cores: int | None = None,
        display_progress: bool = False,
    ) -> Communities:
        """As `Fit.communities`."""
        return Communities(self.posterior, resolution, ndraws, cores, display_progress)

    def draws(self, name: str) -> "xr.DataArray":
        """Every draw of the weights ("pairwise" or "standardized") or of the "main" effects."""
        return draws.draws(self.posterior, choice("name", name, "pairwise", "standardized", "main"))
