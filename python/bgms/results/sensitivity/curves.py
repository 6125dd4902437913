"""Refits at some scales of the slab, and the log Bayes factors between them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgms import _core
from bgms._arguments import positive, real
from bgms.errors import SamplerWarning, warn
from bgms.results.criteria import Criteria

Array: TypeAlias = NDArray[np.float64]

_GRID_SIZE = 41
_REPEATED_NEAR = 1.6
_LARGEST_RHAT = 1.01
# A refit that has not converged gets one more try, this many times as long.
_LENGTHENING = 4
# Beyond this size a log Bayes factor is rough, and far from any usual threshold.
_MODERATE = 3 * np.log(10)
# Stands for infinite log odds, which cannot be interpolated.
_BEYOND_DOUBT = 1000.0


@dataclass(frozen=True)
class ScaleFit:
    """A fit at one scale.

    `reweight` takes multiples of that scale. It returns the effective size at each, and the shift
    of each log Bayes factor with its error (indicator × multiple). It is None if only a refit can
    tell those.
    """

    core: _core.Fit
    reweight: Callable[[list[float]], tuple[list[float], Array, Array]] | None


@dataclass(frozen=True)
class _Anchor:
    """What is kept of a run: indicator × grid, exact at its own `place` and NaN if unknown."""

    place: int
    log_bf: Array
    mcse: Array
    ess: Array
    evidence: dict[str, NDArray[Any]]


class Study:
    """The log Bayes factor of every indicator at multiples of the fitted scale.

    `refit(multiple, seed, length)` fits at that multiple, with chains `length` times as long as
    usual. One refit exists at a time.

    Attributes
    ----------
    grid, anchors
        The multiples, and the places among them of the fits.
    log_bf, mcse
        Indicator × multiple.
    verdicts
        The same, as places in `VERDICTS`. Between fits, the odds of a sign and the bound of a size
        are interpolated.
    firm
        Indicator × fit: whether its verdict is clear of Monte Carlo error.
    noise
        The 95th percentile of the differences in log Bayes factor between two fits at one scale.
    dropped
        The multiples whose refits did not converge, with the reason.
    """

    def __init__(
        self,
        original: ScaleFit,
        refit: Callable[[float, int, int], ScaleFit],
        anchors: Iterable[float],
        criteria: Criteria,
        ess_floor: float,
        seed: int,
    ) -> None:
        multiples = _multiples(anchors)
        if real("ess_floor", ess_floor) < 1:
            raise ValueError(f"ess_floor must be at least 1, not {ess_floor!r}.")
        self.original, self.dropped = original.core, dict[float, str]()
        self.criteria = criteria
        between = np.geomspace(multiples[0], multiples[-1], _GRID_SIZE)
        is_new = ~np.isclose(between[:, None], multiples, rtol=1e-9, atol=0).any(axis=1)
        self.grid: Array = np.union1d(between[is_new], multiples)
        seeds = iter(
            np.random.SeedSequence(seed).generate_state(len(multiples), np.uint64).tolist()
        )

        def anchor_at(multiple: float) -> _Anchor | str:
            own_seed = next(seeds)
            for length in (1, _LENGTHENING):
                run = refit(multiple, own_seed, length)
                if not (problem := _problem(run.core)):
                    return self._anchor(run, multiple)
                del run
            return problem

        kept = {1.0: self._anchor(original, 1.0)}
        for multiple in (multiple for multiple in multiples if multiple != 1):
            if isinstance(found := anchor_at(multiple), str):
                self.dropped[multiple] = found
            else:
                kept[multiple] = found
        self._report_dropped(none_left=len(kept) == 1)

        repeated = min(kept.keys() - {1.0}, key=lambda multiple: abs(multiple - _REPEATED_NEAR))
        again = anchor_at(repeated)
        self.noise = np.nan if isinstance(again, str) else _noise(kept[repeated], again)
        ordered = [kept[multiple] for multiple in sorted(kept)]
        self.anchors = [anchor.place for anchor in ordered]
        self.log_bf, self.mcse = _join(ordered, self.grid, ess_floor)
        self.firm = ~np.transpose([anchor.evidence["fragile"] for anchor in ordered])
        signs, bounds = (
            _between(ordered, self.grid, name) for name in ("sign_log_odds", "size_bound")
        )
        self.verdicts = judge(self.log_bf, signs, bounds, criteria)

    def _anchor(self, run: ScaleFit, multiple: float) -> _Anchor:
        evidence = run.core.inclusions(**vars(self.criteria))
        place = int(np.searchsorted(self.grid, multiple))
        ess = np.zeros(len(self.grid))
        shift, error = np.full((2, len(evidence["log_bf"]), len(self.grid)), np.nan)
        if run.reweight is not None:
            ess[:], shift, error = run.reweight((self.grid / multiple).tolist())
        shift[:, place] = error[:, place] = 0
        mcse = np.hypot(evidence["se_rb"][:, None], error)
        return _Anchor(place, evidence["log_bf"][:, None] + shift, mcse, ess, evidence)

    def _report_dropped(self, none_left: bool) -> None:
        reasons = "; ".join(f"at {at:g} times the scale, {why}" for at, why in self.dropped.items())
        if none_left:
            raise ValueError(f"No refit converged: {reasons}. Raise iter, or choose other anchors.")
        if reasons:
            warn(f"Refits that did not converge are left out: {reasons}.", SamplerWarning)


def judge(
    log_bf: Array, signs: Array | float, bounds: Array | float, criteria: Criteria
) -> NDArray[np.int8]:
    """Verdicts, as places in `VERDICTS`, by the log odds of the signs and the sizes' bounds."""
    rows = np.stack(np.broadcast_arrays(log_bf, signs, bounds), axis=-1).reshape(-1, 3)
    return _core.verdicts(rows, **vars(criteria)).reshape(log_bf.shape)


