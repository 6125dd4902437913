"""Networks that have unordered variables, written out without the package: exact rows and sizes,
and the posterior of a small case by importance sampling."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log, pi

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from validation.network import Floats

Pair = tuple[int, int]


def contrasts(levels: int, rng: np.random.Generator) -> Floats:
    """Level × contrast, in a random orthonormal basis."""
    columns = np.column_stack([np.ones(levels), rng.normal(size=(levels, levels - 1))])
    return np.asarray(np.linalg.qr(columns).Q[:, 1:])


@dataclass(frozen=True)
class LevelNetwork:
    """Discrete variables with log P(x) = Σ h_i(x_i) + 2 Σ u_i(x_i)ᵀ Ω_ij u_j(x_j) + constant.

    A variable is unordered if its `scores` u, as category × score, have several columns.
    """

    mains: list[Floats]
    scores: list[Floats]
    blocks: dict[Pair, Floats]

    @property
    def types(self) -> dict[str, str]:
        kinds = ("unordered" if u.shape[1] > 1 else "ordinal" for u in self.scores)
        return {f"x{node}": kind for node, kind in enumerate(kinds)}

    def coupling(self, a: int, b: int) -> Floats:
        block = self.blocks.get((a, b), np.zeros([self.scores[k].shape[1] for k in (a, b)]))
        return 2 * self.scores[a] @ block @ self.scores[b].T

    @cached_property
    def table(self) -> Floats:
        """The probability of every state, with an axis for each variable."""
        codes = np.indices([len(main) for main in self.mains], sparse=True)
        alone = sum(main[code] for main, code in zip(self.mains, codes, strict=True))
        logs = alone + sum(self.coupling(a, b)[codes[a], codes[b]] for a, b in self.blocks)
        return np.asarray(special.softmax(logs))

    def simulate(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        states = rng.choice(self.table.size, rows, p=self.table.ravel())
        return pd.DataFrame(np.transpose(np.unravel_index(states, self.table.shape))).add_prefix(
            "x"
        )

    def size(self, a: int, b: int) -> float:
        """The root of the sum of the squared partial canonical correlations."""
        u, v = self.scores[a], self.scores[b]
        cells = np.moveaxis(self.table, (a, b), (-2, -1)).reshape(-1, len(u), len(v))
        totals = cells.sum(axis=(1, 2)).clip(1e-300)[:, None]
        down, across = cells.sum(axis=2), cells.sum(axis=1)
        cross = u.T @ (cells.sum(axis=0) - down.T @ (across / totals)) @ v
        first = u.T @ (np.diag(down.sum(axis=0)) - down.T @ (down / totals)) @ u
        second = v.T @ (np.diag(across.sum(axis=0)) - across.T @ (across / totals)) @ v
        squares = np.trace(np.linalg.solve(first, cross) @ np.linalg.solve(second, cross.T))
        return float(np.sqrt(max(squares, 0)))


def log_slab(block: Floats, scale: float) -> Floats:
    """The spherical Cauchy density of each row."""
    count = block.shape[1]
    half = (count + 1) / 2
    constant = lgamma(half) - half * log(pi) - count * log(scale)
    return np.asarray(constant - half * np.log1p((block**2).sum(axis=1) / scale**2))


class SmallCase:
    """The default pseudo-posterior of a few columns, from its definition.

    `scales` has each column's centre, sd and conditional sd. Edges have even prior odds.
    """

    def __init__(
        self, data: pd.DataFrame, kinds: list[str], scales: Floats, rng: np.random.Generator
    ) -> None:
        self.values, self.kinds, self.rng = data.to_numpy(float), kinds, rng
        self.spreads = np.where(np.array(kinds) == "continuous", 1, scales[:, 2])
        self.by_category: dict[int, Floats] = {}
        self.scores: list[Floats] = []
        for node, (column, kind) in enumerate(zip(self.values.T, kinds, strict=True)):
            if kind == "continuous":
                self.scores.append((column[:, None] - scales[node, 0]) / scales[node, 1])
                continue
            counts = np.bincount(column.astype(int))
            u = np.arange(len(counts))[:, None] - scales[node, 0]
            if kind == "unordered":
                u = contrasts(len(counts), rng)
                u -= (counts + 1 / len(counts)) @ u / (len(column) + 1)
            self.by_category[node] = u
            self.scores.append(u[column.astype(int)])

    def _unpack(self, points: Floats, graph: list[Pair]) -> tuple[list[Floats], dict[Pair, Floats]]:
        widths = [len(self.by_category.get(k, [0] * 3)) - 1 for k in range(len(self.kinds))]
        widths += [self.scores[a].shape[1] * self.scores[b].shape[1] for a, b in graph]
        parts = np.split(points, np.cumsum(widths), axis=1)
        return parts[: len(self.kinds)], dict(zip(graph, parts[len(self.kinds) :], strict=False))

    def log_density(self, points: Floats, graph: list[Pair]) -> Floats:
        """A point has each variable's thresholds, or its ln s and its mean, and then the blocks."""
        (own, blocks), total = self._unpack(points, graph), np.zeros(len(points))
        per_sd = [
            np.ones((len(points), 1, 1)) if node in self.by_category else np.exp(-x[:, :1, None])
            for node, x in enumerate(own)
        ]
        scores = [u * factor for u, factor in zip(self.scores, per_sd, strict=True)]
        rests = [np.zeros(u.shape) for u in scores]
        for (a, b), flat in blocks.items():
            block = flat.reshape(len(points), scores[a].shape[2], -1)
            rests[a] += 2 * scores[b] @ block.transpose(0, 2, 1)
            rests[b] += 2 * scores[a] @ block
            total += log_slab(flat, 0.1 / (2 * self.spreads[a] * self.spreads[b]))
        for node, (x, rest) in enumerate(zip(own, rests, strict=True)):
            if node not in self.by_category:
                misses = scores[node] - x[:, 1:, None] * per_sd[node] - rest
                total -= 0.5 * (0.5 * misses**2 + x[:, :1, None]).sum(axis=(1, 2))
                total -= 0.5 * ((x / [3, 2]) ** 2).sum(axis=1)
                continue
            mains = np.column_stack([np.zeros(len(x)), x])
            logs = special.log_softmax(mains[:, None] + rest @ self.by_category[node].T, axis=2)
            total += 0.5 * logs[:, range(len(self.values)), self.values[:, node].astype(int)].sum(1)
            total += special.log_softmax(mains, axis=1).mean(axis=1)
        return total

    def evidence(self, graph: list[Pair], draws: int) -> tuple[float, float]:
        """The log marginal pseudolikelihood, and its standard error."""
        own, blocks = self._unpack(np.zeros((1, 1000)), graph)
        count = sum(part.shape[1] for part in [*own, *blocks.values()])
        mode = optimize.minimize(lambda x: -self.log_density(x[None], graph)[0], np.zeros(count)).x
        # A t distribution is fitted to weighted draws, as the slab is far from normal.
        mean, spread = mode, 0.05 * np.eye(count)
        for size in (*[draws // 4] * 5, draws):
            proposal = stats.multivariate_t(mean, spread, df=5, seed=self.rng)
            points = proposal.rvs(size)
            logs = self.log_density(points, graph) - proposal.logpdf(points)
            power = 1.0
            while (weights := special.softmax(power * logs)) @ weights > 20 / size:
                power *= 0.8
            mean, spread = weights @ points, np.cov(points.T, aweights=weights)
        weights = special.softmax(logs)
        return special.logsumexp(logs) - log(draws), float(np.sqrt(weights @ weights - 1 / draws))

    def log_bayes_factors(self, draws: int) -> tuple[Floats, Floats]:
        """Those of each pair over all graphs, and their standard errors."""
        pairs = list(itertools.combinations(range(len(self.kinds)), 2))
        graphs = np.array(list(itertools.product([False, True], repeat=len(pairs))))
        found = [self.evidence(list(itertools.compress(pairs, graph)), draws) for graph in graphs]
        logs, errors = np.transpose(found)
        sides = [np.where(is_on == graphs.T, logs, -np.inf) for is_on in (True, False)]
        variance = sum(special.softmax(side, axis=1) ** 2 @ errors**2 for side in sides)
        inside, outside = (special.logsumexp(side, axis=1) for side in sides)
        return inside - outside, np.sqrt(variance)
