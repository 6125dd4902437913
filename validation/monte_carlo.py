"""Whether the stated Monte Carlo errors are the real ones, and how much warm-up a chain needs.

Short fits of one table, with different seeds, are held against a long fit. Their errors, in units
of the stated ones, should have a root mean square of 1. Too short a warm-up would add a bias.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import bgms
from validation.tools import fit_quietly, markdown

WARMUPS = (10, 50, 250, 1000)
SEEDS = 24


def _estimates(fit: bgms.Fit) -> pd.DataFrame:
    summary = fit.summary()
    return summary.pairwise[["mean", "mcse", "ess"]].join(summary.indicator[["log_bf", "se_rb"]])


def _rows(model: str, data: pd.DataFrame, **options: Any) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(1)
    long = _estimates(fit_quietly(data, rng, chains=4, warmup=1000, iter=10_000, **options))
    clear, undecided = long["log_bf"] > np.log(100), long["log_bf"].abs() < np.log(10)
    columns = {
        "Clear weights": ("mean", "mcse", clear),
        "Undecided weights": ("mean", "mcse", undecided),
        "Undecided log BF": ("log_bf", "se_rb", undecided),
        "BF of 10 to 100": ("log_bf", "se_rb", ~undecided & (long["log_bf"].abs() < np.log(100))),
    }
    for warmup in WARMUPS:
        runs = [
            _estimates(fit_quietly(data, rng, chains=1, warmup=warmup, iter=2000, **options))
            for _ in range(SEEDS)
        ]
        row: dict[str, object] = {"Model": model, "Warm-up": warmup}
        for title, (name, error, edges) in columns.items():
            z = [(run[name] - long[name]) / np.hypot(run[error], long[error]) for run in runs]
            row[title] = f"{np.sqrt(np.nanmean([one[edges] ** 2 for one in z])):.2f}"
        yield row | {"Median ESS": f"{np.median([run['ess'][clear] for run in runs]):.0f}"}


def report() -> Iterator[str]:
    survey = bgms.datasets.anes96()
    # Only so large a table is sampled by surrogate transitions, with audited evidence.
    symptoms = bgms.datasets.phq9().iloc[:, :9].dropna()
    yield markdown(
        [
            *_rows("ordinal", bgms.datasets.anes96(discrete=True)),
            *_rows("ordinal, large", symptoms),
            *_rows("mixed", survey),
            *_rows("Gaussian", survey, variable_type="continuous"),
        ]
    )
