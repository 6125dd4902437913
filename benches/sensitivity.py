"""Times the checks of a fit: python benches/sensitivity.py [TABLE] [--cores N] [--weight W]

Without a table it uses 17 simulated five-point items in 344 rows.
"""

import argparse
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

import bgms

T = TypeVar("T")


def simulated_items(items: int = 17, rows: int = 344) -> pd.DataFrame:
    """A ring on which each item is tied to its four nearest, centred on the middle category."""
    steps = np.abs(np.subtract.outer(range(items), range(items)))
    weights = 0.1 * np.isin(np.minimum(steps, items - steps), (1, 2))
    codes = np.arange(1, 5)
    thresholds = -4 * weights[0].sum() * codes - 0.4 * codes * (codes - 4)
    return bgms.simulate_mrf(rows, pairwise=weights, main=[thresholds] * items, seed=1)


def timed(name: str, job: Callable[[], T]) -> T:
    wall, cpu = time.perf_counter(), time.process_time()
    result = job()
    print(f"{name:28}{time.perf_counter() - wall:7.2f} s{time.process_time() - cpu:7.2f} s of CPU")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--weight", type=float, default=0.5, help="of the pseudolikelihood")
    options = parser.parse_args()
    data = simulated_items() if options.table is None else bgms.read_table(options.table)
    run = {"cores": options.cores, "display_progress": False}

    fit = timed(
        "fit", lambda: bgms.bgm(data, pseudolikelihood_weight=options.weight, seed=1, **run)
    )
    timed("predict, over all draws", lambda: fit.predict(method="posterior-sample", **run))
    timed("predictability", lambda: fit.predictability(**run))
    timed("calibration check", lambda: fit.calibration_check(**run))
    check = timed("posterior predictive check", lambda: fit.posterior_predictive_check(**run))
    sensitivity = timed("prior sensitivity check", lambda: fit.prior_sensitivity_check(**run))
    print(f"\n{check}\n\n{sensitivity}")


if __name__ == "__main__":
    main()
