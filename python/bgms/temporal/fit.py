"""The fitted networks of repeated measures."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bgms import _core
from bgms.arguments import seed_or
from bgms.checks.sensitivity import Sensitivity, refit_settings
from bgms.data import Level
from bgms.moderators.fit import Moderated
from bgms.moderators.overall import OverallModeration
from bgms.posterior import Draws
from bgms.results import draws
from bgms.results.edges import STANDARDIZED, Common, on_scale
from bgms.results.groups import Groups
from bgms.results.tables import Summary
from bgms.settings import NEGLIGIBLE, SENSITIVITY, THRESHOLD, Criteria, Emphasis
from bgms.temporal import effects, methods, people, summary
from bgms.temporal.network import TemporalModeration, TemporalNetwork, TemporalNetworkAt
from bgms.temporal.people import Person
from bgms.temporal.posterior import StudyCounts, StudyDesign, TemporalPosterior
from bgms.temporal.predictive import TemporalPredictive

if TYPE_CHECKING:
    from bgms.temporal.plots import TemporalPlots


class TemporalFit(TemporalPredictive, Moderated):
    """The networks of a diary, a panel or one person's series, as `bgm_temporal` returns them.

    `temporal`, `contemporaneous` and `between` each have `edges`, `centrality`, `plot` and the
    other results of a network. Their weights are those of the average person, so an edge that is
    absent is zero on average. `heterogeneity` says how much people differ.

    With moderators, `moderation` has the changes in the temporal weights, and `at` has the temporal
    network of a person with given values.
    """

    posterior: TemporalPosterior
    _moderation, _at = TemporalModeration, TemporalNetworkAt
    _paragraph = staticmethod(methods.paragraph)

    @property
    def design(self) -> StudyDesign:
        """Whether it is a "diary", a "panel" or "one-person". The printed fit says why."""
        return self.posterior.design

    @property
    def counts(self) -> StudyCounts:
        """The numbers of people, rows, lags and runs, and of all that was imputed."""
        return self.posterior.study_counts

    @property
    def networks(self) -> dict[str, TemporalNetwork]:
        """The networks that the design has, by name."""
        return {name: TemporalNetwork(self, name) for name in self.posterior.averages}

    @property
    def temporal(self) -> TemporalNetwork:
        """The network of what predicts what, from one prompt to the next.

        An edge from a to b says that a person who is higher than usual on a tends to be higher than
        usual on b a step later. That does not prove that a causes b.
        """
        return self.networks["temporal"]

    @property
    def contemporaneous(self) -> TemporalNetwork:
        """The network of what goes together within a person, at the same prompt.

        An edge says that a and b go up and down together, beyond what the previous prompt predicts.
        """
        return self.networks["contemporaneous"]

    @property
    def between(self) -> TemporalNetwork:
        """The network of people's usual levels.

        An edge says that people who are usually high on a are usually high on b, with the other
        variables held fixed.
        """
        if "between" not in self.networks:
            raise ValueError("This fit is of one person, so it has no between-person network.")
        return self.networks["between"]

    def edges(
        self,
        evidence_threshold: float = THRESHOLD,
        *,
        negligible_size: float = NEGLIGIBLE,
        scale: Common = "standardized",
    ) -> pd.DataFrame:
        """As `Fit.edges`, for each `network` in turn."""
        tables = {
            name: network.edges(evidence_threshold, negligible_size=negligible_size, scale=scale)
            for name, network in self.networks.items()
        }
        table = pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)
        return on_scale(table, STANDARDIZED if scale == "standardized" else "weight")

    @property
    def people(self) -> tuple[Level, ...]:
        """The label of each person who has rows in the fit."""
        self.posterior.rows("fit.people")
        return self.posterior.data.occasions.people

    def person(self, label: Level) -> Person:
        """One person's own temporal and contemporaneous weights. A panel has none.

        They are that person's data, so a fit that was saved without its rows lacks them too.
        """
        return Person(self.posterior, label)

    def heterogeneity(self) -> Summary:
        """How much people differ, in tables with an estimate (`mean`) and its 95% interval.

        Returns
        -------
        Summary
            `temporal` and `contemporaneous` have a row for each pair. They estimate the standard
            deviation over people of its standardised weight, and also show the `average` weight.
            About 95% of people lie within two such standard deviations of that. With moderators,
            this is among people who have the same values of them.

            `between_share` has the share of each variable's variance that lies between people. The
            rest is the variance within a typical person. A panel has only this table.

            `log_spread` says how much people differ in how variable they are. It is the standard
            deviation, over people, of the log of a person's own standard deviation.
        """
        return people.heterogeneity(self.posterior)

    def trends(self) -> pd.DataFrame:
        """The common trends that were removed from each `variable`, with 95% intervals.

        A `term` is the change for one day or one prompt, or is one prompt or wave compared with the
        average row. Its `units` are those of the data, or those of the normal score, whose standard
        deviation over all rows is about 1.
        """
        return effects.trends(self.posterior)

    def covariate_effects(self) -> pd.DataFrame:
        """The effect of each `term` of the covariates on the mean of each `variable`.

        It is for one unit of a `covariate`, or one `level` against the average, in the `units` of
        `trends`. The `effect` is that of a change "within" a person, or of a difference "between"
        people. A covariate that varies within people can have both.
        """
        return effects.covariate_effects(self.posterior)

    def prior_sensitivity_check(
        self,
        anchors: Iterable[float] | None = None,
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        tolerance: float = SENSITIVITY["tolerance"],
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Sensitivity:
        """As `Fit.prior_sensitivity_check`, for the slab of all networks and of any moderators.

        The evidence is known only at the `anchors`, by default 0.4 and 2.5, since draws are not
        reweighted. It takes a refit for each and one more, by default as long as the fit.
        """
        anchors = _core.TEMPORAL_ANCHORS if anchors is None else anchors
        settings = refit_settings(anchors, tolerance, iter, seed_or(seed, self.seed))
        criteria = Criteria(evidence_threshold, negligible_size)
        with self.posterior.watcher(cores, display_progress):
            return Sensitivity(self.posterior, criteria, settings)

    @property
    def plot(self) -> "TemporalPlots":
        """``fit.plot()`` draws the networks, and ``fit.plot.heterogeneity()`` how people differ."""
        from bgms.temporal.plots import TemporalPlots

        return TemporalPlots(self.posterior)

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
        overall: Sequence[OverallModeration] | bool = True,
        reading: Sequence[str] = (),
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Path:
        """Write the whole analysis to one web page, as `Fit.report` does.

        It holds no identifier, and nothing of `person`. `groups` defaults to the codebook's scales.
        `overall` is for moderators, as in `ModeratedFit.report`.
        """
        from bgms.report import ReportOptions, write_page
        from bgms.temporal.report import compose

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
            return write_page(compose(self.posterior, options, overall), path)

    def summary(self) -> Summary:
        """Tables of every parameter, with Monte Carlo errors and convergence diagnostics."""
        return summary.tables(self.posterior)

    def draws(self, name: str) -> Draws:
        """Every draw of a network's weights, as "temporal", or of another block of `summary`.

        Each network also has names such as "temporal_standardized", "temporal_indicator" and, under
        a Beta-Bernoulli prior, "temporal_theta".
        """
        return draws.draws(self.posterior, name)
