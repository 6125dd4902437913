"""What shifts the means of the variables: trends and covariates."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bgms import _core
from bgms.results.continuous import margins
from bgms.results.design import term_of
from bgms.results.edges import ESTIMATES
from bgms.temporal.posterior import TemporalPosterior

_OF_COVARIATES = ("within", "between")


def trends(posterior: TemporalPosterior) -> pd.DataFrame:
    """A row for each variable and term."""
    if not posterior.options["trends"]:
        raise ValueError("This fit has no trends: it was made with trends=False.")
    step = posterior.step
    terms = {"day": "per day", "step": f"per {step}", "at-step": f"{step} {{}}"}
    shifts, estimates = _effects(posterior)
    rows = {
        row: (name, terms[kind].format(detail))
        for row, (name, kind, detail) in enumerate(shifts)
        if kind not in _OF_COVARIATES
    }
    return _joined(rows, ["variable", "term"], estimates)


def covariate_effects(posterior: TemporalPosterior) -> pd.DataFrame:
    """A row for each variable and term, and for an effect within people or between them."""
    if not (covariates := posterior.data.design.covariates):
        raise ValueError("This fit has no covariate effects: it was given no covariates.")
    shifts, estimates = _effects(posterior)
    rows = {
        row: (name, kind, *term_of(covariates[detail[0]], detail[1]))
        for row, (name, kind, detail) in enumerate(shifts)
        if kind in _OF_COVARIATES
    }
    return _joined(rows, ["variable", "effect", "term", "covariate", "level"], estimates)


def _effects(posterior: TemporalPosterior) -> tuple[list[tuple[Any, ...]], pd.DataFrame]:
    """The variable, the kind and any detail of each effect, and their estimates."""
    places, columns = _core.mean_effects(posterior.core, posterior.watcher())
    names = [posterior.variables[variable].name for variable, _ in places]
    kinds = [(x, None) if isinstance(x, str) else next(iter(x.items())) for _, x in places]
    as_they_are = {name for name, margin in margins(posterior).items() if margin == "gaussian"}
    estimates = pd.DataFrame(columns)[[*ESTIMATES, "mcse", "ess", "rhat"]]
    estimates["units"] = ["data" if name in as_they_are else "normal score" for name in names]
    return [(name, *kind) for name, kind in zip(names, kinds, strict=True)], estimates


def _joined(
    rows: Mapping[int, tuple[object, ...]], columns: list[str], estimates: pd.DataFrame
) -> pd.DataFrame:
    labels = pd.DataFrame(list(rows.values()), list(rows), columns, dtype=object)
    return labels.join(estimates).reset_index(drop=True)
