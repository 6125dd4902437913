"""Predictions and simulated rows, in the user's codes and units."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import choice, seed_or, whole
from bgms.data import Name, decode, encode
from bgms.data.findings import listing
from bgms.data.frames import as_frame
from bgms.errors import DataWarning, warn
from bgms.posterior import Posterior

Method: TypeAlias = Literal["posterior-mean", "posterior-sample"]
Names: TypeAlias = Name | Iterable[Name]

ALL_DRAWS = 2**31 - 1
# The most draws that predictability uses by default.
DRAWS = 1000
# The most data sets that "posterior-sample" simulates by default.
SIMULATED_SETS = 100
_ROWS = 500


def draws_of(method: Method, ndraws: int | None, default: int) -> int | None:
    """The most draws to use, or None for the posterior means."""
    if choice("method", method, "posterior-mean", "posterior-sample") == "posterior-sample":
        return default if ndraws is None else whole("ndraws", ndraws, 1)
    if ndraws is not None:
        raise ValueError('ndraws has no effect on posterior means. Add method="posterior-sample".')
    return None


def simulation_settings(rows: int, iter: int | None, seed: int | None) -> tuple[int, int, int]:
    """The rows, the fewest sweeps and the seed, which is fresh unless it is given."""
    return rows, 0 if iter is None else whole("iter", iter, 1), seed_or(seed)


def listed(variables: Names, names: Sequence[Name]) -> list[Name]:
    """One or several of `names`, each once."""
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        variables = [variables]
    asked = list(dict.fromkeys(variables))
    if (unknown := [name for name in asked if name not in names]) or not asked:
        raise ValueError(f"The variables are {listing(names)}, not {listing(unknown) or 'none'}.")
    return asked


def predict(
    posterior: Posterior, newdata: object, variables: Names | None, type: str, draws: int | None
) -> pd.DataFrame:
    if choice("type", type, "probabilities", "response", "sd") == "sd" and draws is None:
        raise ValueError('type="sd" is the spread over draws. Add method="posterior-sample".')
    names = [variable.name for variable in posterior.variables]
    targets = list(map(names.index, names if variables is None else listed(variables, names)))
    values = _coded(posterior, newdata, optional=targets[0] if len(targets) == 1 else None)
    with posterior.watcher() as watcher:
        found = _core.Predictive(posterior.core).predict(values, targets, draws, watcher)
    blocks = [spread if type == "sd" else estimate for estimate, spread in found]
    if unknown := np.isnan([block[:, 0] for block in blocks]).any(axis=0).sum():
        message = f"{unknown} of {len(values)} rows lack a predictor, so they get NaN."
        warn(message, DataWarning)

    chosen = [posterior.variables[target] for target in targets]
    if type == "response":
        responses = [
            np.where(np.isnan(b[:, 0]), np.nan, b.argmax(axis=1)) if v.levels else b[:, 0]
            for v, b in zip(chosen, blocks, strict=True)
        ]
        table = decode(chosen, np.transpose(responses))
    else:
        labels = [(v.name, level) for v in chosen for level in v.levels or ("mean", "sd")]
        columns = pd.MultiIndex.from_tuples(labels, names=["variable", None])
        table = pd.DataFrame(np.hstack(blocks), columns=columns)
    if newdata is None:
        return table.set_axis(posterior.data.row_labels)
    return table.set_axis(newdata.index) if isinstance(newdata, pd.DataFrame) else table


def simulate(
    posterior: Posterior,
    nsim: int | None,
    newdata: object,
    draws: int | None,
    iter: int | None,
    seed: int | None,
) -> pd.DataFrame:
    covariates, given = posterior.data.design.covariates, None
    if newdata is not None:
        if not covariates:
            raise ValueError("newdata gives the covariates to simulate at, but this fit has none.")
        given = encode(covariates, newdata)
        if nsim not in (None, len(given)):
            raise ValueError(f"nsim is {nsim}, but newdata has {len(given)} rows. Leave nsim out.")
    rows = (_ROWS if nsim is None else nsim) if given is None else len(given)
    settings = simulation_settings(whole("nsim", rows, 1), iter, seed)
    with posterior.watcher() as watcher:
        values = _core.Predictive(posterior.core).simulate(draws, given, settings, watcher)
    table = decode(posterior.variables + covariates, values)
    if draws is not None:
        numbers = [range(len(table) // settings[0]), range(settings[0])]
        table.index = pd.MultiIndex.from_product(numbers, names=["draw", "row"])
    table.attrs["seed"] = settings[-1]
    return table


def predictability(
    posterior: Posterior, newdata: object = None, draws: int = DRAWS
) -> pd.DataFrame:
    values, source = rows_to_score(posterior, newdata), _core.Predictive(posterior.core)
    with posterior.watcher() as watcher:
        found = source.predictability(values, draws, posterior.seed, watcher)
    table = pd.DataFrame(found, index=posterior.names)
    guessed = np.array([x.type in ("binary", "unordered") for x in posterior.variables])
    error = table.pop("baseline_error").where(guessed)
    table.insert(0, "measure", np.where(guessed, "normalised accuracy", "R²"))
    if guessed.any():
        return table.assign(accuracy=1 - error * (1 - table["mean"]), baseline=1 - error)
    return table


def as_rings(table: pd.DataFrame) -> "pd.Series[float]":
    """The means of a table of predictability, named by their measures."""
    return table["mean"].rename(f"predictability ({' or '.join(table['measure'].unique())})")


def rows_to_score(posterior: Posterior, newdata: object) -> NDArray[np.float64] | None:
    """New rows must be complete: imputing a predictor would leak the outcome into it."""
    if newdata is None:
        return None
    values = _coded(posterior, newdata)
    complete = ~np.isnan(values).any(axis=1)
    if complete.all():
        return values
    if complete.sum() < 2:
        raise ValueError(f"newdata must have at least 2 complete rows, not {complete.sum()}.")
    message = f"{(~complete).sum()} of {len(values)} rows lack a value, so they are left out."
    warn(message, DataWarning)
    return values[complete]


def _coded(
    posterior: Posterior, newdata: object, optional: int | None = None
) -> NDArray[np.float64]:
    """Coded rows with their covariates. They need not have the variable at place `optional`."""
    variables = posterior.variables + posterior.data.design.covariates
    if newdata is None:
        data = posterior.rows("Without newdata, this")
        design = data.design
        return np.hstack([data.values, design.values]) if design.covariates else data.values
    if optional is not None:
        frame = as_frame(newdata)
        if not frame.unnamed and variables[optional].name not in frame.names:
            others = encode(variables[:optional] + variables[optional + 1 :], newdata)
            return np.insert(others, optional, np.nan, axis=1)
    return encode(variables, newdata)
