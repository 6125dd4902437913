"""Simulated repeated measures with known networks, in code that shares nothing with the fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import wishart

KEYS = ["person", "day", "beep"]
BURN_IN = 20


@dataclass(frozen=True)
class Study:
    """Variables on a ring, all with one variance, so that standardising changes no weight."""

    people: int
    days: int
    prompts: int
    variables: int = 6
    missed: float = 0.0
    people_differ: bool = True
    cuts: tuple[float, ...] = ()
    lag: float = 0.15

    @property
    def names(self) -> list[str]:
        return [f"v{j}" for j in range(self.variables)]

    def networks(self) -> dict[str, NDArray[np.float64]]:
        """The lags from a row to a column, and the two matrices of partial correlations."""
        same = np.eye(self.variables)
        following, opposite = np.roll(same, 1, 1), np.roll(same, self.variables // 2, 1)
        return {
            "temporal": 0.3 * same + self.lag * following,
            "contemporaneous": 0.25 * (following + following.T),
            "between": 0.4 * opposite,
        }

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        lagged, within, between = self.networks().values()
        same, shape = np.eye(self.variables), (self.people, self.variables)
        lags, precision, spreads = lagged.T, same - within, np.ones(shape)
        if self.people_differ:
            lags = lags + 0.07 * rng.normal(size=(*shape, self.variables))
            precision = wishart.rvs(40, precision / 40, self.people, rng)
            spreads = np.exp(0.25 * rng.normal(size=shape))
        root = np.linalg.cholesky(np.linalg.inv(precision))
        means = rng.multivariate_normal(0 * same[0], np.linalg.inv(same - between), self.people)

        state, rows = np.zeros((*shape, 1)), []
        for day in range(self.days):
            for beep in range(1 - BURN_IN, self.prompts + 1):
                state = lags @ state + root @ rng.normal(size=state.shape)
                if beep > 0:
                    scores = means + spreads * state[..., 0]
                    answers = np.digitize(scores, self.cuts) if self.cuts else scores
                    table = pd.DataFrame(answers, columns=self.names)
                    rows.append(table.assign(person=table.index + 1, day=day + 1, beep=beep))
        table = pd.concat(rows, ignore_index=True).sort_values(KEYS)
        return table.loc[rng.random(len(table)) >= self.missed, KEYS + self.names]
