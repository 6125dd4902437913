"""What the studies share: a quiet fit, and tables."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

import bgms


def fit_quietly(data: object, rng: np.random.Generator, **options: Any) -> bgms.Fit:
    """Fits on one core, and imputes any missing cells. Runs this short would draw warnings."""
    with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
        return bgms.bgm(
            data,
            na_action="impute",
            zratio_gauge_sweeps=0,
            cores=1,
            seed=int(rng.integers(2**63)),
            display_progress=False,
            **options,
        )


def markdown(rows: Iterable[Mapping[str, object]]) -> str:
    """A table with the columns of its first row."""
    table = list(rows)
    body = [[str(row.get(column, "")) for column in table[0]] for row in table]
    header, *lines = (f"| {' | '.join(cells)} |" for cells in [list(table[0]), *body])
    return "\n".join([header, "|---" * len(table[0]) + "|", *lines])
