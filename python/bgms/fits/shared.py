"""What every whole fit can do, whatever its model."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

import pandas as pd

from bgms import _core, storage
from bgms.arguments import choice, flag, positive, real, seed_or, whole
from bgms.checks.sensitivity import Sensitivity, Vary
from bgms.data import CodedTable
from bgms.data.codebook.cells import as_table
from bgms.errors import SamplerWarning, warn
from bgms.fits.weights import Weights
from bgms.posterior import Posterior
from bgms.posterior.codebook import shareable
from bgms.progress import ProgressCallback
from bgms.results import continuous, design, draws, edges, export, graphs, notebook, text
from bgms.results.clusters import Clusters
from bgms.results.edges import Common, Scale
from bgms.results.graphs import Graph
from bgms.results.references import bibtex, with_references
from bgms.settings import NEGLIGIBLE, SAMPLER, SENSITIVITY, THRESHOLD, Criteria, Settings, Settling

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

_NAMED_IN_WARNING = 5


class Results(Weights):
    """A posterior with an indicator for each pair of variables, which is called an edge."""

    report: Callable[..., Path]
    _paragraph: Callable[[Any, Criteria], str]

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        # Held from reading the posterior to replacing it, so that no thread's draws are lost.
        self._extending = threading.Lock()
        self._extender: int | None = None

    def __reduce__(self) -> tuple[Callable[..., "Results"], tuple[Posterior]]:
        return type(self), (self.posterior,)

    def __repr__(self) -> str:
        return text.overview(self.posterior)

    def _repr_html_(self) -> str:
        return notebook.overview(self.posterior)

    @property
    def data(self) -> CodedTable:
        """The coded observations, and which of the given rows were kept."""
        return self.posterior.rows("fit.data")

    @property
    def settings(self) -> Settings:
        """Every option. ``bgm(data, **fit.settings)`` repeats the fit."""
        return self.posterior.settings

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to doubt the results; empty for a healthy fit."""
        return self.posterior.warnings

    @property
    def variables(self) -> pd.DataFrame:
        """The type, the coding and the number of missing values of each variable."""
        return self.posterior.captions.beside(self.posterior.data.describe())

    @property
    def codebook(self) -> pd.DataFrame:
        """The codebook that was in effect, with all that the keywords said or that was inferred."""
        return as_table(shareable(self.posterior.data))

    @property
    def margins(self) -> "pd.Series[str]":
        """Whether each continuous variable was fitted as it is ("gaussian"), or by "ranks"."""
        return continuous.margins(self.posterior)

    @property
    def design_effect(self) -> float:
        """What the log likelihood is divided by for weights and clusters; 1 without them."""
        return design.design_effect(self.posterior)

    def covariate_effects(self) -> pd.DataFrame:
        """The effect of each `term` of the covariates on each `variable`, with its 95% interval.

        For a discrete variable it is a change in the log odds of the next category, given the other
        variables. For a continuous one it is a change in the mean, in its units or normal
        scores. It is for one unit or step of a `covariate`, or one `level` against the average row.
        A curve has a row for each of several values, which are given as its levels.
        """
        return design.covariate_effects(self.posterior)

    def edges(
        self,
        evidence_threshold: float = THRESHOLD,
        *,
        negligible_size: float = NEGLIGIBLE,
        scale: Scale = "standardized",
    ) -> pd.DataFrame:
        """The weight and the evidence of every pair.

        Parameters
        ----------
        evidence_threshold
            An edge is "present" if its Bayes factor, and the odds of one sign over the other, are
            at least this. A negligible edge is "absent" if its Bayes factor is at most the
            reciprocal.
        negligible_size
            Any other edge is "negligible" if its standardised weight is smaller than this with
            probability 0.95, at prior odds of at least even, and otherwise "undecided". At 0, the
            Bayes factor alone decides what is "absent".
        scale
            "standardized" is the partial correlation, for every kind of pair. "weight" is ω.
            "log_odds" gives the discrete pairs only, and "partial_correlation" the continuous ones.

        Returns
        -------
        A row for each pair `a`, `b`. `mean`, `sd` and the 95% interval from `lower` to `upper`
        describe the weight, zeros included. `bf` is the Bayes factor for presence, `log_bf` its
        natural log, and `log_bf_mcse` the Monte Carlo error of that. A verdict is `fragile` if a
        longer run could well change it. The size of `log_bf`, though not its sign, is `rough` if
        the edge never came or went. Without edge selection, those columns are empty. If any
        variable has a label, `a_label` and `b_label` follow.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        return self.posterior.captions.beside(edges.table(self.posterior.network, criteria, scale))

    def median_graph(self) -> pd.DataFrame:
        """The median probability graph: whether each inclusion probability is above ½."""
        return graphs.median_graph(self.posterior.network)

    def false_edges(self, evidence_threshold: float = THRESHOLD) -> pd.DataFrame:
        """How many reported edges are expected to be false: the sum of 1 − inclusion probability.

        One row is for the edges that are "present", and one for the "median" probability graph.
        """
        return graphs.false_edges(self.posterior.network, evidence_threshold)

    def structures(self, top: int = 10) -> pd.DataFrame:
        """The `top` most probable graphs, each with its share of the draws and its edges."""
        return graphs.structures(self.posterior, top)

    def edge_count(self) -> "pd.Series[float]":
        """The posterior probability of each number of edges."""
        return graphs.edge_count(self.posterior)

    def clusters(self) -> Clusters:
        """How the variables fall into blocks, if the indicators have `bgms.sbm_prior`."""
        return Clusters(self.posterior)

    def prior_sensitivity_check(
        self,
        anchors: Iterable[float] = tuple(SENSITIVITY["anchors"]),
        *,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        vary: Vary = SENSITIVITY["vary"],
        tolerance: float = SENSITIVITY["tolerance"],
        ess_floor: float = SENSITIVITY["ess_floor"],
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Sensitivity:
        """Follow each Bayes factor as the scale of the slab changes.

        The slab is the prior of a weight that is not zero. For `bgm` that is `interaction_prior`.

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
        if not isinstance(anchors, Iterable):
            raise TypeError(f"anchors must list multiples of the fitted scale, not {anchors!r}.")
        if vary != "auto" and "precision_scale_prior" not in self.posterior.asked:
            raise TypeError("This model has no precision matrix whose prior could vary.")
        settings = {
            "anchors": [positive("anchors", anchor) for anchor in anchors],
            "vary": choice("vary", vary, *get_args(Vary)),
            "tolerance": real("tolerance", tolerance),
            "ess_floor": real("ess_floor", ess_floor),
            "iter": None if iter is None else whole("iter", iter),
            "seed": seed_or(seed, self.seed),
        }
        criteria = Criteria(evidence_threshold, negligible_size)
        with self.posterior.watcher(cores, display_progress):
            return Sensitivity(self.posterior, criteria, settings)

    def to_networkx(
        self,
        graph: Graph = "present",
        *,
        evidence_threshold: float = THRESHOLD,
        scale: Common = "standardized",
    ) -> "nx.Graph[Any]":
        """The edges that are "present", the "median" graph or "all" pairs, with a `weight` each."""
        return graphs.to_networkx(self.posterior.network, graph, evidence_threshold, scale)

    def to_arviz(self, var_names: str | Sequence[str] | None = None) -> Any:
        """The `draws` of these names, by default all, and the sampler's statistics.

        ArviZ 1 gets an `xarray.DataTree`, and earlier versions an `InferenceData`.
        """
        return export.to_arviz(self.posterior, var_names)

    @property
    def sample_stats(self) -> "xr.Dataset":
        """What the sampler reported of each kept iteration (chain × draw), under ArviZ's names."""
        return draws.sample_stats(self.posterior)

    def extend(
        self,
        iter: int = SAMPLER["iter"],
        *,
        cores: int | None = None,
        display_progress: bool = True,
        progress_callback: ProgressCallback | None = None,
    ) -> Self:
        """Keep `iter` more draws from each chain, in place, and return this fit.

        They are the very draws that a longer first run would have given. If this is interrupted,
        the fit stays as it was. Threads that extend one fit take turns. The other arguments are
        those of `bgm`.
        """
        with self.posterior.watcher(cores, display_progress, progress_callback) as watcher:
            self._lengthen(lambda core: core.extended(whole("iter", iter, 1), watcher))
        warn_of(self.posterior)
        return self

    def settle(
        self, *, cores: int | None = None, display_progress: bool = True, **terms: float
    ) -> Self:
        """`extend` this fit until it is settled, on the `terms` that `Settling` takes.

        A `SamplerWarning` names whatever is still open at the time limit.
        """
        settling = Settling(**terms)
        with self.posterior.watcher(cores, display_progress) as watcher:
            self._lengthen(lambda core: core.settled(settling, watcher))
        warn_of(self.posterior, settling)
        return self

    def _lengthen(self, run: Callable[[_core.Fit], _core.Fit]) -> None:
        """Replace the chains by what `run` makes of them, once no other thread extends them."""
        if self._extender == threading.get_ident():
            raise RuntimeError("A fit cannot be extended from its own progress callback.")
        with self._extending:
            try:
                self._extender = threading.get_ident()
                self.posterior = replace(self.posterior, core=run(self.posterior.core))
            finally:
                self._extender = None

    def methods(
        self, evidence_threshold: float = THRESHOLD, *, negligible_size: float = NEGLIGIBLE
    ) -> str:
        """A paragraph for a paper, with its references: model, data, priors and verdicts."""
        criteria = Criteria(evidence_threshold, negligible_size)
        return with_references(self._paragraph(self.posterior, criteria))

    def bibtex(self) -> str:
        """The references of `methods`."""
        return bibtex(self.methods())

    def open_edges(self, **terms: float) -> pd.DataFrame:
        """The rows of `edges` whose verdicts are not settled, on the `terms` of `Settling`."""
        settling, posterior = Settling(**terms), self.posterior
        table = edges.indicators(posterior, settling.criteria)
        return table.iloc[posterior.core.open_edges(settling)]

    def save(self, path: str | PathLike[str], *, data: bool = True) -> None:
        """Write the fit to one netCDF file that `bgms.load` opens.

        A file at `path` is replaced only once the new one is complete. With ``data=False`` the
        rows are left out, so that the fit can be shared; whatever needs them then says so.
        """
        posterior = self.posterior
        storage.save(posterior if flag("data", data) else posterior.without_rows(), path)


def warn_of(posterior: Posterior, settling: Settling | None = None) -> None:
    """Give a posterior's warnings, and name the verdicts that were to settle and have not."""
    for message in posterior.warnings:
        warn(message, SamplerWarning)
    if settling is not None and (numbers := posterior.core.open_edges(settling)):
        names = list(edges.labels(posterior)[numbers])
        more = ", ..." if len(names) > _NAMED_IN_WARNING else ""
        warn(
            f"After {posterior.options['iter']} draws in each chain, time or memory ran out with "
            f"{len(names)} verdicts still open: {', '.join(names[:_NAMED_IN_WARNING])}{more}. "
            "open_edges() lists them, and settle() goes on.",
            SamplerWarning,
        )
