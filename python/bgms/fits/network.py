"""A fitted network."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bgms.arguments import seed_or
from bgms.checks.power import power_of, power_settings
from bgms.checks.sensitivity import Sensitivity
from bgms.data import Name
from bgms.fits.interactions import Interactions
from bgms.fits.predictive import Predictive
from bgms.fits.shared import Results
from bgms.fits.weights import Centralities
from bgms.posterior import Draws
from bgms.results import draws, edges, methods, summary
from bgms.results.continuous import Continuous
from bgms.results.groups import Groups
from bgms.results.tables import Summary
from bgms.settings import NEGLIGIBLE, POWER, THRESHOLD, Criteria, Emphasis

if TYPE_CHECKING:
    from bgms.plots import Plots

_NO_MODERATORS = "This fit has one network for all rows. To let it change, fit with moderators=."


class Fit(Results, Centralities, Interactions, Predictive):
    """A fitted network, as `bgms.bgm` returns it.

    Start with ``print(fit)``, `edges`, `plot` and `report`. Every result follows the order of the
    data's columns, so pairs run (1, 2), (1, 3) and so on.
    """

    _paragraph = staticmethod(methods.paragraph)

    @property
    def zratio_diagnostics(self) -> pd.DataFrame | None:
        """Each chain's check of the estimated Z-ratios of the hierarchical graph prior.

        `flip_rate` is the share of decisions about edges that exact Z-ratios would reverse.
        `harm_pred` is how far their errors are predicted to shift the mean inclusion probability.
        `flagged` says whether either is too large. The table is None if the fit needed no Z-ratios,
        or with ``zratio_gauge_sweeps=0``.
        """
        return draws.zratio_diagnostics(self.posterior)

    @property
    def zratio_counters(self) -> pd.DataFrame | None:
        """How each chain used the Z-ratio engine and its cache; None if the fit needed none."""
        return draws.zratio_counters(self.posterior)

    @property
    def normalisation(self) -> dict[str, Any] | None:
        """How the exact likelihood found its sum over all patterns; None if the fit needed none.

        It has the `method`, the number of `states` (patterns of answers) that were added up, and
        the `error`. That is how far importance sampling moved the parameters, in posterior standard
        deviations.
        """
        return self.posterior.core.normalisation()

    @property
    def log_odds(self) -> pd.DataFrame:
        """The posterior mean log odds ratio 2ω of adjacent categories, for discrete pairs."""
        return edges.matrix(self.posterior.network, "log_odds")

    @property
    def precision(self) -> pd.DataFrame:
        """The posterior mean precision matrix of the continuous variables, as they were fitted.

        Off the diagonal it is −2ω. ``attrs["scale"]`` says whether the variables were standardised.
        """
        return Continuous(self.posterior).precision()

    @property
    def unstandardized_precision(self) -> pd.DataFrame:
        """The posterior mean precision matrix in the units of the data."""
        return Continuous(self.posterior).precision(as_fitted=False)

    @property
    def partial_correlations(self) -> pd.DataFrame:
        """The posterior mean partial correlations of the continuous variables, zeros included."""
        return Continuous(self.posterior).partial_correlations()

    @property
    def residual_variances(self) -> "pd.Series[float]":
        """The posterior mean variance of each continuous variable, as fitted, given the others."""
        return Continuous(self.posterior).residual_variances()["mean"].rename("residual_variance")

    @property
    def scaling(self) -> pd.DataFrame:
        """How each continuous variable was fitted: as (value − `center`) / `scale`.

        The value of a variable whose margin is "ranks" is its normal score.
        """
        return Continuous(self.posterior).scaling()

    def moderation(self, *names: Name | Sequence[Name]) -> Any:
        """The changes in the weights with a moderator. Only a `ModeratedFit` has any."""
        raise ValueError(_NO_MODERATORS)

    def at(self, values: Mapping[Any, object] | None = None, /, **named: object) -> Any:
        """The network at given values of the moderators. Only a `ModeratedFit` has any."""
        raise ValueError(_NO_MODERATORS)

    def power(
        self,
        rows: int | Iterable[int],
        *,
        replicates: int = POWER["replicates"],
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        iter: int = POWER["iter"],
        seed: int | None = None,
        cores: int | None = None,
        executor: Executor | None = None,
        display_progress: bool = True,
    ) -> pd.DataFrame:
        """Find what new studies of each size can expect, by simulating and fitting them.

        Each study is simulated from a different draw, and has this fit's priors, covariates and
        design effect. `bgms.plot_power` draws the result.

        Parameters
        ----------
        rows
            The sample sizes to try, as numbers of complete rows.
        replicates
            The number of studies of each size.
        evidence_threshold, negligible_size
            As in `edges`. An edge is large if it is at least the negligible size. A smaller one
            counts as a true edge only if its inclusion probability in this fit is above ½.
        iter
            The number of draws in the one chain that each study is fitted with.
        seed
            Fixes the table. The default is the fit's.
        cores, executor, display_progress
            As in `bgms.bgm`. An executor gets a task for each study.

        Returns
        -------
        pandas.DataFrame
            A row for each size. `found` is the expected share of the true edges that are called
            present with the right sign, and `found_large` the same among the large edges.
            `ruled_out` is the share of pairs without an edge that are called absent or negligible,
            and `undecided` the share of all pairs that are undecided. Three columns count wrong
            verdicts: `false_present` for pairs that have no edge or one of the other sign,
            `false_absent` for any true edge, and `false_negligible` for large ones. Each column has
            its Monte Carlo error, as in `found_mcse`.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        settings = power_settings(rows, replicates, iter, criteria, seed_or(seed, self.seed))
        with self.posterior.watcher(cores, display_progress):
            return power_of(self.posterior.network, settings, executor)

    def report(
        self,
        path: str | PathLike[str],
        *,
        title: str | None = None,
        groups: Groups | None = None,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        minimum: float = 0,
        cut: float | None = None,
        checks: bool = True,
        sensitivity: Sensitivity | None = None,
        power: pd.DataFrame | None = None,
        reading: Sequence[str] = (),
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Path:
        """Write the whole analysis to one web page, which works offline and prints well.

        Parameters
        ----------
        path
            Its name ends in .html or, for the text and the tables in Word, in .docx. A file
            that is there is replaced.
        title
            The heading of the page.
        groups
            Colour the nodes and order the matrix; by default the `communities`.
        evidence_threshold, negligible_size
            As in `edges`.
        minimum, cut
            For the figure of the network, as in ``fit.plot()``.
        checks
            Whether to run the calibration check and the posterior predictive check.
        sensitivity, power
            The results of `prior_sensitivity_check` and of `power`, to include.
        reading
            The lines of Python that make `data`, for the section with the code.
        cores, display_progress
            As in `bgms.bgm`.
        """
        from bgms.report import ReportOptions, compose, write_page

        criteria = Criteria(evidence_threshold, negligible_size)
        options = ReportOptions(
            title,
            groups,
            criteria,
            checks,
            sensitivity,
            reading,
            power,
            emphasis=Emphasis(minimum, cut),
        )
        with self.posterior.watcher(cores, display_progress):
            return write_page(compose(self.posterior, options), path)

    @property
    def plot(self) -> "Plots":
        """``fit.plot()`` draws the evidence, and methods like ``plot.network()`` draw the rest."""
        from bgms.plots import Plots

        return Plots(self.posterior.network)

    def summary(self) -> Summary:
        """Tables of every parameter, with Monte Carlo errors and convergence diagnostics."""
        return summary.of_network(self.posterior)

    def draws(self, name: str) -> Draws:
        """Every draw of some parameters, as an array of chain × draw × parameter.

        `name` is "standardized" or "pairwise" for the weights r or ω, "indicator" for whether each
        edge is present, or "main" for the main effects.

        With continuous variables, it can also be "precision" (chain × draw × row × column),
        "partial_correlation" or "residual_variance". With a Beta-Bernoulli edge prior it can be
        "theta", and with a block prior "allocation", which is each variable's block.
        """
        return draws.draws(self.posterior, name)
