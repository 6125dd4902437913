"""The methods of anything that has a posterior over the distribution of its data."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms._arguments import choice, real, whole
from bgms._progress import Watcher
from bgms.data import CodedTable, Name, decode, encode
from bgms.data.frames import as_frame
from bgms.errors import DataWarning, warn
from bgms.results.predictive.calibration import Calibration
from bgms.results.predictive.check import PredictiveCheck
from bgms.results.predictive.options import (
    ALL_DRAWS,
    Method,
    draws_of,
    listed,
    seed_or,
    simulation_settings,
)

_SIMULATED_SETS = 100


class Predictive(ABC):
    """Predictions, simulations and checks, all in the codes and units of `data`.

    Every method takes `cores` and `display_progress` as `bgms.bgm` does. Where `newdata` is left
    out, the fitted rows are used.
    """

    data: CodedTable

    @property
    @abstractmethod
    def seed(self) -> int:
        """The default seed of the checks."""

    @abstractmethod
    def _predictive(self) -> _core.Predictive: ...

    def predict(
        self,
        newdata: object = None,
        variables: Name | Iterable[Name] | None = None,
        *,
        type: Literal["probabilities", "response", "sd"] = "probabilities",
        method: Method = "posterior-mean",
        ndraws: int | None = None,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> pd.DataFrame:
        """Predict each variable from all the others in its row.

        Parameters
        ----------
        newdata
            Rows with the fit's columns. A variable that is predicted alone may be left out.
        variables
            Those to predict; by default all.
        type
            "probabilities" gives each discrete variable a column for each category, and each
            continuous one a "mean" and an "sd". "sd" gives the posterior standard deviations of
            those numbers. "response" gives one column: the likeliest category, or the mean.
        method
            "posterior-mean" uses one set of parameters. "posterior-sample" averages over draws,
            which adds their uncertainty.
        ndraws
            The most draws that "posterior-sample" uses; by default all.

        Warns
        -----
        DataWarning
            If a predictor is missing, or a category is new. The prediction is then NaN.
        """
        draws = draws_of(method, ndraws, ALL_DRAWS)
        if choice("type", type, "probabilities", "response", "sd") == "sd" and draws is None:
            raise ValueError('type="sd" is the spread over draws. Add method="posterior-sample".')
        names = [variable.name for variable in self.data.variables]
        targets = list(map(names.index, names if variables is None else listed(variables, names)))
        values = self._values(newdata, optional=targets[0] if len(targets) == 1 else None)
        with Watcher(cores, display_progress) as watcher:
            found = self._predictive().predict(values, targets, draws, watcher)
        blocks = [spread if type == "sd" else estimate for estimate, spread in found]
        if unknown := np.isnan([block[:, 0] for block in blocks]).any(axis=0).sum():
            message = f"{unknown} of {len(values)} rows lack a predictor, so they get NaN."
            warn(message, DataWarning)

        chosen = [self.data.variables[target] for target in targets]
        if type == "response":
            responses = [
                np.where(np.isnan(b[:, 0]), np.nan, b.argmax(axis=1)) if v.levels else b[:, 0]
                for v, b in zip(chosen, blocks, strict=True)
            ]
            table = decode(chosen, np.transpose(responses))
        else:
            labels = [(v.name, level) for v in chosen for level in v.levels or ("mean", "sd")]
            columns = pd.MultiIndex.from_tuples(labels, names=["variable", None])
            table = pd.DataFrame(np.hstack(blocks), columns=columns)
        if newdata is None:
            return table.set_axis(self.data.row_labels)
        return table.set_axis(newdata.index) if isinstance(newdata, pd.DataFrame) else table

    def simulate(
        self,
        nsim: int = 500,
        *,
        method: Method = "posterior-mean",
        ndraws: int | None = None,
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> pd.DataFrame:
        """Draw new rows from the network.

        Parameters
        ----------
        nsim
            The rows of a data set.
        method
            "posterior-mean" gives one data set. "posterior-sample" gives one for each of some
            draws, indexed by `draw` and `row`.
        ndraws
            The most draws that "posterior-sample" uses; by default 100.
        iter
            The fewest Gibbs sweeps for each row. However few, as many are taken as the network
            is measured to need.
        seed
            Fixes the rows. By default one is drawn, and kept as ``attrs["seed"]``.
        """
        draws, rows = draws_of(method, ndraws, _SIMULATED_SETS), whole("nsim", nsim, 1)
        settings = simulation_settings(rows, iter, seed)
        with Watcher(cores, display_progress) as watcher:
            values = self._predictive().simulate(draws, settings, watcher)
        table = decode(self.data.variables, values)
        if draws is not None:
            numbers = [range(len(table) // rows), range(rows)]
            table.index = pd.MultiIndex.from_product(numbers, names=["draw", "row"])
        table.attrs["seed"] = settings[-1]
        return table

    def predictability(
        self,
        newdata: object = None,
        *,
        ndraws: int = 1000,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> pd.DataFrame:
        """How well the other variables predict each one, over at most `ndraws` draws.

        Returns
        -------
        A row for each variable, with the posterior `mean` of its `measure` and the 95% interval
        from `lower` to `upper`. The measure is the R² of the conditional mean or, for a binary
        variable, the "normalised accuracy" (`accuracy` − `baseline`)/(1 − `baseline`), where
        `baseline` is the accuracy of always guessing the commoner category. The fitted rows give
        optimistic values.
        """
        values, draws = self._rows_to_score(newdata), whole("ndraws", ndraws, 1)
        with Watcher(cores, display_progress) as watcher:
            found = self._predictive().predictability(values, draws, self.seed, watcher)
        table = pd.DataFrame(found, index=self._variable_index())
        binary = np.array([variable.type == "binary" for variable in self.data.variables])
        error = table.pop("baseline_error").where(binary)
        table.insert(0, "measure", np.where(binary, "normalised accuracy", "R²"))
        if binary.any():
            return table.assign(accuracy=1 - error * (1 - table["mean"]), baseline=1 - error)
        return table

    def calibration_check(
        self,
        newdata: object = None,
        *,
        nrep: int = 200,
        probs: tuple[float, float] = (0.025, 0.975),
        grid_size: int = 101,
        ndraws: int = 500,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> Calibration:
        """Whether, for each variable, events happen as often as its predictions say.

        Parameters
        ----------
        newdata
            The rows to judge by. The fitted ones give optimistic curves.
        nrep, probs
            The band is made of these two quantiles of `nrep` curves, each from data that do follow
            the predictions.
        grid_size
            The number of probabilities from 0 to 1 at which the curves are given.
        ndraws
            The most draws that the predictions average over.
        seed
            Fixes the band. The default is the fit's.
        """
        if np.shape(probs) != (2,):
            raise ValueError(f"probs must be two rising probabilities, not {probs!r}.")
        settings = (
            whole("ndraws", ndraws, 1),
            whole("nrep", nrep),
            (real("probs", probs[0]), real("probs", probs[1])),
            whole("grid_size", grid_size),
            seed_or(seed, self.seed),
        )
        values = self._rows_to_score(newdata)
        with Watcher(cores, display_progress) as watcher:
            curves = self._predictive().calibrate(values, settings, watcher)
        return Calibration(self._variable_index(), np.array(curves), in_sample=newdata is None)

    def posterior_predictive_check(
        self,
        ndraws: int = 500,
        *,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> PredictiveCheck:
        """Whether the data look like data that the network makes.

        Parameters
        ----------
        ndraws
            The number of replicates, at least 100. Each has the size of the data, and comes from
            a posterior draw of its own.
        seed
            Fixes the replicates. The default is the fit's.
        """
        draws = whole("ndraws", ndraws, PredictiveCheck.FEWEST_REPLICATES)
        source, seed = self._predictive(), seed_or(seed, self.seed)
        with Watcher(cores, display_progress) as watcher:
            replicates, families = source.check(self.data.values, draws, seed, watcher)
        if replicates < PredictiveCheck.FEWEST_REPLICATES:
            raise ValueError(
                f"The check needs {PredictiveCheck.FEWEST_REPLICATES} draws to be able to fail, "
                f"but the fit has {replicates}. Run it longer."
            )
        return PredictiveCheck(self.data, replicates, families)

    def _variable_index(self) -> "pd.Index[Any]":
        return pd.Index([variable.name for variable in self.data.variables], name="variable")

    def _rows_to_score(self, newdata: object) -> NDArray[np.float64]:
        """New rows must be complete: imputing a predictor would leak the outcome into it."""
        values = self._values(newdata)
        complete = ~np.isnan(values).any(axis=1)
        if newdata is None or complete.all():
            return values
        if complete.sum() < 2:
            raise ValueError(f"newdata must have at least 2 complete rows, not {complete.sum()}.")
        message = f"{(~complete).sum()} of {len(values)} rows lack a value, so they are left out."
        warn(message, DataWarning)
        return values[complete]

    def _values(self, newdata: object, optional: int | None = None) -> NDArray[np.float64]:
        """Coded rows. A table need not have the variable in position `optional`."""
        variables = self.data.variables
        if newdata is None:
            return self.data.values
        if optional is not None:
            frame = as_frame(newdata)
            if not frame.unnamed and variables[optional].name not in frame.names:
                others = encode(variables[:optional] + variables[optional + 1 :], newdata)
                return np.insert(others, optional, np.nan, axis=1)
        return encode(variables, newdata)
