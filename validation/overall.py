"""How often `overall()` says that groups from one network differ, in each kind of design."""

import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import bgms
from validation.differences import ring
from validation.network import Floats, Network
from validation.tools import markdown

DATA_SETS, ROWS = 60, 300
Rng = np.random.Generator
# The rows, and the keywords of `bgm_compare`.
Study = tuple[Floats, dict[str, Any]]


@cache
def network(kind: str) -> Network:
    return ring(kind, np.random.default_rng(0))[0]


def groups(kind: str, rng: Rng, sizes: tuple[int, ...] = (ROWS, ROWS), **options: Any) -> Study:
    labels = np.repeat(range(len(sizes)), sizes)
    rows = network(kind).simulate(len(labels), rng)
    return rows, {"group": labels, "variable_type": network(kind).types, **options}


def small_groups(rng: Rng) -> Study:
    return groups("mixed", rng, (50, 50))


def unequal_groups(rng: Rng) -> Study:
    return groups("binary", rng, (80, 800))


def four_groups(rng: Rng) -> Study:
    return groups("continuous", rng, (150,) * 4)


def other_units_and_shapes(rng: Rng) -> Study:
    rows, options = groups("continuous", rng)
    rows[ROWS:] = 50 * np.exp(rows[ROWS:])
    return rows, options


def one_group_on_the_floor(rng: Rng) -> Study:
    rows, options = groups("continuous", rng, (1000, 1000))
    return np.maximum(rows + 2.2 * options["group"][:, None] - 1.1, 0), options


def a_floor_and_a_ceiling_in_mixed_data(rng: Rng) -> Study:
    rows, options = groups("mixed", rng, (500, 500))
    rows[:500, 4:], rows[500:, 4:] = np.maximum(rows[:500, 4:], 0.7), np.minimum(rows[500:, 4:], 1)
    return rows, options


def one_group_with_more_missing_cells(rng: Rng) -> Study:
    rows, options = groups("mixed", rng, na_action="impute")
    rows[rng.random(rows.shape) < 0.05 + 0.25 * options["group"][:, None]] = np.nan
    return rows, options


def a_covariate_that_differs(rng: Rng) -> Study:
    rows, options = groups("continuous", rng)
    age = rng.exponential(1 + options["group"])
    return rows + np.sqrt(age)[:, None], options | {"covariates": pd.DataFrame({"age": age})}


def informative_weights(rng: Rng) -> Study:
    rows = network("continuous").simulate(6 * ROWS, rng)
    labels = np.arange(len(rows)) % 2
    chances = np.where(labels == 0, 0.3, np.where(rows[:, 0] * rows[:, 2] > 0, 0.6, 0.1))
    taken = rng.random(len(rows)) < chances
    return rows[taken], {"group": labels[taken], "weights": 1 / chances[taken]}


def known_differences(rng: Rng) -> Study:
    return groups("ordinal", rng, forced_edges=[("v0", "v1")], forbidden_edges=[("v2", "v3")])


def paired_with_one_unstable_measure(rng: Rng) -> Study:
    retest, before = np.append(np.full(11, 0.99), 0), rng.normal(size=(ROWS, 12))
    after = retest * before + np.sqrt(1 - retest**2) * rng.normal(size=before.shape)
    design = {"group": np.repeat([0, 1], ROWS), "cluster": np.tile(np.arange(ROWS), 2)}
    return np.vstack([before, after]), design


def paired_items_with_dropout(rng: Rng) -> Study:
    rows, design = paired_with_one_unstable_measure(rng)
    stays = (design["group"] == 0) | (rng.random(len(rows)) < 0.8)
    items = np.digitize(rows, [-1, 0, 1]).astype(float)
    return items[stays], {name: values[stays] for name, values in design.items()}


def twelve_schools_in_each_group(rng: Rng) -> Study:
    """Three of the variables differ between the schools."""
    rows, options = groups("continuous", rng, (360, 360))
    schools = np.arange(len(rows)) // 30
    rows[:, :3] += rng.normal(size=(24, 3))[schools]
    return rows, options | {"cluster": schools}


def weighted_clusters_on_a_floor(rng: Rng) -> Study:
    rows, options = groups("continuous", rng, (400, 400))
    rows = 0.8 * np.repeat(rows[::4], 4, axis=0) + 0.6 * network("continuous").simulate(800, rng)
    design = {"cluster": np.arange(800) // 4, "weights": rng.lognormal(0, 0.5, 800)}
    return np.maximum(rows + 1.5 * options["group"][:, None] - 0.7, 0), options | design


DESIGNS: list[Callable[[Rng], Study]] = [
    small_groups,
    unequal_groups,
    four_groups,
    other_units_and_shapes,
    one_group_on_the_floor,
    a_floor_and_a_ceiling_in_mixed_data,
    one_group_with_more_missing_cells,
    a_covariate_that_differs,
    informative_weights,
    known_differences,
    paired_with_one_unstable_measure,
    paired_items_with_dropout,
    twelve_schools_in_each_group,
    weighted_clusters_on_a_floor,
]


def conclusions(design: Callable[[Rng], Study], data_sets: int) -> list[str]:
    rng, found = np.random.default_rng(zlib.crc32(design.__name__.encode())), []
    for seed in range(data_sets):
        rows, options = design(rng)
        run: dict[str, Any] = {"seed": seed, "cores": 1, "display_progress": False}
        with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
            # The test runs its own chains, so those of the fit can be short.
            table = pd.DataFrame(rows).add_prefix("v")
            fit = bgms.bgm_compare(table, iter=20, chains=1, warmup=100, **options, **run)
            found.append(fit.overall(iter=400, **run).conclusion)
    return found


def report() -> Iterator[str]:
    def row(design: Callable[[Rng], Study]) -> dict[str, object]:
        found = conclusions(design, DATA_SETS)
        counts = {word: found.count(word) for word in ("differ", "undecided", "equal")}
        return {"Design": design.__name__.replace("_", " ").capitalize(), **counts}

    yield markdown(map(row, DESIGNS))
