"""What the studies share: a quiet fit, and tables."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any
from unittest import mock

import numpy as np

import bgms
from bgms import _core
from bgms.data import CodedTable
from bgms.planning import make_plan
from bgms.settings import Settings


def fit_quietly(
    data: object, rng: np.random.Generator, reference_scales: object = None, **options: Any
) -> bgms.Fit:
    """Fits on one core, and imputes any missing cells. Runs this short would draw warnings.

    `reference_scales` fix the constants that standardised priors would take from the data. Only
    the crate has that option, so it goes into the settings on their way there.
    """

    def plan(table: CodedTable, model: Settings, sampler: Settings) -> _core.Plan:
        return make_plan(table, model | {"reference_scales": reference_scales}, sampler)

    with (
        warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning),
        mock.patch("bgms.fitting.make_plan", plan),
    ):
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
