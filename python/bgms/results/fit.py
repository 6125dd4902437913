"""A fitted network."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bgms import _core
from bgms._arguments import choice, real
from bgms.data import CodedTable
from bgms.results import centrality, export, graphs, methods, notebook, scales, text, zratio
from bgms.results.centrality import Measure
from bgms.results.clusters import Clusters, hyperparameter_draws, hyperparameter_table
from bgms.results.graphs import Graph
from bgms.results.groups import Groups
from bgms.results.labels import Pairs, parameter_label
from bgms.results.precision import CONTINUOUS_DRAWS, ContinuousBlock
from bgms.results.run import Run
from bgms.results.scales import Scale
from bgms.results.summary import Summary

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

    from bgms.plots import Plots

VERDICTS = ("present", "undecided", "absent")


class Fit(Run):
    """The posterior of a network, as `bgms.bgm` returns it.

    Every result follows the order of the data's columns, and pairs run (1, 2), (1, 3), ....

    Attributes
    ----------
    data
        The coded observations, and which of the given rows were kept.
    """

    def __init__(self, data: CodedTable, core: _core.Fit) -> None:
        super().__init__(data, core)
        self._pairs = Pairs(data.variables)

    def __repr__(self) -> str:
        return text.overview(self)

    def _repr_html_(self) -> str:
        return notebook.overview(self)

    @property
    def variables(self) -> pd.DataFrame:
        """The type, the coding and the number of missing values of each variable."""
        return self.data.describe()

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
        """How each continuous variable was fitted: as (value − `center`) / `scale`."""
        return self._continuous.scaling()

    def edges(self, evidence_threshold: float = 10, *, scale: Scale = "weight") -> pd.DataFrame:
        """The weight and the evidence of every pair.

        Parameters
        ----------
        evidence_threshold
            An edge is "present" if its Bayes factor is at least this, "absent" if it is at most
            the reciprocal, and otherwise "undecided".
        scale
            "weight" is ω. "log_odds" gives the discrete pairs only, and "partial_correlation"
            the continuous ones.

        Returns
        -------
        A row for each pair `a`, `b`. `mean`, `sd` and the 95% interval from `lower` to `upper`
        describe the weight, zeros included. `log_bf` is the natural log of the Bayes factor for
        presence, and `log_bf_mcse` its Monte Carlo error. A verdict is `fragile` if a longer run
        could well change it. The size of `log_bf`, though not its sign, is `rough` if the edge
        never came or went. Without edge selection nothing is tested, and those columns are empty.
        """
        weights, name = scales.weights_on(self, scale)
        evidence = self._evidence(evidence_threshold)
        table = pd.DataFrame(
            {
                **{end: pd.Series(names) for end, names in self._pairs.ends.items()},
                **weights[["mean", "sd", "lower", "upper"]],
                **evidence[["inclusion_probability", "log_bf"]],
                "log_bf_mcse": evidence["se_rb"],
                **evidence[["verdict", "fragile", "rough"]],
                **weights[["ess", "rhat"]],
            },
            index=weights.index,
        )
        return scales.on_scale(table, name)

    def median_graph(self) -> pd.DataFrame:
        """The median probability graph: whether each inclusion probability is above ½."""
        return graphs.median_graph(self)

    def false_edges(self, evidence_threshold: float = 10) -> pd.DataFrame:
        """How many reported edges are expected to be false: the sum of 1 − inclusion probability.

        One row is for the edges that are "present", and one for the "median" probability graph.
        """
        return graphs.false_edges(self, evidence_threshold)

    def structures(self, top: int = 10) -> pd.DataFrame:
        """The `top` most probable graphs, each with its share of the draws and its edges."""
        return graphs.structures(self, top)

    def edge_count(self) -> "pd.Series[float]":
        """The posterior probability of each number of edges."""
        return graphs.edge_count(self)

    def centrality(
        self, measure: Measure = "strength", *, groups: Groups | None = None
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

        Returns
        -------
        A row for each variable. `p_most_central` is the probability that it is the highest.
        """
        return centrality.summary(self, measure, groups)

    def centrality_draws(
        self, measure: Measure = "strength", *, groups: Groups | None = None
    ) -> "xr.DataArray":
        """Every draw of a `centrality` (chain × draw × variable)."""
        return centrality.draws(self, measure, groups)

    def clusters(self) -> Clusters:
        """How the variables fall into blocks, for a fit with `edge_prior=bgms.sbm_prior()`."""
        return Clusters(self._core, self._pairs.names)

    def methods(self, evidence_threshold: float = 10) -> str:
        """A paragraph for a paper: the model, the rows, the priors, convergence and verdicts."""
        return methods.paragraph(self, evidence_threshold)

    @property
    def plot(self) -> "Plots":
        """``fit.plot()`` draws the evidence. ``fit.plot.network()`` and its kin draw the rest."""
        from bgms.plots import Plots

        return Plots(self)

    def to_networkx(
        self, graph: Graph = "present", *, evidence_threshold: float = 10
    ) -> "nx.Graph[Any]":
        """The edges that are "present", the "median" graph or "all" pairs, with `weight` ω."""
        return graphs.to_networkx(self, graph, evidence_threshold)

    def to_arviz(self, var_names: str | Sequence[str] | None = None) -> Any:
        """The `draws` of these names, by default all, and the sampler's statistics.

        ArviZ 1 gets an `xarray.DataTree`, and earlier versions an `InferenceData`.
        """
        return export.to_arviz(self, var_names)

    def summary(self) -> Summary:
        """Tables of every parameter, with Monte Carlo errors and convergence diagnostics."""
        partial = ["mean_included", "share_incl"]
        main = self._estimates.iloc[self._slots("main")].drop(columns=partial)
        tables = {"main": main.set_axis(self._labels("main"))} if len(main) else {}
        tables["pairwise"] = self._weights().set_axis(self._pairs.labels)
        if self._slots("precision"):
            tables.update(self._continuous.tables())
        if self.settings["edge_selection"]:
            tables["indicator"] = self._evidence().set_axis(self._pairs.labels)
        else:
            tables["pairwise"] = tables["pairwise"].drop(columns=partial)
        if len(learned := hyperparameter_table(self._core)):
            tables["edge_prior"] = learned
        return Summary(text.heading(self), tables)

    def draws(self, name: str) -> "xr.DataArray":
        """Every draw of "pairwise" or "indicator" (chain × draw × edge), or of "main".

        Continuous variables add "precision" (chain × draw × row × column), "partial_correlation"
        and "residual_variance".

        A Beta-Bernoulli edge prior adds "theta", and a block prior the "allocation" of variables.
        """
        import xarray as xr

        choice(
            "name", name, "main", "pairwise", "indicator", "theta", "allocation", *CONTINUOUS_DRAWS
        )
        if name in CONTINUOUS_DRAWS:
            return self._continuous.draws(name)
        if name == "main" and not self._slots(name):
            raise ValueError('A Gaussian model has no main effects; see "residual_variance".')
        if name in ("theta", "allocation"):
            return hyperparameter_draws(self._core, name, self._chain_coords(), self._pairs.names)
        labels = self._labels(name)
        if name == "indicator":
            values: Any = self._core.indicators(list(range(len(self._pairs)))).view(np.int8)
        else:
            values = self._core.values(self._slots(name))
        dimension = str(labels.name)
        own = self._pairs.coords if dimension == "edge" else {dimension: labels.to_numpy()}
        coords: dict[str, Any] = {**self._chain_coords(), **own}
        return xr.DataArray(values, coords, ("chain", "draw", dimension), name)

    @property
    def sample_stats(self) -> "xr.Dataset":
        """What the sampler reported of each kept iteration (chain × draw), under ArviZ's names."""
        import xarray as xr

        coords = self._chain_coords()
        statistics = {
            name: (("chain", "draw"), values.reshape(len(coords["chain"]), -1))
            for name, values in self._core.statistics().items()
        }
        return xr.Dataset(statistics, coords)

    @property
    def _drawn(self) -> list[str]:
        """The names of the draws that vary in this fit."""
        graph = ["indicator"] if self.settings["edge_selection"] else []
        fixed = {"main": "main", "precision": "residual_variance"}
        names = [name for slots, name in fixed.items() if self._slots(slots)]
        return [*names, "pairwise", *graph, *_core.hyperparameter_draws(self._core)]

    def _indicator_table(self, evidence_threshold: float) -> pd.DataFrame:
        return self.edges(evidence_threshold)

    def _chain_coords(self) -> dict[str, range]:
        settings = self.settings
        return {"chain": range(settings["chains"]), "draw": range(settings["iter"])}

    @cached_property
    def _fixed_parameters(self) -> list[dict[str, Any]]:
        """What each slot before the weights holds."""
        return list(json.loads(self._core.fixed_parameters()))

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

    def _labels(self, name: str) -> pd.Index:
        if name != "main":
            return self._pairs.labels
        parameters = (self._fixed_parameters[slot] for slot in self._slots(name))
        labels = [parameter_label(parameter, self.data.variables) for parameter in parameters]
        return pd.Index(labels, name="parameter")

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        return pd.DataFrame(self._core.estimates())

    def _weights(self) -> pd.DataFrame:
        return self._estimates.iloc[-len(self._pairs) :].reset_index(drop=True)

    def _evidence(self, threshold: float = 10) -> pd.DataFrame:
        if real("evidence_threshold", threshold) <= 1:
            raise ValueError(f"evidence_threshold must be above 1, not {threshold!r}.")
        table = pd.DataFrame(self._core.inclusions(float(threshold)))
        if table.empty:
            table = table.reindex(range(len(self._pairs)))
            table = table.assign(inclusion_probability=1.0, verdict=-1, fragile=False, rough=False)
        verdicts = pd.Categorical.from_codes(table["verdict"], categories=pd.Index(VERDICTS))
        return table.assign(verdict=verdicts)
