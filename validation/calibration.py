"""Simulation-based calibration (Talts et al. 2018) of the samplers, under the exact likelihood.

Parameters come from the prior and data from those parameters. They are then one more draw from the
posterior, so their rank among a fit's draws is uniform, for any function of them and the data.
"""

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

import bgms
from validation.network import Floats
from validation.prior import PAIRS, VARIABLES, Draw, Prior
from validation.tools import fit_quietly, markdown

Sampler = Literal["gibbs", "nuts", "adaptive-metropolis"]
SAMPLERS: tuple[Sampler, ...] = ("gibbs", "nuts", "adaptive-metropolis")

# So few rows leave the prior, and any fault in it, a large part in the posterior.
ROWS = 10

LIMIT = 4.2
"""A correct sampler passes this |z| in one of a thousand statistics with a chance below 3%."""


@dataclass(frozen=True)
class Case:
    """What is fitted. A fault is planted by drawing the `truth` from another prior."""

    prior: Prior
    sampler: Sampler
    imputed: bool = False
    truth: Prior | None = None

    def __str__(self) -> str:
        return f"{describe(self.prior)}, {self.sampler}{', imputed' * self.imputed}"


def describe(prior: Prior) -> str:
    parts = [f"{prior.discrete} ordinal"] * bool(prior.discrete) + [prior.slab]
    parts += [prior.graph] * (prior.discrete < VARIABLES)
    parts += [f"shape {prior.shape:g}"] * (prior.shape != 1)
    return ", ".join(parts + [prior.edges] * (prior.edges != "Bernoulli"))


def every_sampler(prior: Prior) -> Iterator[Case]:
    samplers = SAMPLERS[1:] if prior.discrete or prior.slab == "beta-prime" else SAMPLERS
    return itertools.starmap(Case, itertools.product([prior], samplers, [False, True]))


DEFAULTS = Prior("default", edges="Beta-Bernoulli")
# Several discrete variables need a normaliser for their exact likelihood.
NORMALISED = [
    case
    for discrete in (2, VARIABLES)
    for prior in (replace(DEFAULTS, discrete=discrete), Prior(scale=0.3, discrete=discrete))
    for case in every_sampler(prior)
]
CASES = [
    *NORMALISED,
    *every_sampler(DEFAULTS),
    *every_sampler(replace(DEFAULTS, discrete=1)),
    *every_sampler(Prior("normal", "hierarchical")),
    *every_sampler(Prior("normal", "joint")),
    *every_sampler(Prior("Cauchy", "hierarchical")),
    *every_sampler(Prior("Cauchy", "joint")),
    *every_sampler(Prior("beta-prime", "joint")),
    *every_sampler(Prior("normal", "hierarchical", discrete=1)),
    *(Case(Prior("Cauchy", "hierarchical", shape=2.5), sampler) for sampler in SAMPLERS),
    Case(Prior("normal", "joint", shape=0.5), "gibbs"),
    Case(Prior(graph="hierarchical", edges="Beta-Bernoulli"), "gibbs"),
    Case(Prior(graph="hierarchical", edges="blocks"), "gibbs"),
    Case(Prior(graph="joint", edges="Beta-Bernoulli"), "gibbs"),
    Case(Prior(graph="joint", edges="blocks"), "gibbs"),
]

# A sampler with one of these faults targets `prior` when it is asked for `truth`.
_JOINT = Prior(graph="joint")
FAULTS = {
    # An edge move forgets the ½ that turns a density of ω into one of Θ_ij.
    "doubled odds": Case(replace(_JOINT, odds=2 * _JOINT.odds), "gibbs", truth=_JOINT),
    # The slab is put on Θ_ij.
    "halved slab": Case(replace(_JOINT, scale=_JOINT.scale / 2), "gibbs", truth=_JOINT),
    # The walk on log ξ forgets the factor ξ, to which |Θ| is proportional.
    "dropped Jacobian": Case(
        _JOINT, "adaptive-metropolis", truth=replace(_JOINT, delta=_JOINT.delta + 1)
    ),
    # The likelihood gains the factor √|Θ|.
    "n for n − 1": Case(replace(_JOINT, delta=_JOINT.delta + 0.5), "gibbs", truth=_JOINT),
    "no Z-ratio": Case(_JOINT, "gibbs", truth=Prior(graph="hierarchical")),
}


