"""A fitted network."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from bgms import _core
from bgms._arguments import choice
from bgms.results import centrality, margins, methods, scales, text, zratio
from bgms.results.centrality import Measure
from bgms.results.clusters import hyperparameter_draws, hyperparameter_table
from bgms.results.criteria import Criteria
from bgms.results.groups import Groups
from bgms.results.precision import CONTINUOUS_DRAWS, ContinuousBlock
from bgms.results.predictive import Predictive
from bgms.results.scales import Common
from bgms.results.sensitivity import Sensitivity, refits
from bgms.results.shared import Results
from bgms.results.summary import Summary

if TYPE_CHECKING:
    import xarray as xr

    from bgms.plots import Plots


class Fit(Results, Predictive):
    """The posterior of a network, as `bgms.bgm` returns it.

    Every result follows the order of the data's columns, and pairs run (1, 2), (1, 3), ....

    Attributes
    ----------
    data
        The coded observations, and which of the given rows were kept.
    """

    _wording = text.EDGES

    @property
    def zratio_diagnostics(self) -> pd.DataFrame | None:
        """The trust gauge of the hierarchical graph prior, with a row for each chain.

        `flip_rate` is the share of edge decisions that exact Z-ratios would reverse, and
        `harm_pred` the predicted shift of the mean inclusion probability. `flagged` says whether
        either is too large. It is None if the fit needed no Z-ratios, or with
        ``zratio_gauge_sweeps=0``.
        """
        return zratio.diagnostics(self._core)

    @property
    def zratio_counters(self) -> pd.DataFrame | None:
        """How each chain used the Z-ratio engine and its cache; None if the fit needed none."""
        return zratio.counters(self._core)

    @property
    def inclusion_probability(self) -> pd.DataFrame:
        """The posterior probability that each edge is present; 1 without edge selection."""
        return self._pairs.matrix(self._evidence()["inclusion_probability"])

    @property
    def pairwise(self) -> pd.DataFrame:
        """The posterior mean of each weight ω, counting an absent edge as 0."""
        return scales.matrix(self, "weight")

    @property
    def standardized(self) -> pd.DataFrame:
        """The posterior mean of each standardised weight, which is on one scale for all pairs.

        It is 2ω times each variable's standard deviation given all the others. For two continuous
        variables that is their partial correlation.
        """
        return scales.matrix(self, "standardized")

    @property
    def log_odds(self) -> pd.DataFrame:
        """The posterior mean log odds ratio 2ω of adjacent categories, for discrete pairs."""
        return scales.matrix(self, "log_odds")

    @property
    def precision(self) -> pd.DataFrame:
        """The posterior mean precision matrix of the continuous variables, as they were fitted.

        Off the diagonal it is −2ω. ``attrs["scale"]`` says whether the variables were standardised.
        """
        return self._continuous.precision()

    @property
    def unstandardized_precision(self) -> pd.DataFrame:
        """The posterior mean precision matrix in the units of the data."""
        return self._continuous.unstandardized_precision()

    @property
    def partial_correlations(self) -> pd.DataFrame:
        """The posterior mean partial correlations of the continuous variables, zeros included."""
        return self._continuous.partial_correlations()

    @property
    def residual_variances(self) -> "pd.Series[float]":
        """The posterior mean variance of each continuous variable, as fitted, given the others."""
        return self._continuous.residual_variances()

    @property
    def scaling(self) -> pd.DataFrame:
        """How each continuous variable was fitted: as (value − `center`) / `scale`.

        The value of a variable whose margin is "ranks" is its normal score.
        """
        return self._continuous.scaling()

    @property
    def margins(self) -> "pd.Series[str]":
        """Whether each continuous variable was fitted as it is ("gaussian"), or by "ranks"."""
        return margins.margins(self)

    @property
    def wild_values(self) -> pd.DataFrame:
        """The continuous values that lie farther from the rest than the rest is wide, by row."""
        return margins.wild_values(self)

    def centrality(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "weight",
    ) -> pd.DataFrame:
        """How strongly each variable is tied to the others, with 95% intervals.

        Parameters
        ----------
        measure
            "strength" sums |ω| over a variable's edges in every draw, and "expected_influence"
            sums ω. "bridge_strength" and "bridge_expected_influence" sum over the edges to other
            groups only.
        groups
            For the bridge measures: ``{"mood": ["a", "b"], ...}``, or the group of each variable.
        scale
            "standardized" sums standardised weights, which makes variables of any type comparable.

        Returns
        -------
        A row for each variable. `p_most_central` is the probability that it is the highest.
        """
        return centrality.summary(self, measure, groups, scale)

    def centrality_draws(
        self,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "weight",
    ) -> "xr.DataArray":
        """Every draw of a `centrality` (chain × draw × variable)."""
        return centrality.draws(self, measure, groups, scale)

    def prior_sensitivity_check(
        self,
        anchors: Iterable[float] = refits.ANCHORS,
        *,
        evidence_threshold: float = 10,
        negligible_size: float = 0.1,
        vary: refits.Vary = "auto",
        tolerance: float = refits.TOLERANCE,
        ess_floor: float = 400,
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Sensitivity:
        """Follow each Bayes factor as the scale of `interaction_prior` changes.

        Parameters
        ----------
        anchors
            The multiples of the fitted scale at which to refit. Between them, draws are reweighted.
        evidence_threshold, negligible_size
            As in `edges`.
        vary
            For continuous variables: "slab" holds the rate of `precision_scale_prior` fixed,
            "slab-and-diagonal" its eta, and "auto" whichever the fit stated.
        tolerance
            A log Bayes factor whose range is no larger than this has not moved.
        ess_floor
            Reweighted draws with a smaller effective size are not used.
        iter
            Draws in each chain of a refit: by default as many as in the fit, and at least 1000.
        seed
            Fixes the refits. The default is the fit's.
        cores, display_progress
            As in `bgms.bgm`.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        options = refits.Options(
            anchors, criteria, tolerance, ess_floor, iter, seed, cores, display_progress
        )
        return refits.check(self, vary, options)

    def methods(self, evidence_threshold: float = 10, *, negligible_size: float = 0.1) -> str:
        """A paragraph for a paper: the model, the rows, the priors, convergence and verdicts."""
        return methods.paragraph(self, Criteria(evidence_threshold, negligible_size))

    @property
    def plot(self) -> "Plots":
        """``fit.plot()`` draws the evidence. ``fit.plot.network()`` and its kin draw the rest."""
        from bgms.plots import Plots

        return Plots(self)

    def summary(self) -> Summary:
        """Tables of every parameter, with Monte Carlo errors and convergence diagnostics."""
        partial = ["mean_included", "share_incl"]
        main = self._estimates.iloc[self._slots("main")].drop(columns=partial)
        tables = {"main": main.set_axis(self._labels("main"))} if len(main) else {}
        weights = {"standardized": self._standardized_weights(), "pairwise": self._weights()}
        for name, table in weights.items():
            tables[name] = table.drop(columns=[] if self._selects else partial).set_axis(
                self._pairs.labels
            )
        if self._slots("precision"):
            tables.update(self._continuous.tables())
        if self._selects:
            tables["indicator"] = self._evidence().set_axis(self._pairs.labels)
        if len(learned := hyperparameter_table(self._core)):
            tables["edge_prior"] = learned
        return Summary(text.heading(self), tables)

    def draws(self, name: str) -> "xr.DataArray":
        """Every draw of "main", or by edge of "pairwise", "standardized" or "indicator".

        Continuous variables add "precision" (chain × draw × row × column), "partial_correlation"
        and "residual_variance".

        A Beta-Bernoulli edge prior adds "theta", and a block prior the "allocation" of variables.
        """
        learned = "theta", "allocation"
        choice(
            "name",
            name,
            "main",
            "pairwise",
            "standardized",
            "indicator",
            *learned,
            *CONTINUOUS_DRAWS,
        )
        if name in CONTINUOUS_DRAWS:
            return self._continuous.draws(name)
        if name == "main" and not self._slots(name):
            raise ValueError('A Gaussian model has no main effects; see "residual_variance".')
        if name in learned:
            return hyperparameter_draws(self._core, name, self._chain_coords(), self._pairs.names)
        if name == "indicator":
            return self._indicator_draws()
        slots = self._slots("main" if name == "main" else "pairwise")
        return self._labelled(
            name, self._slot_draws(slots, name == "standardized"), self._labels(name)
        )

    @property
    def _selects(self) -> bool:
        return bool(self.settings["edge_selection"])

    @property
    def _main_parameters(self) -> list[dict[str, Any]]:
        return [self._fixed_parameters[slot] for slot in self._slots("main")]

    @property
    def _drawn(self) -> list[str]:
        graph = ["indicator"] if self._selects else []
        fixed = {"main": "main", "precision": "residual_variance"}
        names = [name for slots, name in fixed.items() if self._slots(slots)]
        return [*names, "pairwise", *graph, *_core.hyperparameter_draws(self._core)]

    def _indicator_table(self, criteria: Criteria = Criteria()) -> pd.DataFrame:
        return self.edges(**vars(criteria))

    def _subject(self) -> str:
        return f"Network of {len(self.data.variables)} variables"

    def _weight_slots(self) -> list[int]:
        return self._slots("pairwise")

    def _slots(self, name: str) -> list[int]:
        """The slots of "main", of the diagonal of the "precision", or of the "pairwise" weights."""
        fixed = self._fixed_parameters
        if name == "pairwise":
            return list(range(len(fixed), len(fixed) + len(self._pairs)))
        wanted = name == "precision"
        slots = (slot for slot, held in enumerate(fixed) if (held["kind"] == "precision") == wanted)
        return sorted(slots, key=lambda slot: fixed[slot]["variable"])

    @cached_property
    def _continuous(self) -> ContinuousBlock:
        return ContinuousBlock(self)

    def _predictive(self) -> _core.Predictive:
        return _core.Predictive(self._core)
