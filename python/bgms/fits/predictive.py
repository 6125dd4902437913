"""The methods of anything that has a posterior over the distribution of its data."""

from typing import Literal

import numpy as np
import pandas as pd

from bgms.arguments import real, seed_or, whole
from bgms.checks import Calibration, PredictiveCheck
from bgms.fits.weights import Weights
from bgms.results import prediction
from bgms.results.prediction import ALL_DRAWS, Method, Names, draws_of

_CALIBRATION_DRAWS, _CURVES, _BAND, _GRID_SIZE = Calibration.DEFAULTS


class Predictive(Weights):
    """Predictions, simulations and checks, all in the codes and units of `data`.

    Every method takes `cores` and `display_progress` as `bgms.bgm` does. Where `newdata` is left
    out, the fitted rows are used.
    """

    def predict(
        self,
        newdata: object = None,
        variables: Names | None = None,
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
            Rows with the fit's columns and covariates. A variable that is predicted alone may be
            left out.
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
        with self.posterior.watcher(cores, display_progress):
            return prediction.predict(self.posterior, newdata, variables, type, draws)

    def simulate(
        self,
        nsim: int | None = None,
        *,
        newdata: object = None,
        method: Method = "posterior-mean",
        ndraws: int | None = None,
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> pd.DataFrame:
        """Draw new rows from the network.

        Its discrete main effects, and the weights of the edges that are present, are first moved
        until it has the data's category shares, and their covariances on those edges.

        Parameters
        ----------
        nsim
            The rows of a data set: by default 500, or those of `newdata`.
        newdata
            For a fit with covariates, the rows whose covariates to simulate at. By default they are
            drawn from the fitted rows, by their weights. They are returned too.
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
        draws = draws_of(method, ndraws, prediction.SIMULATED_SETS)
        with self.posterior.watcher(cores, display_progress):
            return prediction.simulate(self.posterior, nsim, newdata, draws, iter, seed)

    def predictability(
        self,
        newdata: object = None,
        *,
        ndraws: int = prediction.DRAWS,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> pd.DataFrame:
        """How well the other variables predict each one, over at most `ndraws` draws.

        Returns
        -------
        A row for each variable, with the posterior `mean` of its `measure` in these rows, and the
        95% interval for their population from `lower` to `upper`. The measure is the R² of the
        conditional mean or, for a binary or unordered variable, the "normalised accuracy"
        (`accuracy` − `baseline`)/(1 − `baseline`), where `baseline` is the accuracy of always
        guessing the commonest category.
        """
        draws = whole("ndraws", ndraws, 1)
        with self.posterior.watcher(cores, display_progress):
            return prediction.predictability(self.posterior, newdata, draws)

    def calibration_check(
        self,
        newdata: object = None,
        *,
        nrep: int = _CURVES,
        probs: tuple[float, float] = _BAND,
        grid_size: int = _GRID_SIZE,
        ndraws: int = _CALIBRATION_DRAWS,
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
        with self.posterior.watcher(cores, display_progress):
            return Calibration(self.posterior, newdata, settings)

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
            another posterior draw.
        seed
            Fixes the replicates. The default is the fit's.
        """
        draws = whole("ndraws", ndraws, PredictiveCheck.FEWEST_REPLICATES)
        with self.posterior.watcher(cores, display_progress):
            return PredictiveCheck(self.posterior, draws, seed_or(seed, self.seed))
