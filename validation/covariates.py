"""False and found edges, when every variable depends on covariates in some way that is no line."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from validation.tools import fit_quietly, markdown

Floats: TypeAlias = NDArray[np.float64]
# The covariates of some rows, and what they add to every variable.
Effect: TypeAlias = Callable[[np.random.Generator, int], tuple[dict[str, Any], Floats]]

VARIABLES, DATA_SETS, SIZES = 5, 20, (100, 300, 1000, 5000)
RUN = {"chains": 1, "iter": 300, "warmup": 150}
ZEROS = DATA_SETS * (VARIABLES * (VARIABLES - 1) // 2 - 1)


def _of_one(distribution: str, effect: Callable[[Floats], Any], *parameters: float) -> Effect:
    def draw(rng: np.random.Generator, rows: int) -> tuple[dict[str, Any], Floats]:
        x = getattr(rng, distribution)(*parameters, size=rows)
        return {"x": x}, effect(x)

    return draw


def _sites(count: int) -> Effect:
    def draw(rng: np.random.Generator, rows: int) -> tuple[dict[str, Any], Floats]:
        site = rng.integers(count, size=rows)
        return {"site": site}, rng.normal(size=count)[site]

    return draw


def _several(rng: np.random.Generator, rows: int) -> tuple[dict[str, Any], Floats]:
    age, dose = rng.integers(18, 81, rows), rng.exponential(size=rows)
    sex = rng.integers(2, size=rows)
    return {"age": age, "dose": dose, "sex": sex}, ((age - 50) / 20) ** 2 + np.sqrt(dose) + sex


def _two_skewed(rng: np.random.Generator, rows: int) -> tuple[dict[str, Any], Floats]:
    income, dose = rng.exponential(size=(2, rows))
    return {"income": income, "dose": dose}, 2 * (income + dose)


def _slopes(count: int) -> Effect:
    def draw(rng: np.random.Generator, rows: int) -> tuple[dict[str, Any], Floats]:
        x, arm = rng.normal(size=rows), rng.integers(count, size=rows)
        return {"x": x, "arm": [f"arm {k}" for k in arm]}, x * np.linspace(-1, 1, count)[arm]

    return draw


EFFECTS: dict[str, Effect] = {
    "None": _of_one("normal", np.zeros_like),
    "Straight": _of_one("normal", lambda x: x),
    "Straight, skewed": _of_one("exponential", lambda x: 2 * x),
    "Logarithm": _of_one("lognormal", np.log),
    "U": _of_one("normal", lambda x: x**2),
    "Kinked": _of_one("exponential", lambda x: -((x.clip(0, 4) - 1.5) ** 2)),
    "Step": _of_one("normal", lambda x: 2.0 * (x > 0.5)),
    "Hour of day": _of_one("integers", lambda x: 1.5 * np.sin(x * np.pi / 6), 24),
    "8 sites": _sites(8),
    "40 sites": _sites(40),
    "300 sites": _sites(300),
    "Opposite slopes in 2 arms": _slopes(2),
    "Slopes that differ in 6 arms": _slopes(6),
    "Two skewed covariates": _two_skewed,
    "Three covariates": _several,
}
# How a variable follows from its effect and its standard normal noise.
KINDS: dict[str, Callable[[Floats, Floats], Any]] = {
    "normal": lambda effect, noise: effect + noise,
    "skewed": lambda effect, noise: effect + np.exp(0.6 * noise) / 0.8,
    "ordinal": lambda effect, noise: np.digitize(
        effect + noise, np.quantile(effect + noise, [0.2, 0.4, 0.6, 0.8])
    ),
}


def _counts(effect: Effect, kind: str, rows: int, shape: str) -> str:
    """How often a zero is called present, how often the one edge is, and any refusals."""
    false = found = refused = 0
    # An edge of this size is found more often than not.
    weight = 4 / np.sqrt(rows)
    for number in range(DATA_SETS):
        # Every effect meets the same noise, so that its row can be read against the first.
        rng = np.random.default_rng([rows, number])
        noise, (covariates, shift) = rng.normal(size=(rows, VARIABLES)), effect(rng, rows)
        noise[:, 1] = weight * noise[:, 0] + np.sqrt(1 - weight**2) * noise[:, 1]
        columns = {f"y{k}": KINDS[kind](shift, noise[:, k]) for k in range(VARIABLES)}
        options = {"covariates": covariates, "covariate_shape": shape, **RUN}
        try:
            fit = fit_quietly(pd.DataFrame(columns), rng, **options)
        except ValueError:
            refused += 1
            continue
        edge, *zeros = fit.edges()["verdict"] == "present"
        false, found = false + sum(zeros), found + edge
    return f"{false}; {found}" + f" ({refused} refused)" * bool(refused)


def report() -> Iterator[str]:
    yield (
        f"Each cell has the pairs that are falsely called present, of {ZEROS}, and then the real "
        f"edges that are found, of {DATA_SETS}. The last column is for a line alone."
    )
    cells = {f"n = {rows}": (rows, "auto") for rows in SIZES} | {"Line, 1000": (1000, "linear")}
    yield markdown(
        {"Effect": name, "Variables": kind}
        | {title: _counts(effect, kind, *cell) for title, cell in cells.items()}
        for name, effect in EFFECTS.items()
        for kind in KINDS
    )
