"""How often the intervals of predictability cover that of the population."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from validation.power import VARIABLES, Known
from validation.tools import fit_quietly, markdown

STUDIES, POPULATION = 100, 400_000
CASES = [
    ("Gaussian", 200, 1),
    ("Gaussian", 1000, 1),
    ("Gaussian", 200, 4),
    ("Ordinal", 200, 1),
    ("Ordinal", 1000, 1),
    ("Binary", 200, 1),
    ("Binary", 1000, 1),
]


def _population(
    kind: str, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Many rows, and the predictability of each variable by the true model."""
    known = Known(kind)
    rows = known.draw(POPULATION, rng)
    if kind == "Gaussian":
        return rows, 1 - 1 / np.diag(np.linalg.inv(np.eye(VARIABLES) - known.standardized))
    main = np.pad(known.written["main"], ((0, 0), (1, 0)))
    codes = np.arange(main.shape[1])
    given = np.exp(main + 2 * (rows @ known.written["pairwise"])[..., None] * codes)
    if kind == "Binary":
        wrong, share = (given.argmax(axis=2) != rows).mean(axis=0), rows.mean(axis=0)
        return rows, 1 - wrong / np.minimum(share, 1 - share)
    expected = given @ codes / given.sum(axis=2)
    return rows, 1 - ((rows - expected) ** 2).mean(axis=0) / rows.var(axis=0)


def report() -> Iterator[str]:
    rng, lines = np.random.default_rng(1), []
    for kind, size, copies in CASES:
        population, truth = _population(kind, rng)
        people, covered = np.arange(size).repeat(copies), []
        for _ in range(STUDIES):
            sample = rng.choice(population, size)[people]
            fit = fit_quietly(sample, rng, cluster=people, iter=500, chains=2)
            found = fit.predictability(cores=1)
            covered.append(((found["lower"] <= truth) & (truth <= found["upper"])).mean())
        shares = np.array(covered)
        lines.append(
            {
                "Network": kind,
                "Rows": f"{size}" + f", each {copies} times in a cluster" * (copies > 1),
                "Covered": f"{shares.mean():.3f} ± {shares.std(ddof=1) / STUDIES**0.5:.3f}",
            }
        )
    yield markdown(lines)
