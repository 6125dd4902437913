"""The methods of a fit over time that simulate from it."""

from concurrent.futures import Executor
from functools import partial

import pandas as pd

from bgms import _core
from bgms.arguments import seed_or, whole
from bgms.checks.power import power_table
from bgms.fits.run import Run
from bgms.results.graphs import require_selection
from bgms.results.prediction import SIMULATED_SETS, Method, draws_of
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria
from bgms.temporal.check import TemporalCheck
from bgms.temporal.schedule import (
    POWER,
    POWER_INDEX,
    Sizes,
    like_the_study,
    long_table,
    power_settings,
    schedule,
)


class TemporalPredictive(Run):
    """Simulations, the check and the plan for a study's size.

    Every method takes `cores` and `display_progress` as `bgms.bgm` does.
    """

    def simulate(
        self,
        *,
        people: int | None = None,
        days: int | None = None,
        prompts: int | None = None,
        missed: float | None = None,
        method: Method = "posterior-mean",
        ndraws: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = False,
    ) -> pd.DataFrame:
        """Simulate new people, with answers in the labels and units of your data.

        By default they have your study's own schedule, missing answers, trends and covariates. If
        you give any of `people`, `days`, `prompts` and `missed`, they have a regular schedule
        without trends or covariates. Those of the four that you leave out are then taken from your
        study.

        Parameters
        ----------
        people
            The number of people. With 1, you get the average person.
        days, prompts
            The days, and the prompts of a day. In a study without days, `prompts` are all the
            prompts or waves of a person.
        missed
            The probability that a prompt is missed. It then has no row.
        method
            "posterior-mean" gives one study. "posterior-sample" gives one for each of some draws,
            indexed by `draw` and `row`.
        ndraws
            The most draws that "posterior-sample" uses; by default 100.
        seed
            Fixes the rows. By default one is drawn, and kept as ``attrs["seed"]``.

        Returns
        -------
        pandas.DataFrame
            A table that `bgm_temporal` can fit. Its first columns are "person", which numbers the
            new people, "day" if there are days, and "time".
        """
        posterior, seed = self.posterior, seed_or(seed)
        draws, columns = draws_of(method, ndraws, SIMULATED_SETS), posterior.variables
        given = {"people": people, "days": days, "prompts": prompts, "missed": missed}
        if all(value is None for value in given.values()):
            columns += posterior.rows("Without people, days or prompts, this").design.covariates
            regular = None
        else:
            regular = schedule(**like_the_study(posterior.core.plan(), **given))
        with posterior.watcher(cores, display_progress) as watcher:
            studies = _core.simulate_people(posterior.core, draws, regular, seed, watcher)
        tables = [long_table(columns, study) for study in studies]
        by_draw = partial(pd.concat, keys=range(len(tables)), names=["draw", "row"])
        table = tables[0] if draws is None else by_draw(tables)
        table.attrs["seed"] = seed
        return table

    def posterior_predictive_check(
        self,
        ndraws: int = 500,
        *,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> TemporalCheck:
        """Check that your study looks like studies that are simulated from the model.

        Parameters
        ----------
        ndraws
            The number of simulated studies, at least 100. Each comes from a different draw, and has
            new people with your study's schedule, missing answers and covariates.
        seed
            Fixes the simulated studies. The default is the fit's.
        """
        draws = whole("ndraws", ndraws, TemporalCheck.FEWEST_REPLICATES)
        with self.posterior.watcher(cores, display_progress):
            return TemporalCheck(self.posterior, draws, seed_or(seed, self.seed))

    def power(
        self,
        people: Sizes | None = None,
        *,
        days: Sizes | None = None,
        prompts: Sizes | None = None,
        missed: float | None = None,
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

        Each study is simulated from a different draw, and is fitted with this fit's settings.
        `bgms.plot_power` draws the result. The options that are not listed here are as in
        `Fit.power`.

        Parameters
        ----------
        people, days, prompts
            As in `simulate`, but each can be a list. Every combination is a size.
        missed
            The probability that a prompt is missed; by default the share in this study.

        Returns
        -------
        pandas.DataFrame
            A row for each size and `network`, with the columns of `Fit.power`. Self-loops are not
            counted. `rows` is the expected number of answered prompts. `unfitted` is the share of
            studies that had too few answers to fit, in which every pair counts as undecided.
        """
        posterior, criteria = self.posterior, Criteria(evidence_threshold, negligible_size)
        require_selection(posterior.networks["temporal"], "verdicts to plan for")
        given = {"people": people, "days": days, "prompts": prompts, "missed": missed}
        sizes = like_the_study(posterior.core.plan(), **given)
        settings = power_settings(sizes, replicates, iter, criteria, seed_or(seed, self.seed))
        simulate = partial(_core.power_of_people, posterior.core)
        with posterior.watcher(cores, display_progress):
            table = power_table(simulate, settings, executor, POWER_INDEX)
        table.attrs["missed"] = sizes["missed"]
        return table
