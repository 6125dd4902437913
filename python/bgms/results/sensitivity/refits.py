"""The prior sensitivity check of a network or of a comparison."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import pandas as pd

from bgms import _core
from bgms._arguments import choice, real, whole
from bgms._plan import Settings, make_plan
from bgms._progress import Watcher
from bgms.results.predictive.options import seed_or
from bgms.results.sensitivity.curves import Array, ScaleFit, Study
from bgms.results.sensitivity.result import Sensitivity

if TYPE_CHECKING:
    from bgms.results.comparison import Comparison
    from bgms.results.fit import Fit
    from bgms.results.shared import Results

Vary: TypeAlias = Literal["auto", "slab", "slab-and-diagonal"]

ANCHORS = (0.4, 0.63, 1, 1.6, 2.5)
TOLERANCE = math.log(10) / 2

_FEWEST_DRAWS, _SHORTEST_WARMUP = 1000, 250
# In shorter chains R-hat is too noisy to judge a refit by.
_LEAST_ITER = 100


class RefitWatcher(Watcher):
    """Names the multiple of the scale in each bar."""

    def __init__(self, multiple: float, cores: int | None, display_progress: bool) -> None:
        super().__init__(cores, display_progress)
        self._multiple = multiple

    def report(self, task: str, completed: int, total: int, /) -> None:
        super().report(f"scale × {self._multiple:g}, {task}", completed, total)


def refit_sampler(sampler: Settings, iter: int | None, seed: int, length: int) -> Settings:
    """The settings of a refit's sampler, given the fit's. `Study` chooses `seed` and `length`."""
    draws = (
        max(sampler["iter"], _FEWEST_DRAWS) if iter is None else whole("iter", iter, _LEAST_ITER)
    )
    warmup = max(sampler["warmup"], _SHORTEST_WARMUP)
    return {**sampler, "iter": length * draws, "warmup": length * warmup, "seed": seed}


@dataclass(frozen=True)
class Options:
    """The arguments of `Fit.prior_sensitivity_check` that suit every kind of fit."""

    anchors: Iterable[float]
    evidence_threshold: float
    tolerance: float
    ess_floor: float
    iter: int | None
    seed: int | None
    cores: int | None
    display_progress: bool


@dataclass(frozen=True)
class _Rescaling:
    """A fitted `slab`, and the settings of the model with another in its place."""

    slab: Settings
    model_with: Callable[[Settings], Settings]
    fixed_rate: bool = False
    reweights: bool = True
    preferred_scale: tuple[float, float] | None = None


def check(fit: "Fit", vary: Vary, options: Options) -> Sensitivity:
    """Varies the slab of the weights."""
    model = json.loads(fit._core.settings())[0]
    [(family, constants)] = model["interaction_prior"].items()
    if not fit._selects:
        raise ValueError("Without edge selection there are no verdicts for the prior to change.")
    if "scale" not in constants:
        raise ValueError(f"A {family} slab has no scale to vary. Fit with a normal or Cauchy one.")
    diagonal = _held(model["precision_scale_prior"], constants["scale"], vary)
    fixed_rate = "absolute" in diagonal["rate"]
    rescaling = _Rescaling(
        model["interaction_prior"],
        lambda slab: {**model, "interaction_prior": slab, "precision_scale_prior": diagonal},
        fixed_rate,
        # With its rate fixed, the prior of a precision matrix changes shape, and so do the prior
        # odds or the normaliser of each graph.
        reweights=not fixed_rate or len(fit._slots("precision")) < 2,
        preferred_scale=_preferred_scale(fit._weights(), fit._evidence()["raw_probability"].sum()),
    )
    return _follow(fit, rescaling, options)


def check_differences(fit: "Comparison", options: Options) -> Sensitivity:
    """Varies the slab of the contrasts."""
    model = json.loads(fit._core.settings())[0]
    if not fit._selects:
        raise ValueError("Without difference_selection there are no verdicts to change.")
    rescaling = _Rescaling(
        model["comparison"]["difference_slab"],
        lambda slab: {**model, "comparison": {**model["comparison"], "difference_slab": slab}},
    )
    return _follow(fit, rescaling, options)


def _follow(fit: "Results", rescaling: _Rescaling, options: Options) -> Sensitivity:
    if real("tolerance", options.tolerance) < 0:
        raise ValueError(f"tolerance must be at least 0, not {options.tolerance!r}.")
    terms, sampler = fit._terms(options.evidence_threshold), json.loads(fit._core.settings())[1]
    [(family, constants)] = rescaling.slab.items()

    def run(core: _core.Fit) -> ScaleFit:
        def reweight(multiples: list[float]) -> tuple[list[float], Array, Array]:
            return _core.reweight(core, multiples, rescaling.fixed_rate, Watcher(options.cores))

        return ScaleFit(core, reweight if rescaling.reweights else None)

    def refit(multiple: float, seed: int, length: int) -> ScaleFit:
        model = rescaling.model_with({family: {"scale": constants["scale"] * multiple}})
        settings = json.dumps((model, refit_sampler(sampler, options.iter, seed, length)))
        with RefitWatcher(multiple, options.cores, options.display_progress) as watcher:
            return run(make_plan(fit.data, settings, watcher).fit(watcher))

    seed = seed_or(options.seed, fit.seed)
    return Sensitivity(
        Study(run(fit._core), refit, options.anchors, options.ess_floor, seed),
        terms,
        scale=constants["scale"],
        evidence_threshold=options.evidence_threshold,
        tolerance=options.tolerance,
        preferred_scale=rescaling.preferred_scale,
    )


def _held(diagonal: Settings, scale: float, vary: Vary) -> Settings:
    """The fitted prior of the diagonal, stated by the constant that is to stay as it is."""
    [(stated, value)] = diagonal["rate"].items()
    if choice("vary", vary, "auto", "slab", "slab-and-diagonal") == "slab" and stated == "eta":
        return {**diagonal, "rate": {"absolute": value / scale}}
    if vary == "slab-and-diagonal" and stated == "absolute":
        return {**diagonal, "rate": {"eta": value * scale}}
    return diagonal


def _preferred_scale(weights: pd.DataFrame, edge_count: float) -> tuple[float, float] | None:
    if edge_count < 1:
        return None
    squares = (weights["mean"] ** 2 + weights["sd"] ** 2).sum()
    return float(np.sqrt(squares / edge_count)), float((2 * edge_count) ** -0.5)
