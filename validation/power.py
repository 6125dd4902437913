"""What `power` predicts, beside what fresh samples from a known network give under the defaults."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import bgms
from bgms.settings import NEGLIGIBLE
from validation.tools import fit_quietly, markdown

Floats = NDArray[np.float64]

VARIABLES = 8
CATEGORIES = {"Gaussian": None, "Ordinal": 3, "Binary": 2}
SIZES, STUDIES = [150, 600], 200
PILOTS, PILOT_ROWS = 10, 1000
_SHOWN = ["found", "found_large", "ruled_out", "undecided", "false_present", "false_negligible"]


class Known:
    """A ring with two chords. Its rows are drawn by NumPy: discrete ones from all their states."""

    def __init__(self, kind: str) -> None:
        sizes = np.zeros((VARIABLES, VARIABLES))
        ring = np.arange(VARIABLES)
        sizes[ring, (ring + 1) % VARIABLES] = [0.35, 0.25, 0.2, 0.15, -0.3, 0.2, 0.12, -0.15]
        sizes[[0, 2], [4, 6]] = 0.06, -0.08
        self.standardized: Floats = sizes + sizes.T
        self.written: dict[str, Any] = {"partial_correlations": self.standardized}
        self.draw: Callable[[int, np.random.Generator], Floats] = self._normal
        if categories := CATEGORIES[kind]:
            self._enumerate(2 * self.standardized / (categories - 1), np.arange(categories))

    def _normal(self, rows: int, rng: np.random.Generator) -> Floats:
        covariance = np.linalg.inv(np.eye(VARIABLES) - self.standardized)
        return rng.multivariate_normal(np.zeros(VARIABLES), covariance, rows)

    def _enumerate(self, weights: Floats, codes: NDArray[np.intp]) -> None:
        slopes = -0.8 * codes[-1] * weights.sum(axis=1)
        main = np.outer(slopes, codes) + np.array([0, 0.3, -0.5])[codes]
        states = np.array(list(product(codes, repeat=VARIABLES)))
        logs = main[np.arange(VARIABLES), states].sum(axis=1) + (states @ weights * states).sum(
            axis=1
        )
        chances = np.exp(logs) / np.exp(logs).sum()
        given = np.exp(main + 2 * (states @ weights)[..., None] * codes)
        given /= given.sum(axis=2, keepdims=True)
        spreads = np.sqrt(chances @ (given @ codes**2 - (given @ codes) ** 2))
        self.standardized = 2 * weights * np.outer(spreads, spreads)
        self.written = {"pairwise": weights, "main": main[:, 1:]}
        self.draw = lambda rows, rng: rng.choice(states, rows, p=chances).astype(float)


def fresh_studies(
    samples: Iterable[object], truth: Floats, rng: np.random.Generator, **options: Any
) -> pd.DataFrame:
    """A row for each sample, with the quantities of `power`. `truth` has standardised weights."""
    sizes, rows = truth[np.triu_indices(len(truth), 1)], []
    is_edge, is_large = sizes != 0, np.abs(sizes) >= NEGLIGIBLE
    for sample in samples:
        edges = fit_quietly(sample, rng, **options).edges()
        verdict = edges["verdict"]
        found = (verdict == "present") & (edges["mean"] * sizes > 0)
        rows.append(
            {
                "found": found[is_edge].mean(),
                "found_large": found[is_large].mean(),
                "ruled_out": verdict[~is_edge].isin(["absent", "negligible"]).mean(),
                "undecided": (verdict == "undecided").mean(),
                "false_present": (verdict == "present").sum() - found.sum(),
                "false_negligible": (verdict[is_large] == "negligible").sum(),
            }
        )
    return pd.DataFrame(rows)


def report() -> Iterator[str]:
    rng, lines = np.random.default_rng(1), []
    quiet: dict[str, Any] = {"cores": 1, "display_progress": False}
    for kind in ("Gaussian", "Ordinal"):
        known = Known(kind)
        written = bgms.power(SIZES, **known.written, replicates=2 * STUDIES, seed=1, **quiet)
        pilots = pd.concat(
            fit_quietly(known.draw(PILOT_ROWS, rng), rng).power(SIZES, replicates=20, **quiet)
            for _ in range(PILOTS)
        )
        for rows in SIZES:
            samples = (known.draw(rows, rng) for _ in range(STUDIES))
            fresh, piloted = fresh_studies(samples, known.standardized, rng), pilots.loc[[rows]]
            sources = {
                "fresh samples": (fresh.mean(), fresh.sem()),
                "`bgms.power`": (
                    written.xs(rows),
                    written.xs(rows).filter(like="_mcse").rename(_bare),
                ),
                "`fit.power`": (piloted.mean(), piloted.sem()),
            }
            for source, (means, errors) in sources.items():
                cells = {f"`{name}`": f"{means[name]:.2f} ± {errors[name]:.2f}" for name in _SHOWN}
                lines.append({"Network": kind, "Rows": rows, "From": source, **cells})
    yield markdown(lines)


def _bare(column: object) -> str:
    return str(column).removesuffix("_mcse")
