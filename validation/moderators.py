"""How often a moderator is said to change a weight that is constant, and one that is not."""

import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

import bgms
from validation.differences import KINDS, LOST, ORDER, paired, ring
from validation.network import Floats, Network, symmetric
from validation.tools import markdown

ROWS, DATA_SETS, CHANGE = 1500, 20, 0.3
NAMES = [f"x{k}" for k in range(ORDER)]
MIDDLE = (NAMES[ORDER // 2 - 1], NAMES[ORDER // 2])
RUN: dict[str, Any] = {"iter": 400, "cores": 1, "display_progress": False}
# Five-point items that are cut from continuous variables follow no Markov random field.
CUT, CUTS = "cut", [-1.5, -0.5, 0.5, 1.5]


def standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())


# The moderator has each of these values equally often.
GRID = standard(np.array([NormalDist().inv_cdf((k + 0.5) / 25) for k in range(25)]))


@dataclass(frozen=True)
class Scenario:
    """What the moderator m does to all means, to the log of all spreads, and to one weight."""

    mean: Callable[[float], float] = lambda m: 0.0
    spread: float = 0.0
    change: float = 0.0


NULLS = {
    "Nothing": Scenario(),
    "Curved means": Scenario(mean=lambda m: 0.3 * m + 0.2 * (m * m - 1)),
    "Slightly curved": Scenario(mean=lambda m: 0.5 * m + 0.05 * (m * m - 1)),
    "Growing spreads": Scenario(spread=0.25),
}


def rows_at(
    network: Network, mean: float, spread: float, rows: int, rng: np.random.Generator
) -> Floats:
    """Rows whose conditionals are shifted by about `mean` sds, and widened by exp(`spread`)."""
    count, thresholds = len(network.thresholds), []
    for old in network.thresholds:
        codes, top = np.arange(1, len(old) + 1), len(old)
        # The thresholds of a ring have the curvature 0.4, and weights spread a shift to others.
        widened = 0.4 * np.expm1(-2 * spread) * codes * (top - codes)
        thresholds.append(old + widened + 1.2 * mean * codes / np.sqrt(top + 1))
    data = replace(network, thresholds=thresholds).simulate(rows, rng)
    data[:, count:] = data[:, count:] * np.exp(spread) + mean
    return data


def data_sets(
    kind: str, scenario: Scenario, rng: np.random.Generator, count: int = DATA_SETS
) -> list[pd.DataFrame]:
    """Each row follows the network of its own value of the moderator exactly."""
    whole, lacking = ring("continuous" if kind == CUT else kind, rng)
    parts = []
    for m in GRID:
        # The middle pair has half of its full weight on average.
        share = 0.5 + scenario.change / LOST * m / 2
        network = _between(lacking, whole, share)
        data = rows_at(network, scenario.mean(m), scenario.spread * m, count * ROWS // 25, rng)
        data = np.digitize(data, CUTS).astype(float) if kind == CUT else data
        parts.append(pd.DataFrame(data, columns=NAMES).assign(m=m))
    table = pd.concat(parts)
    return [table.iloc[k::count].reset_index(drop=True) for k in range(count)]


def _between(first: Network, second: Network, share: float) -> Network:
    def mixed(a: Floats, b: Floats) -> Floats:
        return a + share * (b - a)

    thresholds = list(map(mixed, first.thresholds, second.thresholds))
    weights, count = mixed(first.weights, second.weights), len(thresholds)
    pulls = mixed(first.precision @ first.means, second.precision @ second.means)
    means = np.linalg.solve(-2 * weights[count:, count:], pulls)
    return Network(thresholds, weights, means.astype(float))


def trials(kind: str, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """Half as many people as rows, in two arms, who are seen twice and have one network."""
    whole, people = ring("continuous" if kind == CUT else kind, rng)[0], ROWS // 2
    design = {
        "id": np.tile(np.arange(people), 2),
        "arm": np.tile(np.arange(people) % 2, 2),
        "time": np.repeat([0, 1], people),
    }
    for _ in range(DATA_SETS):
        data = np.vstack(paired(whole, whole, people, rng))
        data = np.digitize(data, CUTS).astype(float) if kind == CUT else data
        yield pd.DataFrame(data, columns=NAMES).assign(**design)


def fitted(table: pd.DataFrame, seed: int, **options: Any) -> bgms.Fit:
    return bgms.bgm(table, chains=1, warmup=100, seed=seed, **RUN, **options)


def _stream(*labels: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(labels).encode()))


def _percent(hits: Any, digits: int = 1) -> str:
    return f"{100 * np.mean(hits):.{digits}f}"


def _is_present(edges: pd.DataFrame) -> "pd.Series[bool]":
    return edges.set_index(["a", "b"])["verdict"] == "present"


def false_changes(kind: str) -> dict[str, object]:
    """The percentage of pairs that are called moderated, although none is."""
    row: dict[str, object] = {"Data": kind}
    for name, scenario in NULLS.items():
        tables = enumerate(data_sets(kind, scenario, _stream(kind, name)))
        fits = (fitted(table, seed, moderators="m") for seed, table in tables)
        row[name] = _percent([_is_present(fit.moderation("m").edges()) for fit in fits])
    options: dict[str, Any] = {"moderators": [("arm", "time")], "cluster": "id"}
    tables = enumerate(trials(kind, _stream(kind, "trial")))
    found, false_edges = [], []
    for fit in (fitted(table, seed, **options) for seed, table in tables):
        names = ("arm", "time", ("arm", "time"))
        found.append([_is_present(fit.moderation(name).edges()).mean() for name in names])
        first, second = np.triu_indices(ORDER, 1)
        is_zero = ~np.isin(second - first, [1, ORDER - 1])
        false_edges.append(_is_present(fit.edges()).to_numpy()[is_zero].mean())
    row["Seen twice: arm, time, product"] = ", ".join(map(_percent, np.transpose(found)))
    return row | {"False average edges there": _percent(false_edges)}


def power(kind: str) -> dict[str, object]:
    """One weight changes by `CHANGE`. The overall test is also run where nothing changes."""
    found, overall = [], {0.0: list[str](), CHANGE: list[str]()}
    for change, conclusions in overall.items():
        tables = data_sets(kind, Scenario(change=change), _stream(kind, change), 2 * DATA_SETS)
        for seed, table in enumerate(tables):
            changes = fitted(table, seed, moderators="m").moderation("m")
            found += [changes.edges().set_index(["a", "b"])] * bool(change)
            if seed < DATA_SETS:
                conclusions.append(changes.overall(**RUN).conclusion)
    edges = pd.concat(found)
    middle, others = edges[edges.index == MIDDLE], edges[edges.index != MIDDLE]
    return {
        "Data": kind,
        "Found": _percent(middle["verdict"] == "present", 0),
        "Mean estimate": f"{middle['mean'].mean():.2f}",
        "Other pairs: moderated": _percent(others["verdict"] == "present"),
        "ruled out": _percent(others["verdict"].isin(["absent", "negligible"]), 0),
        "Overall: moderated": _percent(np.equal(overall[CHANGE], "moderated"), 0),
        "without any change": _percent(np.equal(overall[0.0], "moderated"), 0),
    }


def agreement(kind: str) -> dict[str, object]:
    """A moderator of two labels beside `bgm_compare`, where one group of 500 lacks an edge."""
    rng, tables = _stream(kind, "groups"), []
    whole, lacking = ring(kind, rng)
    for seed in range(DATA_SETS // 2):
        data = np.vstack([whole.simulate(500, rng), lacking.simulate(500, rng)])
        table = pd.DataFrame(data, columns=NAMES).assign(g=np.repeat(["a", "b"], 500))
        compared = bgms.bgm_compare(table, group="g", chains=1, warmup=100, seed=seed, **RUN)
        changes = fitted(table, seed, moderators="g").moderation("g")
        tables.append(compared.edges().join(changes.edges(), rsuffix="_m"))
    edges = pd.concat(tables)
    is_clear = (edges["verdict"] != "undecided") & ~edges["fragile"]
    verdicts = edges.loc[is_clear, ["verdict", "verdict_m"]].astype(str)
    first, second = verdicts.replace("absent", "negligible").to_numpy().T
    return {
        "Data": kind,
        "Clear verdicts": len(first),
        "The same": np.sum(first == second),
        "Undecided": np.sum(second == "undecided"),
        "Opposite": np.sum((first != second) & (second != "undecided")),
        "Largest gap in a change": f"{(edges['mean'] - edges['mean_m']).abs().max():.3f}",
    }


def calibration(kind: str, count: int = 250) -> dict[str, object]:
    """Four variables and 450 rows, whose changes are drawn from the default prior.

    The power ½ makes the pseudolikelihood only nearly a likelihood, so this holds only nearly.
    """
    rng, discrete, top = _stream(kind, "calibration"), KINDS[kind][0] // 2, KINDS[kind][1] - 1
    codes, grid = np.arange(1, top + 1), standard(np.arange(9.0))
    # The sd of a variable that has no edges.
    shares = np.exp(0.4 * np.append(0, codes * (top - codes)))
    sd = np.sqrt(np.cov(np.arange(top + 1), aweights=shares, ddof=0)) if discrete else 1
    sds, is_discrete = np.where(np.arange(4) < discrete, sd, 1), np.arange(4) < discrete
    tables: list[pd.DataFrame] = []
    while len(tables) < count:
        changes = 0.1 * rng.standard_cauchy(6) * (rng.random(6) < 0.5)
        # Larger changes have no joint distribution at the ends. The data tell them apart anyway.
        if np.abs(changes).max() > 0.5:
            continue
        slopes = symmetric(changes, 4) / (2 * np.outer(sds, sds))
        average = symmetric(0.15 * np.array([1, 0, 0, 1, 0, 1]), 4) / (2 * np.outer(sds, sds))
        parts = []
        for m in grid:
            weights = average + slopes * m / 2 - np.diag(0.5 * ~is_discrete)
            pulls = top * weights[:, :discrete].sum(axis=1)
            thresholds = [codes * (0.4 * (top - codes) - pull) for pull in pulls[:discrete]]
            means = np.linalg.solve(2 * weights[discrete:, discrete:], pulls[discrete:])
            rows = Network(thresholds, weights, means).simulate(50, rng)
            parts.append(pd.DataFrame(rows, columns=NAMES[:4]).assign(m=m))
        fit = fitted(pd.concat(parts, ignore_index=True), len(tables), moderators="m")
        truth = slopes[np.triu_indices(4, 1)]
        tables.append(fit.moderation("m").edges(scale="weight").assign(truth=truth))
    edges = pd.concat(tables)
    bins = pd.cut(edges["inclusion_probability"], [0, 0.5, 0.9, 1], include_lowest=True)
    row: dict[str, object] = {"Data": kind}
    for name, (_, part) in zip(["Up to 50", "50 to 90", "Above 90"],
                               edges.groupby(bins, observed=False), strict=True):  # fmt: skip
        stated, true = part["inclusion_probability"], part["truth"] != 0
        row[name] = f"{_percent(stated, 0)}, {_percent(true, 0)} ({len(part)})"
    is_covered = edges["truth"].between(edges["lower"], edges["upper"])
    return row | {"In the 95% interval": _percent(is_covered)}


def report() -> Iterator[str]:
    with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
        yield markdown(map(false_changes, [*KINDS, CUT]))
        yield markdown(map(power, [*KINDS, CUT]))
        yield markdown(map(calibration, KINDS))
        yield markdown(map(agreement, KINDS))
