"""Exact, independent draws from the priors of a network, by rejection. No draw uses bgms."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import bgms
from validation.network import Floats, Network, symmetric

VARIABLES = 4
PAIRS = np.triu_indices(VARIABLES, 1)

# No constant is 1 and no distribution symmetric, so that none can be misplaced unnoticed.
RATE = 1.5
SLAB_SHAPES = (3.0, 2.0)
WITHIN, BETWEEN = (2.0, 0.7), (0.8, 2.5)
DIRICHLET, EXTRA_BLOCKS = 1.5, 1.3
THRESHOLD_SCALE, MEAN_SCALE = 0.8, 0.7
# The constants of the default priors, which a fit would take from its data.
CENTRES, SDS, SPREADS = np.array([[0.8, 1.3, 0.5, 1.6], [0.9, 0.3, 0.2, 0.4], [0.6, 1.7, 0.4, 0.9]])


@dataclass(frozen=True)
class Draw:
    """A network, with θ or the block of each variable if its edge prior has them."""

    network: Network
    theta: float | None
    allocation: NDArray[np.int64] | None


@dataclass(frozen=True)
class Prior:
    """A prior on four variables, of which the first `discrete` are ordinal and the rest continuous.

    `scale` is that of a normal or Cauchy slab, and `odds` are those of a Bernoulli edge.
    The slab "default" brings every default prior with it.
    """

    slab: Literal["normal", "Cauchy", "beta-prime", "default"] = "normal"
    graph: Literal["hierarchical", "joint"] = "hierarchical"
    edges: Literal["Bernoulli", "Beta-Bernoulli", "blocks"] = "Bernoulli"
    shape: float = 1.0
    discrete: int = 0
    scale: float = 0.6
    odds: float = 1.5
    delta: float = 0.7

    def options(self) -> dict[str, Any]:
        """The arguments of `bgm` that state this prior."""
        units = {"standardize": False, "margins": "gaussian", "likelihood": "exact"}
        if self.slab == "default":
            names, columns = (
                ("centre", "sd", "conditional_sd"),
                np.transpose([CENTRES, SDS, SPREADS]),
            )
            return {
                "reference_scales": [dict(zip(names, column, strict=True)) for column in columns],
                **units,
            }
        slabs = {
            "normal": bgms.normal_prior(self.scale),
            "Cauchy": bgms.cauchy_prior(self.scale),
            "beta-prime": bgms.beta_prime_prior(*SLAB_SHAPES),
        }
        edge_priors = {
            "Bernoulli": bgms.bernoulli_prior(self.odds / (1 + self.odds)),
            "Beta-Bernoulli": bgms.beta_bernoulli_prior(*WITHIN),
            "blocks": bgms.sbm_prior(
                alpha=WITHIN[0],
                beta=WITHIN[1],
                alpha_between=BETWEEN[0],
                beta_between=BETWEEN[1],
                dirichlet_alpha=DIRICHLET,
                lambda_=EXTRA_BLOCKS,
            ),
        }
        return {
            "interaction_prior": slabs[self.slab],
            "edge_prior": edge_priors[self.edges],
            "precision_graph_prior": self.graph,
            "precision_scale_prior": bgms.gamma_prior(self.shape, RATE),
            "delta": self.delta,
            "threshold_prior": bgms.normal_prior(THRESHOLD_SCALE),
            "means_prior": bgms.normal_prior(MEAN_SCALE),
            **units,
        }

    def draw(self, rng: np.random.Generator) -> Draw:
        if self.slab == "default":
            return self._draw_defaults(rng)
        theta, allocation = None, None
        probability: float | Floats = self.odds / (1 + self.odds)
        if self.edges == "Beta-Bernoulli":
            probability = theta = rng.beta(*WITHIN)
        elif self.edges == "blocks":
            count = 1 + rng.poisson(EXTRA_BLOCKS)
            allocation = rng.choice(count, VARIABLES, p=rng.dirichlet([DIRICHLET] * count))
            cells = symmetric(rng.beta(*BETWEEN, count * (count - 1) // 2), count)
            cells += np.diag(rng.beta(*WITHIN, count))
            probability = cells[np.ix_(allocation, allocation)][PAIRS]
        thresholds = [rng.normal(0, THRESHOLD_SCALE, 2) for _ in range(self.discrete)]
        means = rng.normal(0, MEAN_SCALE, VARIABLES - self.discrete)
        return Draw(Network(thresholds, self.weights(probability, rng), means), theta, allocation)

    def _draw_defaults(self, rng: np.random.Generator) -> Draw:
        """With every s at 1, the slab on ω is Cauchy(0.05) and the diagonal's rate is 1."""
        p, theta = self.discrete, rng.random()
        unit = replace(self, slab="Cauchy", scale=0.05 / RATE, delta=np.log(VARIABLES - p or 1) / 2)
        weights = RATE * unit.weights(theta, rng) / np.outer(SPREADS, SPREADS)
        shift = 2 * weights[:p, p:] @ np.linalg.inv(-2 * weights[p:, p:])
        means = rng.normal(CENTRES[p:], 10 * SDS[p:]) - CENTRES[:p] @ shift
        # With the others at their centres, a pseudo-row makes a variable's shares Dirichlet.
        thresholds, codes = [], np.arange(1, 3)
        for i, total in enumerate(weights[:p, :p] + weights[:p, p:] @ shift.T):
            rest = 2 * (weights[i, p:] @ means + total @ CENTRES[:p] - total[i] * CENTRES[i])
            shares = rng.dirichlet([1 / 3] * 3)
            thresholds.append(np.log(shares[1:] / shares[0]) - codes * rest - codes**2 * total[i])
        return Draw(Network(thresholds, weights, means), theta, None)

    def weights(self, probability: float | Floats, rng: np.random.Generator) -> Floats:
        """|Θ| = |R| Π Θ_jj, where R is Θ scaled to a unit diagonal. The product joins the gamma
        factors, and |R|^δ ≤ 1 is the probability of keeping a positive definite draw.

        The joint prior rejects the graph with the matrix, and the hierarchical one keeps it.
        """
        graph, p = rng.random(len(PAIRS[0])) < probability, self.discrete
        while True:
            weights = symmetric(graph * self._slab(len(graph), rng), VARIABLES)
            halves = rng.gamma(self.shape + self.delta, 1 / RATE, VARIABLES - p)
            weights[p:, p:] -= np.diag(halves)
            spectrum = np.linalg.eigvalsh(-weights[p:, p:] / np.sqrt(np.outer(halves, halves)))
            if (spectrum > 0).all() and rng.random() < spectrum.prod() ** self.delta:
                return weights
            if self.graph == "joint":
                graph = rng.random(len(graph)) < probability

    def _slab(self, size: int, rng: np.random.Generator) -> Floats:
        if self.slab == "beta-prime":
            return np.log(
                rng.gamma(SLAB_SHAPES[0], size=size) / rng.gamma(SLAB_SHAPES[1], size=size)
            )
        standard = rng.standard_normal if self.slab == "normal" else rng.standard_cauchy
        return self.scale * standard(size)
