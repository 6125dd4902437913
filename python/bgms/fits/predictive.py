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
            "posterior-mean" predicts from one network, which has the posterior mean of each
            parameter. "posterior-sample" averages over draws, and so includes the uncertainty about
            the network.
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
        """Simulate new rows from the network.

        The network is first adjusted a little, so that the rows have the same shares of each
        category as your data, and the same covariances between variables that have an edge. The fit
        itself is not changed.

        Parameters
        ----------
        nsim
            The rows of a data set: by default 500, or those of `newdata`.
        newdata
            For a fit with covariates, rows whose covariates the simulated people get. By default
            the covariates are picked from the fitted rows, in proportion to their weights. The
            result includes them.
        method
            "posterior-mean" gives one data set. "posterior-sample" gives one for each of some
            draws, indexed by `draw` and `row`.
        ndraws
            The most draws that "posterior-sample" uses; by default 100.
        iter
            The least number of Gibbs sweeps between one simulated row and the next. bgms measures
            how many the network needs, and takes more if necessary.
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
        """How well the other variables predict each variable, like the R² of a regression.

        It is averaged over at most `ndraws` draws. Without `newdata`, it uses the fitted rows.

        Returns
        -------
        pandas.DataFrame
            A row for each variable. `mean` is the estimate in these rows, and the 95% interval from
            `lower` to `upper` is for their population. The `measure` is R² or, for a binary or
            unordered variable, the "normalised accuracy". That is (`accuracy` − `baseline`)/(1 −
            `baseline`), where `baseline` is how often you would be right by always guessing the
            commonest category.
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
        """Check, for each variable, that answers occur as often as the network predicts.

        Parameters
        ----------
        newdata
            The rows to check with. By default these are the fitted rows, which make the model look
            somewhat better than it is.
        nrep, probs
            The band around each curve comes from `nrep` simulated curves of a perfectly calibrated
            model. `probs` are the two quantiles of those that form its edges.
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
        """Check that your data look like data that are simulated from the network.

        Parameters
        ----------
        ndraws
            The number of simulated data sets, at least 100. Each is as large as your data, and
            comes from a different draw.
        seed
            Fixes the simulated data. The default is the fit's.
        """
        draws = whole("ndraws", ndraws, PredictiveCheck.FEWEST_REPLICATES)
        with self.posterior.watcher(cores, display_progress):
            return PredictiveCheck(self.posterior, draws, seed_or(seed, self.seed))
