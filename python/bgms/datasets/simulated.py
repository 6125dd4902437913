"""Example data that are simulated, so that their networks are known."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_ITEMS = ("cheerful", "relaxed", "tired", "stressed", "worried", "down")
_PEOPLE, _DAYS = 60, 14
_PROMPT_HOURS = (0, 3, 6, 9, 12)

_SELF_LOOPS = (0.3, 0.25, 0.35, 0.3, 0.35, 0.3)
_LAGS = {
    ("stressed", "worried"): 0.2,
    ("worried", "down"): 0.18,
    ("stressed", "relaxed"): -0.15,
    ("tired", "cheerful"): -0.15,
    ("down", "tired"): 0.14,
}
_CONTEMPORANEOUS = {
    ("cheerful", "relaxed"): 0.3,
    ("relaxed", "stressed"): -0.35,
    ("stressed", "worried"): 0.3,
    ("worried", "down"): 0.25,
    ("cheerful", "down"): -0.3,
    ("tired", "down"): 0.15,
}
_BETWEEN = {("cheerful", "relaxed"): 0.55, ("stressed", "worried"): 0.5, ("worried", "down"): 0.5}
# Unpleasant moods are mostly at the low end of the scale.
_MEANS = (0.4, 0.3, 0.0, -0.4, -0.7, -0.9)
_CUTS = (-1.6, -0.5, 0.5, 1.6)


def diary() -> pd.DataFrame:
    """A simulated experience-sampling study, as an app would export it. No person in it is real.

    Sixty people were prompted five times a day for 14 days, every three hours from a time that each
    chose. A row has the `participant`, the time at which the prompt was `answered`, and six moods
    from 1 (not at all) to 5 (very). About a fifth of the prompts were missed, and have no row.
    People differ in their lagged weights and in how much they vary, and everyone is more tired
    later in the day.

    The true temporal network has every self-loop and the path stressed → worried → down → tired. It
    also has negative edges for stressed → relaxed and tired → cheerful.

    The true contemporaneous network has cheerful–relaxed, stressed–worried, worried–down and
    tired–down. It also has negative edges for relaxed–stressed and cheerful–down.

    The true between-person network has cheerful–relaxed, stressed–worried and worried–down.
    """
    rng = np.random.default_rng(0)
    moods = _moods(rng).reshape(-1, len(_ITEMS))
    person, day, prompt = np.indices((_PEOPLE, _DAYS, len(_PROMPT_HOURS))).reshape(3, -1)
    first_day, first_hour = rng.integers(0, 21, _PEOPLE), rng.integers(16, 24, _PEOPLE) / 2
    hours = 24 * (first_day[person] + day) + first_hour[person] + np.take(_PROMPT_HOURS, prompt)
    seconds = 3600 * hours + rng.exponential(600, len(hours)).clip(max=3600)
    table = pd.DataFrame(np.digitize(moods, _CUTS) + 1, columns=_ITEMS)
    table.insert(0, "participant", [f"P{number + 1:02}" for number in person])
    table.insert(1, "answered", pd.Timestamp("2024-04-08") + pd.to_timedelta(seconds.round(), "s"))
    compliance = rng.uniform(0.65, 0.95, _PEOPLE)
    return table[rng.random(len(table)) < compliance[person]].reset_index(drop=True)


def _moods(rng: np.random.Generator) -> NDArray[np.float64]:
    """People × days × prompts × items, before they are cut into five answers."""
    size = len(_ITEMS)
    lags = np.diag(_SELF_LOOPS) + _matrix(_LAGS).T + rng.normal(0, 0.05, (_PEOPLE, size, size))
    means = _MEANS + 0.6 * rng.normal(size=(_PEOPLE, size)) @ _root(_BETWEEN).T
    spreads = 0.7 * rng.lognormal(0, 0.15, (_PEOPLE, 1, size))
    noise, state, prompts = _root(_CONTEMPORANEOUS), np.zeros((_PEOPLE, _DAYS, size)), []
    # The steps before the first prompt stand for the night, and make the days independent.
    for prompt in range(-10, len(_PROMPT_HOURS)):
        state = state @ lags.transpose(0, 2, 1) + rng.normal(size=state.shape) @ noise.T
        tiredness = 0.15 * (prompt - 2) * (np.array(_ITEMS) == "tired")
        prompts.append(means[:, None] + tiredness + spreads * state)
    return np.stack(prompts[-len(_PROMPT_HOURS) :], axis=2)


def _matrix(weights: dict[tuple[str, str], float]) -> NDArray[np.float64]:
    matrix = np.zeros((len(_ITEMS), len(_ITEMS)))
    for (a, b), weight in weights.items():
        matrix[_ITEMS.index(a), _ITEMS.index(b)] = weight
    return matrix


def _root(partial_correlations: dict[tuple[str, str], float]) -> NDArray[np.float64]:
    """The Cholesky factor of a covariance matrix with these partial correlations."""
    weights = _matrix(partial_correlations)
    precision = np.eye(len(_ITEMS)) - weights - weights.T
    return np.asarray(np.linalg.cholesky(np.linalg.inv(precision)), np.float64)
