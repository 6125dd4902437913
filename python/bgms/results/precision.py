"""The precision matrix of the continuous variables, and what follows from it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms._progress import Watcher
from bgms.results.labels import Pairs

if TYPE_CHECKING:
    import xarray as xr

    from bgms.results.fit import Fit

CONTINUOUS_DRAWS = ("precision", "partial_correlation", "residual_variance")
_DATA_UNITS = "units of the data"
_PARTIAL = ["mean_included", "share_incl"]


class ContinuousBlock:
    """The results of a fit that concern its continuous variables alone."""

    def __init__(self, fit: "Fit") -> None:
        members = np.array([variable.kind == "continuous" for variable in fit.data.variables])
        if not members.any():
            raise ValueError(
                "A precision matrix, partial correlations and residual variances need continuous "
                "variables, which this fit lacks."
            )
        self._core, self._coords = fit._core, fit._chain_coords()
        self._fit, self._members, self._estimates = fit, members, fit._estimates
        self._pairs = Pairs([v for v in fit.data.variables if v.kind == "continuous"])
        self._variables = self._pairs.names.rename("variable")
        # The numbers, among all pairs, of the continuous ones.
        self._numbers = np.flatnonzero(members[fit._pairs.first] & members[fit._pairs.second])
        self._diagonal_slots = fit._slots("precision")
        self._pair_slots = np.array(fit._slots("pairwise"))[self._numbers].tolist()
        self._selects = fit.settings["edge_selection"]
        self._units = "standardised variables" if fit.settings["standardize"] else _DATA_UNITS

    def scaling(self) -> pd.DataFrame:
        units = np.array(_core.units(self._core))[self._members]
        return pd.DataFrame(units, index=self._variables, columns=["center", "scale"])

    def precision(self) -> pd.DataFrame:
        means = self._estimates["mean"].to_numpy()
        matrix = self._pairs.matrix(0.0 - 2 * means[self._pair_slots], means[self._diagonal_slots])
        matrix.attrs["scale"] = self._units
        return matrix

    def unstandardized_precision(self) -> pd.DataFrame:
        scales = self.scaling()["scale"].to_numpy()
        matrix: pd.DataFrame = self.precision() / np.outer(scales, scales)
        matrix.attrs["scale"] = _DATA_UNITS
        return matrix

    def partial_correlations(self) -> pd.DataFrame:
        matrix = self._pairs.matrix(self.correlation_estimates["mean"], 1.0)
        matrix.attrs["scale"] = "partial correlation"
        return matrix

    def residual_variances(self) -> "pd.Series[float]":
        means = self._variance_estimates["mean"].rename("residual_variance")
        means.attrs["scale"] = self._units
        return means

    @property
    def correlation_estimates(self) -> pd.DataFrame:
        return self._fit._standardized.reindex(self._pair_slots)

    @cached_property
    def _variance_estimates(self) -> pd.DataFrame:
        with Watcher() as watcher:
            table = pd.DataFrame(_core.residual_variances(self._core, watcher), self._variables)
        return table.drop(columns=_PARTIAL)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The summary tables. That of the precision has its diagonal first, and then the pairs."""
        weights = self._estimates.iloc[self._pair_slots]
        turned = {"mean": "mean", "lower": "upper", "upper": "lower"}
        entries = weights.assign(
            **{name: 0.0 - 2 * weights[source] for name, source in turned.items()},
            **(2 * weights[["sd", "mcse"]]),
        )
        precision = pd.concat([self._estimates.iloc[self._diagonal_slots], entries])
        labels = pd.Index([*map(str, self._variables), *self._pairs.labels], name="entry")
        tables = {
            "precision": precision.drop(columns=_PARTIAL).set_axis(labels),
            "residual_variance": self._variance_estimates.copy(),
        }
        for table in tables.values():
            table.attrs["scale"] = self._units
        if len(self._pairs):
            correlations = self.correlation_estimates.set_axis(self._pairs.labels)
            tables["partial_correlation"] = correlations.drop(
                columns=[] if self._selects else _PARTIAL
            )
        return tables

    def draws(self, name: str) -> "xr.DataArray":
        import xarray as xr

        names, scale = self._variables.to_numpy(), self._units
        coords: dict[str, Any]
        if name == "partial_correlation":
            values, scale = self._core.standardized_values(self._pair_slots), "partial correlation"
            dimensions, coords = ["edge"], self._pairs.coords
        elif name == "residual_variance":
            values = 1 / self._core.values(self._diagonal_slots)
            dimensions, coords = ["variable"], {"variable": names}
        else:
            values = self._matrices()
            dimensions, coords = ["row", "column"], {"row": names, "column": names}
        coords = {**self._coords, **coords}
        return xr.DataArray(values, coords, ("chain", "draw", *dimensions), name, {"scale": scale})

    def _matrices(self) -> NDArray[np.float64]:
        order, pairs = len(self._variables), self._pairs
        entries = self._core.values(self._diagonal_slots + self._pair_slots)
        entries[..., order:] = 0.0 - 2 * entries[..., order:]
        places = pairs.matrix(order + np.arange(len(pairs)), np.arange(order)).to_numpy(int)
        return np.asarray(entries[..., places])
