"""Small simulated studies with known networks, for the tests of `bgm_temporal`."""

import numpy as np
import pandas as pd

import bgms

ITEMS = ["a", "b", "c"]
# The people, days and prompts of each design.
SIZES = {"diary": (12, 5, 6), "panel": (150, 1, 4), "one-person": (1, 40, 6)}
RUN = {"iter": 60, "warmup": 60, "chains": 2, "cores": 1, "seed": 1, "display_progress": False}
# Every variable carries over, and a raises b a step later.
LAGS = np.array([[0.3, 0.45, 0.0], [0.0, 0.3, 0.0], [0.0, 0.0, 0.3]])
# The innovations of b and c go together, and so do people's means of a and c.
INNOVATIONS = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, 0.5], [0.0, 0.5, 1.0]])
MEANS = np.array([[1.0, 0.0, 0.7], [0.0, 1.0, 0.0], [0.7, 0.0, 1.0]])


def study(design, *, size=None, gaps=False, lags=lambda person: LAGS):
    """The items, with the columns id, day and beep, and the covariates age and alone.

    With `gaps`, c is ordinal, and some rows and cells are missing.
    """
    (people, days, prompts), rng = size or SIZES[design], np.random.default_rng(1)
    slopes = np.array([lags(person) for person in range(people)])
    state, steps = np.zeros((people, days, 3)), []
    for _ in range(20 + prompts):
        noise = rng.multivariate_normal(np.zeros(3), INNOVATIONS, (people, days))
        steps.append(state := state @ slopes + noise)
    means = rng.multivariate_normal(np.zeros(3), MEANS, people)
    values = np.stack(steps[20:], axis=2) + means[:, None, None]
    person, day, beep = np.indices(values.shape[:3]).reshape(3, -1)
    table = pd.DataFrame(values.reshape(-1, 3), columns=ITEMS).assign(
        id=[f"Quixote{number:03}" for number in person],
        day=day + 1,
        beep=beep + 1,
        age=(20.0 + 7 * person % 41) + (person % 3) / 4,
        alone=rng.integers(2, size=len(person)),
    )
    if gaps:
        table["c"] = pd.qcut(table["c"], 4, labels=False).astype(float)
        table[ITEMS] = table[ITEMS].mask(rng.random((len(table), 3)) < 0.05)
        table = table.sample(frac=0.9, random_state=1)
    return table


def keys(design):
    day = {} if design == "panel" else {"day": "day"}
    return {"person": "id", "time": "beep", **day, "columns": ITEMS}


def fit(design, table=None, /, **options):
    table = study(design) if table is None else table
    return bgms.bgm_temporal(table, **keys(design) | RUN | options)


def assert_same_results(first, second):
    for name in first.posterior.schema.blocks | first.posterior.schema.families:
        assert first.draws(name).identical(second.draws(name)), name
    pd.testing.assert_frame_equal(first.edges(), second.edges(), check_exact=True)