def z_scores(case: Case, data_sets: int) -> "pd.Series[float]":
    """For each statistic, its mean over independent data sets in standard errors from 0."""
    rng = np.random.default_rng(zlib.crc32(repr(case).encode()))
    statistics = pd.DataFrame(_statistics(case, rng) for _ in range(data_sets))
    return statistics.mean() / statistics.sem()


def _simulate(case: Case, rng: np.random.Generator) -> tuple[Draw, Floats]:
    """Choosing data sets by what is observed in them leaves their posteriors as they are."""
    while True:
        truth = (case.truth or case.prior).draw(rng)
        data = truth.network.simulate(ROWS, rng)
        if case.imputed:
            # A fifth of the cells, at random but not completely so: where the last column is high.
            for row in np.argsort(data[:, -1])[-4:]:
                data[row, rng.choice(VARIABLES - 1, 2, replace=False)] = np.nan
        if truth.network.shows_every_category(data):
            return truth, data


def _statistics(case: Case, rng: np.random.Generator) -> dict[str, float]:
    """Statistics of one data set, each of which has mean 0 if the fit is right."""
    truth, data = _simulate(case, rng)
    fit = fit_quietly(
        data,
        rng,
        variable_type=truth.network.types,
        update_method=case.sampler,
        chains=2,
        warmup=100,
        iter=100,
        **case.prior.options(),
    )
    true_state, drawn_state = _true_state(truth, case.prior), _drawn_state(fit, case.prior)
    true, drawn = _quantities(true_state, data), _quantities(drawn_state, data)
    probability = fit.inclusion_probability.to_numpy()[PAIRS]
    statistics = {"inclusion probability": np.mean(true["indicator"] - probability)}
    for name, value in true.items():
        below, tied = (drawn[name] < value).mean(axis=1), (drawn[name] == value).mean(axis=1)
        statistics[f"{name}, location"] = np.mean(below + tied / 2 - 0.5)
        # The chains' errors are independent, so autocorrelation does not bias this variance.
        first, second = below + rng.random(len(value)) * tied - 0.5
        statistics[f"{name}, spread"] = np.mean(first * second) - 1 / 12
    return statistics


def _true_state(truth: Draw, prior: Prior) -> dict[str, Any]:
    network = truth.network
    values = {
        "pairwise": network.pairwise,
        "precision": network.precision,
        "main": np.concatenate([*network.thresholds, network.means]),
        "theta": truth.theta,
        "allocation": truth.allocation,
    }
    return {name: np.asarray(values[name]) for name in _sampled(prior)}


def _drawn_state(fit: bgms.Fit, prior: Prior) -> dict[str, Any]:
    return {name: fit.draws(name).to_numpy() for name in _sampled(prior)}


def _sampled(prior: Prior) -> list[str]:
    learned = {"Bernoulli": [], "Beta-Bernoulli": ["theta"], "blocks": ["allocation"]}
    by_kind = ["precision"] * (prior.discrete < VARIABLES) + ["main"] * bool(prior.discrete)
    return ["pairwise", *by_kind, *learned[prior.edges]]


