"""How often `bgm_compare` finds a difference between groups that come from one network.

Prints the table in docs/compare.md. It takes about a minute of CPU time.
"""

import warnings

import numpy as np
import pandas as pd

import bgms

VARIABLES, DATA_SETS = 10, 20
CASES = [(2, [200, 200]), (2, [1000, 1000]), (5, [200, 200]), (5, [100, 600]), (3, [200] * 3)]


def simulate(rows: int, categories: int, seed: int) -> pd.DataFrame:
    """A ring, on which each variable is also tied, half as strongly, to those two steps away."""
    steps = np.abs(np.subtract.outer(np.arange(VARIABLES), np.arange(VARIABLES)))
    steps, top = np.minimum(steps, VARIABLES - steps), categories - 1
    weights = ((steps == 1) + 0.5 * (steps == 2)) * 0.5 / top
    # These thresholds centre every variable on the middle of its scale.
    codes = np.arange(1, categories)
    thresholds = -codes * top * weights[0].sum() + 0.4 * codes * (top - codes)
    return bgms.simulate_mrf(rows, pairwise=weights, main=[thresholds] * VARIABLES, seed=seed)


def verdicts(categories: int, sizes: list[int], weight: float, seed: int) -> pd.Series:
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    fit = bgms.bgm_compare(
        simulate(sum(sizes), categories, seed),
        group=labels,
        pseudolikelihood_weight=weight,
        iter=600,
        warmup=200,
        chains=1,
        seed=seed,
        display_progress=False,
    )
    return fit.edges()["verdict"]


def main() -> None:
    warnings.simplefilter("ignore", bgms.BgmsWarning)
    print("| Categories | Group sizes | Weight | Present | Absent | Data sets with any present |")
    print("|---|---|---|---|---|---|")
    for weight in (0.5, 1):
        for case, (categories, sizes) in enumerate(CASES):
            seeds = range(case * DATA_SETS, (case + 1) * DATA_SETS)
            found = np.array([verdicts(categories, sizes, weight, seed) for seed in seeds])
            present = found == "present"
            print(
                f"| {categories} | {', '.join(map(str, sizes))} | {weight:g} "
                f"| {present.mean():.1%} | {(found == 'absent').mean():.0%} "
                f"| {present.any(axis=1).sum()} of {DATA_SETS} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
