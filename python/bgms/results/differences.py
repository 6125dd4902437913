"""The tables of a comparison: by contrast, by group, and between two groups."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms._progress import Watcher
from bgms.data import Level
from bgms.results.centrality import Measure
from bgms.results.clusters import hyperparameter_table
from bgms.results.groups import Groups
from bgms.results.scales import STANDARDIZED, WEIGHT, Common, on_scale

if TYPE_CHECKING:
    from bgms.results.comparison import Comparison

_ESTIMATES, _DIAGNOSTICS = ["mean", "sd", "lower", "upper"], ["mcse", "ess", "rhat"]
_PARTIAL = ["mean_included", "share_incl"]


def group_name(label: Level) -> str:
    """A number alone would read as a quantity."""
    return label if isinstance(label, str) else f"group {label}"


def scale_name(fit: "Comparison", scale: str, ends: Iterable[Level] | None = None) -> str:
    """What a difference on a scale is called: between the given `ends`, or as a contrast."""
    if ends is None and len(fit.groups) > 2:
        return f"contrasts of the {scale}"
    group, reference = map(group_name, fit.groups[::-1] if ends is None else ends)
    return f"{scale}, {group} − {reference}"


def two_groups(fit: "Comparison", group: object, reference: object) -> tuple[Level, Level]:
    """The labels of a group and its reference. Of two groups, either implies the other."""
    if len(fit.groups) == 2:
        if group is None:
            group = fit.groups[1 if reference is None else 1 - fit._number("reference", reference)]
        if reference is None:
            reference = fit.groups[1 - fit._number("group", group)]
    first, second = fit._number("group", group), fit._number("reference", reference)
    if first == second:
        raise ValueError(f"group and reference must differ, but both are {group!r}.")
    return fit.groups[first], fit.groups[second]


def by_group(fit: "Comparison", parameters: str) -> pd.DataFrame:
    fit._component_slots(parameters)
    tables = []
    for group in fit.groups:
        table = fit._network(group).summary()[parameters][_ESTIMATES + _DIAGNOSTICS]
        tables.append(_described(fit, parameters, table, [group]))
    table = pd.concat(tables, keys=fit._grouping.index)
    return on_scale(table, _scale(parameters))


def between(fit: "Comparison", group: object, reference: object, parameters: str) -> pd.DataFrame:
    ends = two_groups(fit, group, reference)
    first, second = (fit._coefficients[fit._number("group", end), 1:] for end in ends)
    slots = fit._component_slots(parameters)[:, 1:]
    contrasts = fit._slot_draws(slots.ravel().tolist(), parameters == "standardized")
    draws = contrasts.reshape(*contrasts.shape[:2], *slots.shape) @ (first - second)
    table = _summarise(fit, draws)
    table = _described(fit, parameters, table.set_axis(fit._labels(parameters)), ends)
    return on_scale(table, scale_name(fit, _scale(parameters), ends))


def of_centrality(
    fit: "Comparison",
    group: object,
    reference: object,
    measure: Measure,
    groups: Groups | None,
    scale: Common,
) -> pd.DataFrame:
    ends = two_groups(fit, group, reference)
    first, second = (
        fit._network(end).centrality_draws(measure, groups=groups, scale=scale) for end in ends
    )
    table = _summarise(fit, first.to_numpy() - second.to_numpy())
    name = scale_name(fit, first.attrs["scale"], ends)
    return on_scale(table.set_axis(fit._pairs.names.rename("variable")), name)


def tables(fit: "Comparison") -> dict[str, pd.DataFrame]:
    """The tables of the summary."""
    baselines, contrasts = {}, {}
    for parameters in ("main", "standardized", "pairwise"):
        selected = fit._selects_main if parameters == "main" else fit._selects
        estimates = fit._standardized if parameters == "standardized" else fit._estimates
        slots, labels = fit._component_slots(parameters), fit._labels(parameters)
        baseline, *others = (estimates.loc[column].set_axis(labels) for column in slots.T)
        baselines[parameters] = baseline.drop(columns=_PARTIAL)
        others = [table.drop(columns=[] if selected else _PARTIAL) for table in others]
        if parameters == "main":
            others = [_described(fit, parameters, table, fit.groups) for table in others]
        stacked = pd.concat(others, keys=fit._contrast_index) if len(others) > 1 else others[0]
        contrasts[f"{parameters}_diff"] = stacked
    found = baselines | contrasts
    if fit._selects:
        found["indicator"] = fit._all_evidence().set_axis(fit._terms().index)
    if len(learned := hyperparameter_table(fit._core)):
        found["difference_prior"] = learned
    return found


def titles(fit: "Comparison") -> dict[str, str]:
    return {
        "main": "Baseline main effects",
        "standardized": "Baseline standardised weights",
        "pairwise": "Baseline weights",
        "main_diff": f"Differences: {scale_name(fit, 'main effects')}",
        "standardized_diff": f"Differences, zeros included: {scale_name(fit, STANDARDIZED)}",
        "pairwise_diff": f"Differences, zeros included: {scale_name(fit, WEIGHT)}",
        "indicator": "Whether the groups differ",
        "difference_prior": "What the prior of the differences learned",
    }


def _scale(parameters: str) -> str:
    return {"pairwise": WEIGHT, "standardized": STANDARDIZED, "main": "main effect"}[parameters]


def _summarise(fit: "Comparison", draws: NDArray[np.float64]) -> pd.DataFrame:
    """A row for each quantity of chain × draw × quantity, with the probability of each sign."""
    table = pd.DataFrame(fit._core.summarise(draws, Watcher()))
    signs = {"p_positive": draws > 0, "p_zero": draws == 0, "p_negative": draws < 0}
    shares = {name: holds.mean(axis=(0, 1)) for name, holds in signs.items()}
    return table.assign(**shares)[[*_ESTIMATES, *signs, *_DIAGNOSTICS]]


def _described(
    fit: "Comparison", parameters: str, table: pd.DataFrame, groups: Iterable[Level]
) -> pd.DataFrame:
    """Adds the ends of each pair, or marks the thresholds that some of `groups` have no data on."""
    if parameters != "main":
        ends = pd.DataFrame(fit._pairs.ends)
        return pd.concat([ends.set_axis(table.index), table], axis=1)
    numbers = [fit._number("group", group) for group in groups]
    unused = (fit.category_support.to_numpy()[:, numbers] == 0).any(axis=1)
    lowest = np.cumsum([0, *(len(variable.levels) for variable in fit.data.variables)])
    marks = [
        held["kind"] == "threshold"
        and bool(unused[lowest[held["variable"]] + np.array([0, held["category"]])].any())
        for held in fit._main_parameters
    ]
    return table.assign(prior_driven=marks)
