"""Coverage of intervals, and wrong verdicts, in networks whose truth is known."""

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import bgms
from validation.network import Floats, Network, symmetric
from validation.tools import fit_quietly, markdown

# The categories of each discrete variable, and the number of continuous ones.
MODELS = {"ordinal": ((2, 2, 3, 4, 5, 5), 0), "mixed": ((2, 3, 4, 5), 3), "Gaussian": ((), 7)}
# The share of pairs that are edges, and the range of their sizes as partial correlations.
NETWORKS = {"sparse": (1 / 3, (0.15, 0.35)), "dense": (0.8, (0.1, 0.25))}
DATA_SETS = {100: 100, 500: 60, 2000: 40}

VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "weight 1": {"pseudolikelihood_weight": 1},
    "no selection": {"edge_selection": False},
}


@dataclass(frozen=True)
class Design:
    """How data sets are simulated. Every variant of the fit sees the same ones."""

    model: str
    network: str
    rows: int
    missing: float = 0.0

    def simulate(self, rng: np.random.Generator) -> tuple[Network, Floats]:
        while True:
            network = self.network_drawn(rng)
            data = network.simulate(self.rows, rng)
            data[rng.random(data.shape) < self.missing] = np.nan
            if network.shows_every_category(data):
                return network.standardised(data), data

    def network_drawn(self, rng: np.random.Generator) -> Network:
        """With s the standard deviations that the variables would have alone, 2ω_ij s_i s_j is
        about a partial correlation. The main effects cancel the neighbours' mean pull."""
        (categories, q), (density, sizes) = MODELS[self.model], NETWORKS[self.network]
        p, alone = len(categories), [rng.dirichlet([8] * count) for count in categories]
        centres = np.array([shares @ np.arange(len(shares)) for shares in alone])
        squares = np.array([shares @ np.arange(len(shares)) ** 2 for shares in alone])
        spreads = np.append(np.sqrt(squares - centres**2), np.ones(q))

        pairs = (p + q) * (p + q - 1) // 2
        graph = rng.permutation(pairs) < round(density * pairs)
        effects = graph * rng.uniform(*sizes, pairs) * rng.choice([1, -1], pairs, p=[0.8, 0.2])
        weights = symmetric(effects, p + q) / (2 * np.outer(spreads, spreads))
        weights[p:, p:] -= np.eye(q) / 2
        if q and np.linalg.eigvalsh(-2 * weights[p:, p:])[0] < 0.05:
            return self.network_drawn(rng)

        pull = 2 * centres @ weights[:p]
        thresholds = [
            np.log(shares[1:] / shares[0]) - slope * np.arange(1, len(shares))
            for shares, slope in zip(alone, pull[:p], strict=True)
        ]
        return Network(thresholds, weights, np.linalg.solve(2 * weights[p:, p:], pull[p:]))


def outcomes(design: Design, variant: str, data_sets: int) -> pd.DataFrame:
    """A row for each data set. A column (name, "hits") counts some of those in (name, "of")."""
    rng, rows = np.random.default_rng(zlib.crc32(repr(design).encode())), []
    for _ in range(data_sets):
        truth, data = design.simulate(rng)
        options = {"chains": 1, "warmup": 100, "iter": 300, **VARIANTS[variant]}
        fit = fit_quietly(data, rng, variable_type=truth.types, **options)
        events = _events(truth, abs(truth.standardised_weights(rng)), fit)
        hits = {(name, "hits"): happened.sum() for name, happened in events.items()}
        rows.append(hits | {(name, "of"): len(happened) for name, happened in events.items()})
    return pd.DataFrame(rows)


def _events(truth: Network, sizes: Floats, fit: bgms.Fit) -> dict[str, Any]:
    edges, real = fit.edges(scale="weight"), truth.pairwise != 0
    covered = ((edges["lower"] <= truth.pairwise) & (truth.pairwise <= edges["upper"])).to_numpy()
    present, absent, negligible = (
        (edges["verdict"] == verdict).to_numpy() for verdict in ("present", "absent", "negligible")
    )
    return {
        "Edges": covered[real],
        "Zeros": covered[~real],
        "Found": present[real],
        "Ruled out": (absent | negligible)[sizes >= 0.1],
        "Wrong present": (edges["mean"].to_numpy() * truth.pairwise <= 0)[present],
        "Wrong absent": real[absent],
        "Wrong negligible": (sizes >= 0.1)[negligible],
    }


def rate(table: pd.DataFrame, name: str) -> tuple[float, float]:
    """A share and its standard error, which allows for dependence within a data set."""
    hits, of = table[name, "hits"], table[name, "of"]
    share = hits.sum() / of.sum()
    return share, (hits - share * of).sem() / of.mean()


def _cell(table: pd.DataFrame, name: str) -> str:
    if name.startswith("Wrong"):
        return f"{table[name, 'hits'].sum()}/{table[name, 'of'].sum()}"
    share, error = rate(table, name)
    return f"{100 * share:.1f} ± {100 * error:.1f}" if name == "Edges" else f"{100 * share:.0f}"


def _row(design: Design, variant: str) -> dict[str, object]:
    table = outcomes(design, variant, DATA_SETS[design.rows])
    names = ["Edges", "Zeros"]
    if variant != "no selection":
        names += ["Found", "Ruled out", "Wrong present", "Wrong absent", "Wrong negligible"]
    labels = {"Model": design.model, "Network": design.network, "n": design.rows}
    cells = {name: _cell(table, name) for name in names}
    return {**labels, "Missing": f"{design.missing:.0%}", **cells}


def report() -> Iterator[str]:
    designs = list(itertools.starmap(Design, itertools.product(MODELS, NETWORKS, DATA_SETS)))
    chosen = {
        "default": designs + [Design(model, "sparse", 500, 0.2) for model in MODELS],
        "weight 1": [design for design in designs if design.model == "ordinal"],
        "no selection": [design for design in designs if design.rows == 100],
    }
    for variant in VARIANTS:
        yield f"{variant.capitalize()}:"
        yield markdown(_row(design, variant) for design in chosen[variant])
