"""How often `bgm_compare` finds a difference in weights between groups that have the same ones.

Prints the tables in docs/compare.md.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

import bgms

VARIABLES, DATA_SETS = 10, 20
# The categories and the sizes of the groups; and the categories and a shift in the thresholds.
SPLITS = [(2, [200, 200]), (2, [1000, 1000]), (5, [200, 200]), (5, [100, 600]), (3, [200] * 3)]
SHIFTS = [(5, 0.3), (5, 0.6), (7, 0.4), (7, 0.8)]


def simulate(rows: int, categories: int, seed: int, shift: float = 0) -> pd.DataFrame:
    """A ring, on which each variable is also tied, half as strongly, to those two steps away."""
    steps = np.abs(np.subtract.outer(np.arange(VARIABLES), np.arange(VARIABLES)))
    steps, top = np.minimum(steps, VARIABLES - steps), categories - 1
    weights = ((steps == 1) + 0.5 * (steps == 2)) * 0.5 / top
    # Without a shift, these thresholds centre every variable on the middle of its scale.
    codes = np.arange(1, categories)
    thresholds = codes * (shift - top * weights[0].sum() + 0.4 * (top - codes))
    return bgms.simulate_mrf(rows, pairwise=weights, main=[thresholds] * VARIABLES, seed=seed)


def rates(studies: list[list[pd.DataFrame]], **options: Any) -> str:
    """Three cells of a table, for some studies that each have a table for every group."""

    def verdicts(seed: int, groups: list[pd.DataFrame]) -> pd.Series:
        labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        run = {"iter": 600, "warmup": 200, "chains": 1, "seed": seed, "display_progress": False}
        fit = bgms.bgm_compare(pd.concat(groups), group=labels, **run, **options)
        return fit.edges()["verdict"]

    found = np.array([verdicts(seed, groups) for seed, groups in enumerate(studies)])
    present, absent = found == "present", np.isin(found, ["absent", "negligible"])
    return f"{present.mean():.1%} | {absent.mean():.0%} | {present.any(axis=1).sum()}"


def main() -> None:
    warnings.simplefilter("ignore", bgms.BgmsWarning)
    print("Categories | Group sizes | Present, ruled out, data sets with any present: weight ½, 1")
    for categories, sizes in SPLITS:
        studies = [
            [simulate(rows, categories, 10 * seed + group) for group, rows in enumerate(sizes)]
            for seed in range(DATA_SETS)
        ]
        cells = [rates(studies, pseudolikelihood_weight=weight) for weight in (0.5, 1)]
        print(categories, ", ".join(map(str, sizes)), *cells, sep=" | ", flush=True)

    print("\nCategories | Gap in means | Those rates: default, main_difference_scale=1")
    for categories, shift in SHIFTS:
        studies = [
            [simulate(500, categories, 10 * seed + k, (k - 0.5) * shift) for k in (0, 1)]
            for seed in range(DATA_SETS)
        ]
        gap = np.mean([(high.mean() - low.mean()) / low.std() for low, high in studies])
        cells = [rates(studies, main_difference_scale=scale) for scale in (None, 1)]
        print(categories, f"{gap:.1f} sd", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
