"""The default fit beside scikit-learn's `GraphicalLassoCV`, in CPU time and in wrong edges.

python benches/glasso.py [ROWS,COLUMNS ...]

Figures are means over the data sets. The lasso's edges are its non-zero precisions.
"""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from simulated import normal_rows, sparse_precision
from sklearn.covariance import GraphicalLassoCV

import bgms

CASES = ["200,20", "1000,20", "1000,50", "1000,100"]
DATA_SETS = 5


def verdicts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fit = bgms.bgm(pd.DataFrame(values).add_prefix("x"), seed=1, display_progress=False)
    verdict = fit.edges()["verdict"]
    return (verdict == "present").to_numpy(), (verdict == "absent").to_numpy()


def lasso(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    precision = GraphicalLassoCV().fit(values / values.std(axis=0)).precision_
    kept = precision[np.triu_indices(len(precision), 1)] != 0
    return kept, ~kept


def score(
    method: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], rows: int, p: int, seed: int
) -> list[float]:
    rng = np.random.default_rng(seed)
    theta = sparse_precision(p, rng)
    values, truth = normal_rows(theta, rows, rng), theta[np.triu_indices(p, 1)] != 0
    start = time.process_time()
    present, absent = method(values)
    seconds = time.process_time() - start
    counts = [truth, present & truth, present & ~truth, absent & truth]
    return [seconds, *(count.sum() for count in counts)]


def main() -> None:
    warnings.simplefilter("ignore")
    print("Case | Method | CPU seconds | True edges | Found | False | Ruled out")
    for case in sys.argv[1:] or CASES:
        rows, p = map(int, case.split(","))
        for method in (verdicts, lasso):
            means = np.mean([score(method, rows, p, seed) for seed in range(DATA_SETS)], axis=0)
            print(case, method.__name__, *(f"{mean:.1f}" for mean in means), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
