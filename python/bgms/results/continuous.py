"""What concerns the continuous variables alone: their margins, and their precision matrix."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bgms import _core
from bgms.posterior import Pairs, Posterior
from bgms.results.edges import pairs_with

if TYPE_CHECKING:
    import xarray as xr

DRAWS = ("precision", "partial_correlation", "residual_variance")
DIAGONAL = "precision_diagonal"
_DATA_UNITS = "units of the data"


def margins(posterior: Posterior) -> "pd.Series[str]":
    found = {
        variable.name: "ranks" if is_ranked else "gaussian"
        for variable, (is_ranked, _) in zip(
            posterior.variables, posterior.core.plan().margins(), strict=True
        )
        if variable.kind == "continuous"
    }
    names = pd.Index(list(found), dtype=object, name="variable")
    return pd.Series(list(found.values()), names, dtype=str, name="margin")


def censored(posterior: Posterior) -> list[str]:
    """The ranked variables whose heaps of ties at a floor or a ceiling were censored."""
    return [str(posterior.variables[column].name) for column in posterior.core.plan().censored()]


def wild_values(posterior: Posterior) -> pd.DataFrame:
    data, labels = posterior.data, posterior.data.row_labels
    cells = [
        (labels[row], data.variables[column].name, data.values[row, column])
        for column, (_, rows) in enumerate(posterior.core.plan().margins())
        for row in rows
    ]
    return pd.DataFrame(cells, columns=["row", "variable", "value"])


class Continuous:
    """The continuous variables of a posterior, which must have some, and their pairs."""

    def __init__(self, posterior: Posterior) -> None:
        if "log_sd" in posterior.schema.blocks:
            raise ValueError(
                "This model fits each continuous variable by its conditional, and has no precision "
                "matrix. Its standardised weights are the partial correlations."
            )
        if DIAGONAL not in posterior.schema.blocks:
            raise ValueError(
                "A precision matrix, partial correlations and residual variances need continuous "
                "variables, which this fit lacks."
            )
        self._posterior, self._block = posterior, posterior.network.block
        self._numbers = pairs_with(posterior.network, "partial_correlation")
        self._pairs = Pairs([entry for entry in posterior.variables if entry.kind == "continuous"])
        self._variables = self._pairs.names.rename("variable")
        self._units = "standardised variables" if posterior.options["standardize"] else _DATA_UNITS

    def scaling(self) -> pd.DataFrame:
        columns = zip(self._posterior.variables, self._posterior.core.plan().units(), strict=True)
        units = [pair for variable, pair in columns if variable.kind == "continuous"]
        return pd.DataFrame(units, index=self._variables, columns=["center", "scale"])

    def precision(self, as_fitted: bool = True) -> pd.DataFrame:
        names, means = self._pairs.names, _core.precision(self._posterior.core, as_fitted)["mean"]
        matrix = pd.DataFrame(means.reshape(len(names), -1), names, names)
        return _in(self._units if as_fitted else _DATA_UNITS, matrix)

    def partial_correlations(self) -> pd.DataFrame:
        return _in("partial correlation", self._pairs.matrix(self._correlations()["mean"], 1.0))

    def residual_variances(self) -> pd.DataFrame:
        columns = _core.residual_variances(self._posterior.core, self._posterior.watcher())
        return _in(self._units, pd.DataFrame(columns, self._variables))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The summary tables. That of the precision has its diagonal first, and then the pairs."""
        pairs, order = self._pairs, len(self._variables)
        places = np.r_[np.arange(order) * (order + 1), pairs.first * order + pairs.second]
        labels = pd.Index([*map(str, self._variables), *pairs.labels], name="entry")
        precision = pd.DataFrame(_core.precision(self._posterior.core, True)).take(places)
        tables = {
            "precision": _in(self._units, precision.set_axis(labels)),
            "residual_variance": self.residual_variances(),
        }
        if len(self._pairs):
            tables["partial_correlation"] = self._correlations().set_axis(self._pairs.labels)
        return tables

    def draws(self, name: str) -> "xr.DataArray":
        posterior, pairs = self._posterior, self._pairs
        if name == "partial_correlation":
            draws = posterior.labelled(
                name, posterior.values(self._block, True, self._numbers), pairs.labels
            )
            return draws.assign_coords(pairs.coords).assign_attrs(scale="partial correlation")
        if name == "residual_variance":
            values, indexes = 1 / posterior.values(DIAGONAL), [self._variables]
        else:
            values = _core.precision_draws(posterior.core)
            indexes = [self._variables.rename(side) for side in ("row", "column")]
        return posterior.labelled(name, values, *indexes).assign_attrs(scale=self._units)

    def _correlations(self) -> pd.DataFrame:
        return self._posterior.estimates(self._block, standardized=True).iloc[self._numbers]


def _in(units: str, table: pd.DataFrame) -> pd.DataFrame:
    table.attrs["scale"] = units
    return table
