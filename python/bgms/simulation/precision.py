"""Draws from the prior of a precision matrix."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bgms import _core
from bgms.arguments import graph_indicators, whole
from bgms.data import CodedTable, Variable
from bgms.errors import SamplerWarning, warn
from bgms.planning import make_plan
from bgms.posterior import Posterior
from bgms.priors import (
    DiagonalPrior,
    EdgePrior,
    RealPrior,
    bernoulli_prior,
    by_pair,
    exponential_prior,
    normal_prior,
)
from bgms.progress import Watcher
from bgms.results import continuous, draws, summary
from bgms.settings import MODEL, SAMPLER, Settings, UpdateMethod, ZRatioMethod, checked, divided

_MOST_VALUES = 250_000_000
_LEAST_ESS = 100


@dataclass(frozen=True, eq=False)
class PrecisionPriorDraws:
    """Successive draws of a Markov chain on the prior of the precision matrix K.

    Attributes
    ----------
    K_offdiag
        The entries K_ij = −2ω_ij (draw × pair). Pairs run (1, 2), (1, 3), ....
    K_diag
        The diagonal (draw × variable).
    offdiag_names, diag_names
        The labels of the pairs and of the variables.
    edge_indicators, theta, allocations
        As `sample_graph_prior` returns them.
    zratio_diagnostics
        The reading of the trust gauge under the hierarchical prior, as a fit gives it.
    """

    K_offdiag: NDArray[np.float64]
    K_diag: NDArray[np.float64]
    edge_indicators: NDArray[np.int8]
    offdiag_names: list[str]
    diag_names: list[str]
    theta: NDArray[np.float64] | None
    allocations: NDArray[Any] | None
    zratio_diagnostics: pd.DataFrame | None


def sample_ggm_prior(
    p: int,
    n_samples: int,
    *,
    spec: Literal["conditional", "hierarchical", "joint"] = "conditional",
    edge_indicators: ArrayLike | None = None,
    interaction_prior: RealPrior = normal_prior(1),
    precision_scale_prior: DiagonalPrior = exponential_prior(eta=1),
    delta: float | None = None,
    edge_prior: EdgePrior | None = None,
    apply_correction: bool = True,
    zratio_method: ZRatioMethod = MODEL["zratio_method"],
    zratio_diagnostics: bool = True,
    update_method: UpdateMethod = SAMPLER["update_method"],
    max_depth: int = SAMPLER["nuts_max_depth"],
    n_warmup: int = 2000,
    seed: int = 1,
    display_progress: bool = False,
) -> PrecisionPriorDraws:
    """Draw precision matrices from the prior, to see what it assumes.

    Parameters
    ----------
    p
        The number of variables.
    n_samples
        The number of draws.
    spec
        "conditional" keeps one graph. Any value of `bgm`'s `precision_graph_prior` draws the
        graph too, under that prior.
    edge_indicators
        The graph to keep, as a symmetric p × p matrix of 0 and 1 whose diagonal is ignored.
        The default is the complete graph.
    interaction_prior, precision_scale_prior, delta, zratio_method, update_method
        As in `bgm`, but the slab is by default on ω. The default of `bgm`, for variables whose
        residual standard deviations are 1, is ``cauchy_prior(0.05)`` with a ``rate`` of 1.
    edge_prior
        The prior of a graph that is drawn; ``bernoulli_prior(0.5)`` by default.
    apply_correction
        Whether the hyperparameters of `edge_prior` keep their stated prior under "joint", as they
        do in `bgm`. If not, that prior pulls them towards sparse graphs.
    zratio_diagnostics
        Whether to read the trust gauge under "hierarchical". If it is flagged, there is a warning.
    max_depth
        NUTS stops a trajectory after this many doublings.
    n_warmup
        Iterations that are run first and dropped.
    seed
        Fixes the draws.
    display_progress
        Whether to show progress bars.
    """
    given = dict(locals())
    del given["p"], given["edge_indicators"]
    options = checked(sample_ggm_prior, given)
    p, n_samples = whole("p", p, 2, 2000), whole("n_samples", n_samples, 1)
    if n_samples * p * (p + 1) // 2 > _MOST_VALUES:
        raise ValueError(
            f"{n_samples} matrices of {p} variables have over {_MOST_VALUES:,} free entries in "
            "all, which is the limit. Lower n_samples."
        )
    names = [f"V{j + 1}" for j in range(p)]
    shared = ["interaction_prior", "precision_scale_prior", "delta", "zratio_method"]
    model, sampler = divided({name: options[name] for name in [*shared, "update_method", "seed"]})
    model |= _graph_settings(spec, edge_indicators, options["edge_prior"], names)
    sampler |= {"iter": n_samples, "warmup": options["n_warmup"], "chains": 1}
    sampler |= {"nuts_max_depth": whole("max_depth", max_depth, 1, 20)}
    sampler |= {} if zratio_diagnostics else {"zratio_gauge_sweeps": 0}
    variables = tuple(Variable(name, "continuous") for name in names)
    table = CodedTable(variables, np.empty((0, p)), np.empty(0, bool), (0,) * p)
    with Watcher(1, display_progress) as watcher:
        plan = make_plan(table, model, sampler)
        if edge_indicators is not None:
            plan = plan.on_graph(graph_indicators("edge_indicators", edge_indicators, p).tolist())
        if not apply_correction:
            plan = plan.without_correction()
        chain = Posterior(plan.fit(watcher), table, options)
    _warn_of_faults(chain)
    learned = {
        name: draws.draws(chain, name).to_numpy()[0]
        for name in _core.hyperparameter_draws(chain.core)
    }
    return PrecisionPriorDraws(
        K_offdiag=0.0 - 2 * chain.values("pairwise")[0],
        K_diag=chain.values(continuous.DIAGONAL)[0],
        edge_indicators=chain.values("indicator")[0],
        offdiag_names=list(chain.pairs.labels),
        diag_names=names,
        theta=learned.get("theta"),
        allocations=learned.get("allocation"),
        zratio_diagnostics=draws.zratio_diagnostics(chain),
    )


def _warn_of_faults(chain: Posterior) -> None:
    """Warn of divergences, of doubtful Z-ratios, and of hyperparameters that mixed too slowly."""
    if diverged := int(chain.core.statistics().get("diverging", np.zeros(1)).sum()):
        warn(f"{diverged} trajectories diverged, so the draws may be biased.", SamplerWarning)
    for warning in chain.core.warnings():
        if warning["check"] == "z-ratio":
            warn(warning["message"], SamplerWarning)
    if len(learned := summary.learned(chain)) and (size := learned["ess"].min()) < _LEAST_ESS:
        warn(
            f"The draws of the edge prior's parameters are worth only {size:.0f} independent ones, "
            "so they may miss much of that prior. Raise n_samples.",
            SamplerWarning,
        )


def _graph_settings(
    spec: str, edge_indicators: object, edge_prior: EdgePrior | None, names: list[str]
) -> Settings:
    if spec == "conditional":
        if edge_prior is not None:
            raise ValueError('edge_prior needs a graph that is drawn: add spec="hierarchical".')
        return {"edge_selection": False}
    if edge_indicators is not None:
        raise ValueError('edge_indicators fixes the graph, so it needs spec="conditional".')
    prior = by_pair("edge_prior", edge_prior or bernoulli_prior(0.5), names)
    return {"precision_graph_prior": spec, "edge_prior": prior}
