"""Networks with unordered variables: the sampler beside an independent one, calibration under the
prior, and how often verdicts and intervals are wrong, with weights and clusters too."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import bgms
from validation.levels import LevelNetwork, SmallCase, contrasts
from validation.network import Floats
from validation.tools import fit_quietly, markdown

RUN = {"chains": 2, "iter": 500}
RULED_OUT = ["absent", "negligible"]


def scores(categories: list[int], unordered: int, rng: np.random.Generator) -> list[Floats]:
    """The first few variables are `unordered`, and the others have their centred codes."""
    return [
        contrasts(count, rng)
        if node < unordered
        else np.linspace([1 - count], [count - 1], count, dtype=float) / 2
        for node, count in enumerate(categories)
    ]


def small_case(rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, list[str]]:
    """Two unordered variables and a continuous one, with edges of which none is clear."""
    u = scores([3, 3], 2, rng)
    network = LevelNetwork([np.array([0, 0.5, -0.5])] * 2, u, {(0, 1): 0.3 * np.eye(2)})
    data = network.simulate(rows, rng)
    data["x2"] = 0.6 * (data["x0"] == 1) + rng.normal(size=rows)
    return data, ["unordered", "unordered", "continuous"]


def beside_importance_sampling(rows: int, draws: int, iter: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    data, kinds = small_case(rows, rng)
    fit = fit_quietly(data, rng, variable_type=kinds, edge_prior=bgms.bernoulli_prior(), iter=iter)
    scales = pd.DataFrame(fit.posterior.options["reference_scales"])
    case = SmallCase(data, kinds, scales[["centre", "sd", "conditional_sd"]].to_numpy(), rng)
    log_bf, error = case.log_bayes_factors(draws)
    return fit.edges()[["a", "b", "log_bf", "log_bf_mcse"]].assign(wanted=log_bf, error=error)


def _from_prior(rng: np.random.Generator) -> tuple[LevelNetwork, pd.DataFrame, list[Any]]:
    """Choosing data sets by what is observed in them leaves their posteriors as they are."""
    categories, spreads = [3, 5, 2, 4], [0.75, 0.8, 0.45, 0.9]
    while True:
        u, blocks = scores(categories, 2, rng), {}
        for a, b in itertools.combinations(range(len(u)), 2):
            if rng.random() < 0.5:
                scale = 0.1 / (2 * spreads[a] * spreads[b] * abs(rng.normal()))
                blocks[a, b] = scale * rng.normal(size=(u[a].shape[1], u[b].shape[1]))
        # The thresholds are a nuisance here, and their prior would leave most levels unused.
        network = LevelNetwork([0.5 * rng.normal(size=k) for k in categories], u, blocks)
        data = network.simulate(300, rng)
        if data.nunique().tolist() == categories:
            scales = [
                {"centre": centre, "sd": s, "conditional_sd": s}
                for centre, s in zip(data.mean(), spreads, strict=True)
            ]
            return network, data, scales


def calibration(data_sets: int) -> Iterator[str]:
    """Edges come from the default slab at even odds, so their probabilities should come true."""
    rng, rows = np.random.default_rng(2), []
    for number in range(data_sets):
        network, data, scales = _from_prior(rng)
        prior = bgms.bernoulli_prior()
        try:
            fit = fit_quietly(
                data,
                rng,
                scales,
                variable_type=network.types,
                edge_prior=prior,
                cluster=False,
                **RUN,
            )
        except bgms.DataError:
            continue
        edges, draws = fit.edges(), fit.draws("standardized").to_numpy()
        for pair, (a, b) in enumerate(itertools.combinations(range(data.shape[1]), 2)):
            if not edges["signed"][pair]:
                is_edge, sizes = (a, b) in network.blocks, draws[..., pair].ravel()
                rank = (sizes[sizes > 0] < network.size(a, b)).mean() if is_edge else np.nan
                rows.append((number, edges["inclusion_probability"][pair], is_edge, rank))
    found = pd.DataFrame(rows, columns=["set", "probability", "is_edge", "rank"])
    bins = found.groupby(pd.cut(found["probability"], [0, 0.2, 0.4, 0.6, 0.9, 1]), observed=True)
    yield markdown(
        {
            "Inclusion probability": str(span),
            "Pairs": len(part),
            "Mean": f"{part['probability'].mean():.2f}",
            "Share that are edges": "{:.2f} ± {:.2f}".format(*part["is_edge"].agg(["mean", "sem"])),
        }
        for span, part in bins
    )
    statistics = pd.DataFrame(
        {
            "inclusion": found["is_edge"] - found["probability"],
            "location of the size's rank": found["rank"] - 0.5,
            "spread of the size's rank": (found["rank"] - 0.5) ** 2 - 1 / 12,
        }
    )
    by_set = statistics.groupby(found["set"]).sum()
    scores = (by_set.mean() / by_set.sem()).items()
    yield f"z-scores of {len(by_set)} data sets: " + ", ".join(
        f"{k} {float(z):.1f}" for k, z in scores
    )


def ring(rng: np.random.Generator, size: float = 0.25) -> LevelNetwork:
    """Unordered variables of 3, 5 and 8 levels, some rare, and three ordered ones. Each has an
    edge of about this `size` to the next, which leaves nine pairs without one."""
    u = scores([3, 5, 8, 2, 4, 5], 3, rng)
    order = [0, 3, 1, 2, 4, 5]
    pairs = [(min(pair), max(pair)) for pair in zip(order, np.roll(order, 1).tolist(), strict=True)]
    mains = [-0.4 * (x.shape[1] > 1) * np.arange(len(x), dtype=np.float64) for x in u]
    blocks = {(a, b): 0.1 * rng.normal(size=(u[a].shape[1], u[b].shape[1])) for a, b in pairs}
    for _ in range(3):
        network = LevelNetwork(mains, u, blocks)
        blocks = {pair: block * size / network.size(*pair) for pair, block in blocks.items()}
    return LevelNetwork(mains, u, blocks)


def _independent(network: LevelNetwork, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    return {"data": network.simulate(rows, rng)}


def _incomplete(network: LevelNetwork, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    data = network.simulate(rows, rng)
    return {"data": data.mask(rng.random(data.shape) < 0.1)}


def _weighted(network: LevelNetwork, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    return {"data": network.simulate(rows, rng), "weights": rng.lognormal(0, 0.7, rows)}


def _seen_twice(network: LevelNetwork, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    """The unordered answers stay, and the others are drawn anew given those."""
    first = network.simulate(rows // 2, rng).to_numpy()
    second = first.copy()
    for row in second:
        given = network.table[tuple(row[:3])]
        row[3:] = np.unravel_index(
            rng.choice(given.size, p=given.ravel() / given.sum()), given.shape
        )
    data = pd.DataFrame(np.vstack([first, second])).add_prefix("x")
    return {"data": data, "cluster": np.tile(np.arange(len(first)), 2)}


Study = Callable[[LevelNetwork, int, np.random.Generator], dict[str, Any]]
STUDIES: list[tuple[str, int, Study]] = [
    ("Independent", 300, _independent),
    ("Independent", 1500, _independent),
    ("A tenth of the cells missing", 1500, _incomplete),
    ("Unequal weights", 1500, _weighted),
    ("People seen twice", 1500, _seen_twice),
]


def verdicts(name: str, rows: int, study: Study, data_sets: int) -> dict[str, object]:
    """The outcomes for the pairs that have an unordered variable."""
    rng, parts = np.random.default_rng(3), []
    for _ in range(data_sets):
        network = ring(rng)
        given = {"cluster": False} | study(network, rows, rng)
        edges = fit_quietly(rng=rng, variable_type=network.types, **given, **RUN).edges()
        pairs = itertools.combinations(range(len(network.mains)), 2)
        truth = [network.size(*pair) if pair in network.blocks else 0 for pair in pairs]
        parts.append(edges.assign(truth=truth)[~edges["signed"]])
    found = pd.concat(parts)
    edges, zeros = found[found["truth"] > 0], found[found["truth"] == 0]
    covered = edges["truth"].between(edges["lower"], edges["upper"])
    return {
        "Rows": f"{name}, {rows}",
        "Edges found": f"{(edges['verdict'] == 'present').mean():.0%}",
        "Edges ruled out": f"{edges['verdict'].isin(RULED_OUT).mean():.0%}",
        "Size in its interval": f"{covered.mean():.0%}",
        "Zeros called present": f"{(zeros['verdict'] == 'present').sum()} of {len(zeros)}",
        "Zeros ruled out": f"{zeros['verdict'].isin(RULED_OUT).mean():.0%}",
    }


def differences(data_sets: int) -> Iterator[dict[str, object]]:
    """Two groups of 600, in which two edges of unordered variables are drawn anew at their size.

    The second group has other shares of its levels too. It is a group, and then a moderator.
    """
    rng, parts, changed = np.random.default_rng(4), [], [(0, 3), (1, 2)]
    for _ in range(data_sets):
        first = ring(rng)
        mains = [main + 0.5 * rng.normal(size=len(main)) for main in first.mains]
        blocks = dict(first.blocks)
        for pair in changed:
            block = rng.normal(size=blocks[pair].shape)
            blocks[pair] = block * np.linalg.norm(blocks[pair]) / np.linalg.norm(block)
        both = first, LevelNetwork(mains, first.scores, blocks)
        data = pd.concat([x.simulate(600, rng).assign(arm=k) for k, x in enumerate(both)])
        options: dict[str, Any] = {"variable_type": first.types, "cluster": False, **RUN}
        with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
            groups = bgms.bgm_compare(
                data, group="arm", seed=1, cores=1, display_progress=False, **options
            )
        changes = fit_quietly(data, rng, moderators="arm", **options).moderation("arm")
        differs = [pair in changed for pair in itertools.combinations(range(len(mains)), 2)]
        for name, edges in (("Groups", groups.edges()), ("A moderator", changes.edges())):
            parts.append(edges.assign(model=name, differs=differs)[~edges["signed"]])
    for model, found in pd.concat(parts).groupby("model", sort=False):
        real, equal = (found["verdict"][found["differs"] == side] for side in (True, False))
        yield {
            "Fitted as": model,
            "Differences found": f"{(real == 'present').sum()} of {len(real)}",
            "Differences ruled out": real.isin(RULED_OUT).sum(),
            "Equal pairs called different": f"{(equal == 'present').sum()} of {len(equal)}",
        }


def report() -> Iterator[str]:
    yield beside_importance_sampling(60, 40_000, 10_000).round(3).to_string()
    yield from calibration(200)
    yield markdown(verdicts(*study, 20) for study in STUDIES)
    yield markdown(differences(15))
