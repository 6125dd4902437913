"""The network of one group in a comparison."""

from typing import TYPE_CHECKING

import pandas as pd

from bgms import _core
from bgms._arguments import choice
from bgms._terminal import printable
from bgms.data import Level
from bgms.results.centrality import Measure
from bgms.results.fit import Fit
from bgms.results.groups import Groups
from bgms.results.predictive import Predictive
from bgms.results.scales import Common, Scale

if TYPE_CHECKING:
    import xarray as xr


class GroupNetwork(Predictive):
    """One group's own parameters, which are rebuilt from baselines and contrasts in every draw.

    Attributes
    ----------
    label
        The group.
    data
        Its coded rows.
    """

    def __init__(self, label: Level, fit: Fit) -> None:
        self.label, self.data, self._fit = label, fit.data, fit

    def __repr__(self) -> str:
        rows = len(self.data.values)
        return printable(f"<The network of group {self.label!r}, from {rows} rows>")

    @property
    def seed(self) -> int:
        """The seed of the comparison."""
        return self._fit.seed

    @property
    def pairwise(self) -> pd.DataFrame:
        """The posterior mean of each weight ω."""
        return self._fit.pairwise

    @property
    def standardized(self) -> pd.DataFrame:
        """The same for the standardised weights. All groups share their standard deviations."""
        return self._fit.standardized

    def edges(self, *, scale: Scale = "weight") -> pd.DataFrame:
        """Each weight with its 95% interval. A comparison does not test whether an edge exists."""
        columns = ["a", "b", "mean", "sd", "lower", "upper", "ess", "rhat"]
        return self._fit.edges(scale=scale)[columns]

    def centrality(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "weight",
    ) -> pd.DataFrame:
        """As `Fit.centrality`. For the bridge measures, `groups` divides the variables."""
        return self._fit.centrality(measure, groups=groups, scale=scale)

    def draws(self, name: str) -> "xr.DataArray":
        """Every draw of the weights ("pairwise" or "standardized") or of the "main" effects."""
        return self._fit.draws(choice("name", name, "pairwise", "standardized", "main"))

    def _predictive(self) -> _core.Predictive:
        return self._fit._predictive()
