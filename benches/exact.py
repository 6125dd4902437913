"""What the exact likelihood costs beside the default fit of a table, and what it changes.

python benches/exact.py FILE[:COLUMNS] ...

COLUMNS is how many of a CSV file's first columns to take. Incomplete rows are dropped.
"""

import sys
import time
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

import bgms


def timed(table: pd.DataFrame, likelihood: Literal["pseudo", "exact"]) -> tuple[bgms.Fit, float]:
    start = time.process_time()
    fit = bgms.bgm(table, likelihood=likelihood, seed=1, display_progress=False)
    return fit, time.process_time() - start


def cells(table: pd.DataFrame) -> dict[str, str]:
    (default, default_seconds), (exact, exact_seconds) = (
        timed(table, "pseudo"),
        timed(table, "exact"),
    )
    ours, truth = (fit.edges() for fit in (default, exact))
    gaps = abs(ours["inclusion_probability"] - truth["inclusion_probability"])
    clear, verdicts = truth["inclusion_probability"] > 0.99, [ours["verdict"], truth["verdict"]]
    claims = [
        column.map({"present": 1, "undecided": 0}).astype(float).fillna(-1) for column in verdicts
    ]
    open_pairs = exact.summary().indicator.query("0.1 < inclusion_probability < 0.9")
    return {
        "CPU seconds: default, exact": f"{default_seconds:.1f}, {exact_seconds:.0f}",
        "Ratio": f"{exact_seconds / default_seconds:.1f}",
        "Warnings": str(len(exact.warnings)),
        "Effective draws: least, median": "{:.0f}, {:.0f}".format(
            *open_pairs["ess"].quantile([0, 0.5])
        ),
        "Normaliser": str(exact.normalisation),
        "Inclusion gap: mean, most": f"{gaps.mean():.3f}, {gaps.max():.2f}",
        "Clear weights, their sd": ", ".join(
            f"{np.median((ours[column] / truth[column])[clear]):.2f}" for column in ("mean", "sd")
        ),
        "Verdicts: other, opposite": f"{(verdicts[0] != verdicts[1]).sum()}, "
        f"{(claims[0] * claims[1] < 0).sum()} of {len(gaps)}",
    }


def main() -> None:
    for argument in sys.argv[1:]:
        path, _, count = argument.partition(":")
        table = pd.read_csv(path).iloc[:, : int(count) if count else None].dropna()
        print(f"{Path(path).stem}, {len(table)} × {table.shape[1]}")
        print(*(f"  {name}: {cell}" for name, cell in cells(table).items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
