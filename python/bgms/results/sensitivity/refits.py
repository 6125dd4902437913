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
from bgms.priors.parameter import STANDARDIZED
from bgms.results.criteria import Criteria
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
    criteria: Criteria
    tolerance: float
    ess_floor: float
    iter: int | None
    seed: int | None
    cores: int | None
    display_progress: bool


@dataclass(frozen=True)
class _Rescaling:
    """A fitted `slab`, and the settings of the model at a multiple of its scale."""

    slab: Settings
    model_with: Callable[[float], Settings]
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
    diagonal = model["precision_scale_prior"]
    [(stated, rate)] = diagonal["rate"].items()
    held = {"auto": stated, "slab": "absolute", "slab-and-diagonal": "eta"}
    fixed_rate = held[choice("vary", vary, *held)] == "absolute"

    def model_with(multiple: float) -> Settings:
        # eta is the rate times the slab's scale, so one follows that scale if the other is held.
        moved = {stated: rate * multiple ** (fixed_rate - (stated == "absolute"))}
        slab = _times(model["interaction_prior"], multiple)
        return {
            **model,
            "interaction_prior": slab,
            "precision_scale_prior": {**diagonal, "rate": moved},
        }

    weights = fit._standardized_weights() if family.startswith(STANDARDIZED) else fit._weights()
    rescaling = _Rescaling(
        model["interaction_prior"],
        model_with,
        fixed_rate,
        # With its rate fixed, the prior of a precision matrix changes shape, and so do the prior
        # odds or the normaliser of each graph.
        reweights=not fixed_rate or len(fit._slots("precision")) < 2,
        preferred_scale=_preferred_scale(weights, fit._evidence()["raw_probability"].sum()),
    )
    return _follow(fit, rescaling, options)


def check_differences(fit: "Comparison", options: Options) -> Sensitivity:
    """Varies the slab of the contrasts."""
    model = json.loads(fit._core.settings())[0]
    if not fit._selects:
        raise ValueError("Without difference_selection there are no verdicts to change.")
    comparison, slab = model["comparison"], model["comparison"]["difference_slab"]
    rescaling = _Rescaling(
        slab,
        lambda by: {**model, "comparison": {**comparison, "difference_slab": _times(slab, by)}},
    )
    return _follow(fit, rescaling, options)


def _follow(fit: "Results", rescaling: _Rescaling, options: Options) -> Sensitivity:
    if real("tolerance", options.tolerance) < 0:
        raise ValueError(f"tolerance must be at least 0, not {options.tolerance!r}.")
    terms, sampler = fit._terms(), json.loads(fit._core.settings())[1]
    [constants] = rescaling.slab.values()

    def run(core: _core.Fit) -> ScaleFit:
        def reweight(multiples: list[float]) -> tuple[list[float], Array, Array]:
            return _core.reweight(core, multiples, rescaling.fixed_rate, Watcher(options.cores))

        return ScaleFit(core, reweight if rescaling.reweights else None)

    def refit(multiple: float, seed: int, length: int) -> ScaleFit:
        model = rescaling.model_with(multiple)
        settings = json.dumps((model, refit_sampler(sampler, options.iter, seed, length)))
        with RefitWatcher(multiple, options.cores, options.display_progress) as watcher:
            return run(make_plan(fit.data, settings, watcher).fit(watcher))

    seed = seed_or(options.seed, fit.seed)
    return Sensitivity(
        Study(run(fit._core), refit, options.anchors, options.criteria, options.ess_floor, seed),
        terms,
        scale=constants["scale"],
        tolerance=options.tolerance,
        preferred_scale=rescaling.preferred_scale,
    )


def _times(slab: Settings, multiple: float) -> Settings:
    return {family: {"scale": constants["scale"] * multiple} for family, constants in slab.items()}


def _preferred_scale(weights: pd.DataFrame, edge_count: float) -> tuple[float, float] | None:
    if edge_count < 1:
        return None
    squares = (weights["mean"] ** 2 + weights["sd"] ** 2).sum()
    return float(np.sqrt(squares / edge_count)), float((2 * edge_count) ** -0.5)
