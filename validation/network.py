"""A network with known parameters, and exact draws of data from it. Nothing here uses bgms."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Network:
    """log p(x, y) = Σ μ_i(x_i) + xᵀΩx + 2xᵀBy − ½(y − m)ᵀΘ(y − m), with the discrete x first.

    Attributes
    ----------
    thresholds
        μ_i(1), μ_i(2), ... of each discrete variable.
    weights
        The symmetric matrix of Ω, B and −Θ/2. Its diagonal is 0 for discrete variables.
    means
        m.
    """

    thresholds: list[Floats]
    weights: Floats
    means: Floats

    @property
    def types(self) -> list[str]:
        return ["ordinal"] * len(self.thresholds) + ["continuous"] * len(self.means)

    @property
    def pairwise(self) -> Floats:
        return self.weights[np.triu_indices(len(self.weights), 1)]

    @property
    def precision(self) -> Floats:
        p = len(self.thresholds)
        return -2 * self.weights[p:, p:]

    def simulate(self, rows: int, rng: np.random.Generator) -> Floats:
        """Draws x by enumerating its marginal distribution, and then y given x."""
        p, covariance = len(self.thresholds), np.linalg.inv(self.precision)
        x = np.array(list(itertools.product(*(range(len(t) + 1) for t in self.thresholds))), int)
        pull = 2 * x @ self.weights[:p, p:]
        shift = pull @ covariance
        log_mass = (x @ self.weights[:p, :p] * x).sum(1) + (pull * (self.means + shift / 2)).sum(1)
        for i, thresholds in enumerate(self.thresholds):
            log_mass += np.append(0, thresholds)[x[:, i]]
        mass = np.exp(log_mass - log_mass.max())
        drawn = rng.choice(len(x), rows, p=mass / mass.sum())
        noise = rng.standard_normal((rows, len(self.means))) @ np.linalg.cholesky(covariance).T
        return np.hstack([x[drawn], self.means + shift[drawn] + noise])

    def standardised_weights(self, rng: np.random.Generator) -> Floats:
        """Each pair's partial correlation, from its conditional distribution in simulated rows."""
        data, order = self.simulate(2000, rng), len(self.weights)
        return np.array(
            [
                self._partial_correlation(data, i, j) if self.weights[i, j] else 0.0
                for i, j in itertools.combinations(range(order), 2)
            ]
        )

    def _partial_correlation(self, data: Floats, i: int, j: int) -> float:
        """Sums over the categories of a discrete variable, and over a grid for a continuous one."""
        p = len(self.thresholds)
        if i >= p:
            return float(self.weights[i, j] / np.sqrt(self.weights[i, i] * self.weights[j, j]))
        rest = np.delete(np.arange(len(self.weights)), [i, j])
        first = np.arange(len(self.thresholds[i]) + 1.0)
        slopes = 2 * data[:, rest] @ self.weights[rest]
        if j < p:
            second = np.arange(len(self.thresholds[j]) + 1.0)
            main = np.append(0, self.thresholds[j])
        else:
            second = np.linspace(data[:, j].min() - 3, data[:, j].max() + 3, 60)
            main = self.weights[j, j] * second**2 + (self.precision @ self.means)[j - p] * second
        a, b = np.meshgrid(first, second, indexing="ij")
        logs = np.append(0, self.thresholds[i])[:, None] + main + 2 * self.weights[i, j] * a * b
        tables = np.exp(logs + slopes[:, i, None, None] * a + slopes[:, j, None, None] * b)
        tables /= tables.sum(axis=(1, 2), keepdims=True)
        x, y = (score - (tables * score).sum(axis=(1, 2), keepdims=True) for score in (a, b))
        return float(
            (tables * x * y).sum() / np.sqrt((tables * x**2).sum() * (tables * y**2).sum())
        )

    def shows_every_category(self, data: Floats) -> bool:
        """A fit drops the categories that it does not see, and so would have other parameters."""
        return all(
            np.isin(np.arange(len(thresholds) + 1), column).all()
            for thresholds, column in zip(self.thresholds, data.T, strict=False)
        )

    def standardised(self, data: Floats) -> "Network":
        """The same distribution, for continuous variables in the standard units of `data`."""
        p = len(self.thresholds)
        centres, scales = np.nanmean(data, 0)[p:], np.nanstd(data, 0, ddof=1)[p:]
        slopes, stretch = 2 * self.weights[:p, p:] @ centres, np.append(np.ones(p), scales)
        thresholds = [
            old + slope * np.arange(1, len(old) + 1)
            for old, slope in zip(self.thresholds, slopes, strict=True)
        ]
        weights = self.weights * np.outer(stretch, stretch)
        return Network(thresholds, weights, (self.means - centres) / scales)


def symmetric(upper: Floats, order: int) -> Floats:
    """The matrix with a zero diagonal and these entries for the pairs (1, 2), (1, 3), ...."""
    matrix = np.zeros((order, order))
    matrix[np.triu_indices(order, 1)] = upper
    return matrix + matrix.T