def _quantities(state: dict[str, Any], data: Floats) -> dict[str, Floats]:
    """Functions of a state, or of each draw. The last axis holds those that are pooled."""
    weights, order = state["pairwise"], 0
    edges, centred = 1.0 * (weights != 0), np.nan_to_num(data - np.nanmean(data, axis=0))
    scatter = centred.T @ centred
    quantities = {
        "indicator": edges,
        "weight": weights,
        "absolute weight": abs(weights),
        "weight times cross-product": weights * scatter[PAIRS],
    }
    if (precision := state.get("precision")) is not None:
        order, log_determinant = precision.shape[-1], np.linalg.slogdet(precision)[1][..., None]
        trace = (precision * scatter[-order:, -order:]).sum(axis=(-2, -1))[..., None]
        quantities["diagonal"] = np.diagonal(precision, axis1=-2, axis2=-1)
        quantities["determinant"] = log_determinant
        quantities["likelihood"] = (ROWS - 1) * log_determinant - trace
    if "main" in state:
        thresholds, means = np.split(state["main"], [2 * (VARIABLES - order)], axis=-1)
        quantities |= {"threshold": thresholds, **({"mean": means} if order else {})}
    if "theta" in state:
        quantities["θ"] = state["theta"][..., None]
        quantities["θ less density"] = abs(quantities["θ"] - edges.mean(axis=-1, keepdims=True))
    if "allocation" in state:
        together = state["allocation"][..., PAIRS[0]] == state["allocation"][..., PAIRS[1]]
        quantities["same block"] = 1.0 * together
        quantities["edge agrees with blocks"] = 1.0 * (together == edges)
    return quantities


def prior_probabilities(prior: Prior, draws: int) -> tuple[float, float, float]:
    """For continuous pairs: the prior probability that a fit divides by, the share of exact draws
    that have the edge, and the standard error of that share."""
    rng, continuous = np.random.default_rng(1), PAIRS[0] >= prior.discrete
    truth, data = _simulate(Case(prior, "nuts"), rng)
    fit = fit_quietly(data, rng, variable_type=truth.network.types, iter=10, **prior.options())
    stated = fit.summary().indicator["prior_probability"][continuous].mean()
    shares = [np.mean(prior.draw(rng).network.pairwise[continuous] != 0) for _ in range(draws)]
    return stated, float(np.mean(shares)), np.std(shares) / np.sqrt(draws)


def report() -> Iterator[str]:
    # The joint prior's correction is built anew for every fit, which makes those cases slow.
    def size(prior: Prior) -> int:
        return 150 if prior.graph == "joint" and prior.edges != "Bernoulli" else 250

    scores = pd.DataFrame({case: z_scores(case, size(case.prior)) for case in CASES}).T
    rows: dict[Prior, dict[str, str]] = {}
    blank: dict[str, str] = dict.fromkeys(SAMPLERS, "")
    for case, worst in zip(CASES, scores.abs().max(axis=1), strict=True):
        row = rows.setdefault(case.prior, {"Prior": describe(case.prior)} | blank)
        cell = f"{worst:.1f}" if worst < LIMIT else f"**{worst:.1f}, fails**"
        row[case.sampler] = f"{row[case.sampler]} / {cell}" if case.imputed else cell
    yield markdown(rows.values())

    pooled = scores.sum() / np.sqrt(scores.count())
    yield (
        f"The {scores.count().sum()} z-scores have a root mean square of "
        f"{np.sqrt(np.nanmean(scores**2)):.2f}. With each statistic pooled over all cases, the "
        f"largest |z| is {pooled.abs().max():.1f} ({pooled.abs().idxmax()})."
    )

    faults = {name: z_scores(case, 250).abs() for name, case in FAULTS.items()}
    yield markdown(
        {"Planted fault": name, "Largest z": f"{z.max():.1f}", "Statistic": z.idxmax()}
        for name, z in faults.items()
    )

    joint = [prior for prior in rows if prior.graph == "joint"]
    joint.append(Prior(graph="joint", edges="Beta-Bernoulli", discrete=1))
    odds = {describe(prior): prior_probabilities(prior, 10_000) for prior in joint}
    yield markdown(
        {"Prior": name, "Stated": f"{stated:.3f}", "Exact draws": f"{share:.3f} ± {error:.3f}"}
        for name, (stated, share, error) in odds.items()
    )
