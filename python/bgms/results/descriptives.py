"""How the variables were answered. It is for sharing, so it has no smallest or largest value."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data import Variable
from bgms.posterior import Posterior

# The mean and the standard deviation of fewer answers come close to listing them.
FEWEST_ANSWERS = 5


def descriptives(posterior: Posterior) -> pd.DataFrame:
    """A row for each variable and covariate, by group if any, under the headings of the report."""
    data = posterior.rows("The table of descriptives")
    described, values = [*data.variables, *data.design.covariates], data.values
    if data.design.covariates:
        values = np.column_stack([values, data.design.values])
    parts: list[tuple[dict[str, object], NDArray[np.float64]]] = [({}, values)]
    if strata := data.strata:
        labels = enumerate(strata.labels)
        parts = [({"Group": label}, values[strata.membership == k]) for k, label in labels]
    return pd.DataFrame(
        {"Variable": posterior.captions[variable.name], **group, **_summary(variable, rows[:, j])}
        for j, variable in enumerate(described)
        for group, rows in parts
    )


def _summary(variable: Variable, column: NDArray[np.float64]) -> dict[str, object]:
    answers, levels = column[~np.isnan(column)], variable.levels
    row = {"Answers": len(answers), "Mean": np.nan, "SD": np.nan, "Categories": ""}
    if len(answers) < FEWEST_ANSWERS:
        return row
    if levels:
        codes = answers.astype(int)
        shares = np.bincount(codes, minlength=len(levels)) / len(codes)
        row["Categories"] = ", ".join("<1%" if 0 < x < 0.01 else f"{x:.0%}" for x in shares)
        if not any(isinstance(level, str) for level in levels):
            answers = np.array(levels, float)[codes]
    if variable.kind != "unordered":
        row |= {"Mean": answers.mean(), "SD": answers.std(ddof=1)}
    return row
