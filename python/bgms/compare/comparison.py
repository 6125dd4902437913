"""A comparison of the networks of groups."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bgms import _core
from bgms.arguments import seed_or, whole
from bgms.checks import Sensitivity
from bgms.compare import differences, methods
from bgms.compare.differences import Parameters
from bgms.compare.group import GroupNetwork
from bgms.compare.grouping import category_support
from bgms.compare.overall import Overall
from bgms.compare.posterior import MAIN, ComparisonPosterior
from bgms.data import Level
from bgms.fits.interactions import Interactions
from bgms.fits.shared import Results
from bgms.posterior import Draws
from bgms.results import draws
from bgms.results.centrality import Measure, Sum
from bgms.results.edges import Common
from bgms.results.groups import Groups
from bgms.results.tables import Summary
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria, Emphasis

if TYPE_CHECKING:
    from bgms.compare.plots import ComparisonPlots


class Comparison(Results, Interactions):
    """The networks of several groups and their differences, as `bgms.bgm_compare` returns them.

    Here an "edge" is a difference between the groups. The verdict "present" means that some groups
    differ in that weight, "absent" that all are equal, and "negligible" that any difference is
    small. The column `conclusion` says the same in those words. No verdict says whether the edge
    itself exists.

    With two groups, each difference is the second group minus the first. With more groups, a pair
    has no single difference, so `edges` leaves those columns out, and you use `difference` instead.
    The verdict then takes the sign between the two groups that differ most, and the size from the
    range over all groups.

    `pairwise` and `standardized` hold the differences, with equality counted as 0. With more than
    two groups they have a matrix for each contrast, as in ``pairwise.loc[1]``. For a continuous
    variable, ω is in units of its standard deviation given the other variables, so 2ω between two
    of them is a partial correlation. `communities` divides the average network, `baseline`.

    `prior_sensitivity_check` varies `difference_scale`. If main effects are tested, their scale
    varies with it, unless you gave `main_difference_scale`.
    """

    posterior: ComparisonPosterior
    _paragraph = staticmethod(methods.paragraph)

    @property
    def groups(self) -> tuple[Level, ...]:
        """The labels of the groups. With two, every difference is the second minus the first."""
        return self.posterior.groups

    @property
    def group_sizes(self) -> "pd.Series[int]":
        """The number of rows of each group that were used."""
        return pd.Series(self.posterior.counts.by_group, self.posterior.group_index, name="rows")

    @property
    def contrasts(self) -> pd.DataFrame:
        """The matrix C: in group g, a parameter is its baseline plus Σ C[g, k] × contrast k."""
        numbers = pd.RangeIndex(1, len(self.groups), name="contrast")
        return pd.DataFrame(
            _core.contrasts(self.posterior.core), self.posterior.group_index, numbers
        )

    @property
    def category_support(self) -> pd.DataFrame:
        """How often each group uses each category of each variable."""
        return category_support(self.posterior.data, self.groups, self.posterior.counts.support)

    @property
    def inclusion_probability(self) -> pd.DataFrame:
        """The probability that the groups differ in each weight; 1 without selection.

        The diagonal is for each variable's main effects, and is NaN unless they were selected.
        """
        return self._with_diagonal("inclusion_probability")

    @property
    def log_bf(self) -> pd.DataFrame:
        """The natural log of the Bayes factor for a difference in each weight.

        The diagonal is for each variable's main effects, and is NaN unless they were tested.
        """
        return self._with_diagonal("log_bf")

    @property
    def baseline(self) -> pd.DataFrame:
        """The average network of the groups, as weights ω. Each group counts equally."""
        baseline = self.posterior.networks["baseline"]
        return baseline.pairs.matrix(baseline.estimates()["mean"])

    def covariate_effects(self) -> pd.DataFrame:
        """As `Fit.covariate_effects`, for each `group`."""
        return differences.covariate_effects(self.posterior)

    def overall(
        self,
        evidence_threshold: float = THRESHOLD,
        *,
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Overall:
        """Whether any pair differs, how many do, and the global strength of each group.

        It runs further chains, which take about as long as the fit's. `iter`, `cores` and
        `display_progress` are as in `bgms.bgm`, and the default `seed` is the fit's.
        """
        length = None if iter is None else whole("iter", iter, 1)
        criteria = Criteria(evidence_threshold)
        with self.posterior.watcher(cores, display_progress):
            return Overall(self.posterior, criteria, length, seed_or(seed, self.seed))

    def group(self, group: Level) -> GroupNetwork:
        """The network of one group: its weights, its centralities and its predictions."""
        return GroupNetwork(self.posterior, differences.number(self.posterior, group))

    def main_differences(self, evidence_threshold: float = THRESHOLD) -> pd.DataFrame:
        """The evidence that the groups differ in the main effects of each variable."""
        return differences.main_effects(self.posterior, Criteria(evidence_threshold))

    def by_group(self, parameters: Parameters = "standardized") -> pd.DataFrame:
        """Each group's "standardized" weights, "pairwise" weights ω or "main" effects."""
        return differences.by_group(self.posterior, parameters)

    def difference(
        self,
        group: Level | None = None,
        reference: Level | None = None,
        parameters: Parameters = "standardized",
    ) -> pd.DataFrame:
        """One group's weights minus another's: `group` minus `reference`.

        With two groups, these default to the second and the first. `parameters` is as in
        `by_group`. `p_positive`, `p_zero` and `p_negative` are the probabilities of each sign. An
        edge of an unordered variable has no sign, so it gets the size of the difference.
        """
        return differences.between(self.posterior, group, reference, parameters)

    def centrality(
        self,
        group: Level,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
    ) -> pd.DataFrame:
        """`Fit.centrality` in one `group`. For the bridge measures, `groups` divides variables."""
        return self.group(group).centrality(measure, groups=groups, scale=scale)

    def centrality_difference(
        self,
        group: Level | None = None,
        reference: Level | None = None,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
    ) -> pd.DataFrame:
        """Each variable's `centrality` in `group` minus that in `reference`.

        The difference is exactly zero in any draw in which none of the variable's weights differ.
        `p_zero` is the share of such draws.
        """
        return differences.of_centrality(
            self.posterior, group, reference, Sum(measure, groups, scale)
        )

    def predict(self, newdata: object = None, *, group: Level, **options: Any) -> pd.DataFrame:
        """`Fit.predict` by the network of one `group`, by default for that group's rows."""
        return self.group(group).predict(newdata, **options)

    def simulate(self, nsim: int | None = None, *, group: Level, **options: Any) -> pd.DataFrame:
        """`Fit.simulate` from the network of one `group`."""
        return self.group(group).simulate(nsim, **options)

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
        overall: Overall | bool = True,
        reading: Sequence[str] = (),
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Path:
        """As `Fit.report`. It opens with the `overall` test, which takes as long as the fit.

        Pass that test's result if you have it, or False to leave it out.
        """
        from bgms.compare.report import compose
        from bgms.report import ReportOptions, write_page

        criteria = Criteria(evidence_threshold, negligible_size)
        options = ReportOptions(
            title, groups, criteria, checks, sensitivity, reading, emphasis=Emphasis(minimum, cut)
        )
        with self.posterior.watcher(cores, display_progress):
            return write_page(compose(self.posterior, options, overall), path)

    @property
    def plot(self) -> "ComparisonPlots":
        """``fit.plot()`` draws the evidence for differences, and ``fit.plot.groups()`` groups."""
        from bgms.compare.plots import ComparisonPlots

        return ComparisonPlots(self.posterior.network)

    def summary(self) -> Summary:
        """Tables of the baselines, the contrasts and the indicators, with their diagnostics."""
        return differences.summary(self.posterior)

    def draws(self, name: str, group: Level | None = None) -> Draws:
        """Every draw of the differences in "pairwise" or "standardized" weights, or "main" effects.

        With more than two groups they have a last dimension, the contrast. Given a `group`, they
        are that group's parameters. The other names are "baseline_pairwise", "baseline_main",
        "indicator", "main_indicator", "theta" and "allocation". Continuous variables add "log_sd"
        and "baseline_log_sd", for their conditional standard deviations.
        """
        if name == MAIN and not self.posterior.tests_main_effects:
            raise ValueError("Main effects are tested only with main_difference_selection=True.")
        return draws.draws(self.posterior, name) if group is None else self.group(group).draws(name)

    def _with_diagonal(self, column: str) -> pd.DataFrame:
        is_tested = self.posterior.tests_main_effects
        diagonal = self.main_differences()[column] if is_tested else np.nan
        return self.posterior.pairs.matrix(self.posterior.network.evidence()[column], diagonal)
