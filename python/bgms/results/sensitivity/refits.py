"""The prior sensitivity check of a network from `bgms.bgm`."""

import json
from collections.abc import Iterable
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
    from bgms.results.fit import Fit

Vary: TypeAlias = Literal["auto", "slab", "slab-and-diagonal"]

_FEWEST_DRAWS, _SHORTEST_WARMUP = 1000, 500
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


def check(
    fit: "Fit",
    *,
    anchors: Iterable[float],
    evidence_threshold: float,
    vary: Vary,
    tolerance: float,
    ess_floor: float,
    iter: int | None,
    seed: int | None,
    cores: int | None,
    display_progress: bool,
) -> Sensitivity:
    model, sampler = json.loads(fit._core.settings())
    [(family, constants)] = model["interaction_prior"].items()
    if not model["edge_selection"]:
        raise ValueError("Without edge selection there are no verdicts for the prior to change.")
    if "scale" not in constants:
        raise ValueError(f"A {family} slab has no scale to vary. Fit with a normal or Cauchy one.")
    if real("tolerance", tolerance) < 0:
        raise ValueError(f"tolerance must be at least 0, not {tolerance!r}.")
    evidence, scale = fit._evidence(evidence_threshold), constants["scale"]
    diagonal = _held(model["precision_scale_prior"], scale, vary)
    fixed_rate = "absolute" in diagonal["rate"]
    # With its rate fixed, the prior of a precision matrix changes shape, and so do the prior odds
    # or the normaliser of each graph.
    reweights = not fixed_rate or len(fit._slots("precision")) < 2

    def run(core: _core.Fit) -> ScaleFit:
        def reweight(multiples: list[float]) -> tuple[list[float], Array, Array]:
            return _core.reweight(core, multiples, fixed_rate, Watcher(cores))

        return ScaleFit(core, reweight if reweights else None)

    def refit(multiple: float, seed: int, length: int) -> ScaleFit:
        slab = {family: {"scale": scale * multiple}}
        scaled = {**model, "interaction_prior": slab, "precision_scale_prior": diagonal}
        settings = json.dumps((scaled, refit_sampler(sampler, iter, seed, length)))
        with RefitWatcher(multiple, cores, display_progress) as watcher:
            return run(make_plan(fit.data, settings, watcher).fit(watcher))

    return Sensitivity(
        Study(run(fit._core), refit, anchors, ess_floor, seed_or(seed, fit.seed)),
        pd.DataFrame(fit._pairs.ends, fit._pairs.labels),
        scale=scale,
        evidence_threshold=evidence_threshold,
        tolerance=tolerance,
        preferred_scale=_preferred_scale(fit._weights(), evidence["raw_probability"].sum()),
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
