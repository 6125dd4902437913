"""What covariates, or weights with clusters, cost beside the plain fit of the same table.

python benches/design.py [ROWS,DISCRETE,CONTINUOUS ...]
"""

import sys
import time

import numpy as np
from simulated import network_data

import bgms

CASES = ["1000,20,0", "5000,20,0", "1000,0,50", "10000,0,50", "1000,10,5"]
REPEATS = 3


def main() -> None:
    print("Case | Plain, CPU seconds | Times that: five covariates | weights and clusters")
    for case in sys.argv[1:] or CASES:
        table, rng = network_data(*map(int, case.split(","))), np.random.default_rng(2)
        rows = len(table)
        variants = [
            {},
            {"covariates": rng.normal(size=(rows, 5)) + 0.3 * table.to_numpy()[:, :5]},
            {"weights": rng.lognormal(0, 0.5, rows), "cluster": np.arange(rows) // 5},
        ]
        seconds = np.empty((REPEATS, len(variants)))
        for repeat, place in np.ndindex(seconds.shape):
            start = time.process_time()
            bgms.bgm(table, iter=2000, seed=1, display_progress=False, **variants[place]).edges()
            seconds[repeat, place] = time.process_time() - start
        plain, *others = seconds.min(axis=0)
        print(
            case,
            f"{plain:.1f}",
            *(f"{other / plain:.2f}" for other in others),
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    main()