def _between(anchors: list[_Anchor], grid: Array, name: str) -> Array:
    """A column of the evidence, straight in the log of the scale between fits: indicator × grid."""
    values = np.transpose([anchor.evidence[name] for anchor in anchors])
    # What has no size is judged by its Bayes factor alone: its sign is sure, and it is not small.
    values = np.nan_to_num(values, nan=_BEYOND_DOUBT, posinf=_BEYOND_DOUBT)
    known = np.log(grid[[anchor.place for anchor in anchors]])
    shares = [np.interp(np.log(grid), known, own) for own in np.eye(len(anchors))]
    return np.asarray(values @ np.array(shares))


def _multiples(anchors: Iterable[float]) -> list[float]:
    if not isinstance(anchors, Iterable):
        raise TypeError(f"anchors must list multiples of the fitted scale, not {anchors!r}.")
    multiples = sorted({1.0, *(positive("anchors", anchor) for anchor in anchors)})
    if len(multiples) < 2:
        raise ValueError("anchors needs a multiple of the fitted scale other than 1.")
    return multiples


def _problem(core: _core.Fit) -> str:
    """Why a fit as a whole cannot be trusted, if so. The edges have errors of their own."""
    tables = {"parameters": core.estimates(), "edges": core.inclusions(**vars(Criteria()))}
    for name, table in tables.items():
        known = table["rhat"][~np.isnan(table["rhat"])]
        if not (rhat := np.median(known) if len(known) else np.nan) < _LARGEST_RHAT:
            return f"the median R-hat of the {name} is {rhat:.3f}"
    checks = [warning["check"] for warning in json.loads(core.warnings())]
    return "a chain explores the energy slowly" if "energy" in checks else ""


def _noise(first: _Anchor, second: _Anchor) -> float:
    one, other = first.log_bf[:, first.place], second.log_bf[:, second.place]
    differences = np.abs(one - other)[np.abs(one) <= _MODERATE]
    return float(np.quantile(differences, 0.95)) if len(differences) else np.nan


def _join(anchors: list[_Anchor], grid: Array, ess_floor: float) -> tuple[Array, Array]:
    """Between two anchors, average what each says, by its effective size and its nearness.

    The curve then passes through the fits. Draws say nothing of an edge that is nearly always in
    or out, so its curve is straight in the log of the scale.
    """
    log_bf, mcse = np.full((2, *anchors[0].log_bf.shape), np.nan)
    for anchor in anchors:
        log_bf[:, anchor.place] = anchor.log_bf[:, anchor.place]
        mcse[:, anchor.place] = anchor.mcse[:, anchor.place]
    for ends in pairwise(anchors):
        low, high = places = [end.place for end in ends]
        for place in range(low + 1, high):
            sizes = np.array([end.ess[place] for end in ends])
            if sizes.max() < ess_floor:
                continue
            way = np.log(grid[place] / grid[low]) / np.log(grid[high] / grid[low])
            nearness = np.array([1 - way, way])
            weights = np.where(sizes >= ess_floor, sizes * nearness, 0)
            weights /= weights.sum()
            values = np.transpose([end.log_bf[:, place] for end in ends])
            errors = np.transpose([end.mcse[:, place] for end in ends])
            known = np.isfinite(values)
            values = np.where(known, values, (log_bf[:, places] @ nearness)[:, None])
            errors = np.where(known, errors, mcse[:, places])
            log_bf[:, place] = values @ weights
            mcse[:, place] = np.linalg.norm(errors * weights, axis=1)
    return log_bf, mcse
