"""The tables of a comparison: by group, between two groups, and its summary."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from bgms import _core
from bgms.arguments import choice
from bgms.compare.posterior import MAIN, ComparisonPosterior, difference_scale
from bgms.data import Level
from bgms.data.findings import listing
from bgms.data.labels import as_level, key_for
from bgms.results import design, edges
from bgms.results.centrality import Sum
from bgms.results.edges import ESTIMATES, STANDARDIZED, WEIGHT, on_scale
from bgms.results.summary import finished, parameter_tables
from bgms.results.tables import Summary
from bgms.settings import Criteria

Parameters: TypeAlias = Literal["pairwise", "standardized", "main"]

SIGNS = ["p_positive", "p_zero", "p_negative"]
_DIAGNOSTICS = ["mcse", "ess", "rhat"]
_COLUMNS = ESTIMATES + SIGNS + _DIAGNOSTICS
_SCALES = {"pairwise": WEIGHT, "standardized": STANDARDIZED, "main": "main effect"}


def number(posterior: ComparisonPosterior, group: object, argument: str = "group") -> int:
    """The place of a group among all."""
    key = key_for(posterior.groups)
    keys = list(map(key, posterior.groups))
    if group is None or key(as_level(group)) not in keys:
        raise ValueError(f"{argument} must be one of {listing(posterior.groups)}, not {group!r}.")
    return keys.index(key(as_level(group)))


def main_effects(posterior: ComparisonPosterior, criteria: Criteria = Criteria()) -> pd.DataFrame:
    """The evidence for differences in each variable's main effects."""
    if not posterior.tests_main_effects:
        raise ValueError(
            "Differences in main effects were estimated, but not tested. That needs "
            'main_difference_selection=True; see also difference(parameters="main").'
        )
    table = edges.verdicts(posterior.evidence(MAIN, criteria), posterior.network.wording)
    return table.set_axis(posterior.schema.indexes(MAIN)[0])


def by_group(posterior: ComparisonPosterior, parameters: Parameters) -> pd.DataFrame:
    block, tables = _block(posterior, parameters), []
    for label, network in posterior.each_group():
        table = network.posterior.estimates(block, parameters == "standardized")
        # The mean of a continuous variable is zero within each group, so it is left out.
        entries = network.posterior.schema.indexes(block)[0]
        table = table[entries.isin(posterior.schema.indexes(block)[0])]
        tables.append(_described(posterior, block, table[ESTIMATES + _DIAGNOSTICS], [label]))
    scale = posterior.qualified(_SCALES[parameters])
    return on_scale(pd.concat(tables, keys=posterior.group_index), scale)


def covariate_effects(posterior: ComparisonPosterior) -> pd.DataFrame:
    tables = [design.covariate_effects(group.posterior) for _, group in posterior.each_group()]
    return pd.concat(tables, keys=posterior.group_index).reset_index(0).reset_index(drop=True)


def between(
    posterior: ComparisonPosterior, group: object, reference: object, parameters: Parameters
) -> pd.DataFrame:
    places, block = _two_groups(posterior, group, reference), _block(posterior, parameters)
    ends = [posterior.groups[place] for place in places]
    columns = _core.difference(
        posterior.core, block, places, parameters == "standardized", posterior.watcher()
    )
    table = _described(posterior, block, pd.DataFrame(columns)[_COLUMNS], ends)
    return on_scale(table, difference_scale(posterior.qualified(_SCALES[parameters]), ends))


def of_centrality(
    posterior: ComparisonPosterior, group: object, reference: object, asked: Sum
) -> pd.DataFrame:
    places = _two_groups(posterior, group, reference)
    columns = _core.centrality_difference(
        posterior.core, asked.terms(posterior.network), places, posterior.watcher()
    )
    table = pd.DataFrame(columns, posterior.names)[_COLUMNS]
    ends, network = [posterior.groups[place] for place in places], posterior.networks["baseline"]
    table.iloc[asked.undefined(network)] = np.nan
    return on_scale(table, difference_scale(asked.name_in(network), ends))


def summary(posterior: ComparisonPosterior) -> Summary:
    network = posterior.network
    tables = parameter_tables(posterior.networks["baseline"], "baseline_main")
    tables |= {f"{name}_diff": table for name, table in parameter_tables(network, "main").items()}
    if "main_diff" in tables:
        marks = _prior_driven(posterior, posterior.groups) * (len(posterior.groups) - 1)
        tables["main_diff"] = tables["main_diff"].assign(prior_driven=marks)
    selected = ["standardized_diff", "pairwise_diff"] if posterior.selects else []
    selected += ["main_diff"] * posterior.tests_main_effects
    titles = {
        "main": "Baseline main effects",
        "standardized": "Baseline standardised weights",
        "pairwise": "Baseline weights",
        "main_diff": f"Differences: {network.scale_name('main effects')}",
        "standardized_diff": f"Differences, zeros included: {network.scale_name(STANDARDIZED)}",
        "pairwise_diff": f"Differences, zeros included: {network.scale_name(WEIGHT)}",
        "indicator": "Whether the groups differ",
        "difference_prior": "What the prior of the differences learned",
    }
    return finished(posterior, tables, selected, "difference_prior", titles, covariate_effects)


def _prior_driven(posterior: ComparisonPosterior, groups: Iterable[Level]) -> list[bool]:
    """Which main effects some of `groups` have no data on."""
    support = np.array(posterior.counts.support)
    unused = (support[:, [number(posterior, group) for group in groups]] == 0).any(axis=1)
    lowest = np.cumsum([0, *(len(variable.levels) for variable in posterior.variables)])
    return [
        entry is not None and bool(unused[lowest[entry[0]] + np.array([0, entry[1]])].any())
        for entry in posterior.schema.categories("main")
    ]


def _block(posterior: ComparisonPosterior, parameters: Parameters) -> str:
    if choice("parameters", parameters, *get_args(Parameters)) != "main":
        return "pairwise"
    if "main" not in posterior.schema.blocks:
        raise ValueError("Only discrete variables have main effects, and this comparison has none.")
    return "main"


def _two_groups(posterior: ComparisonPosterior, group: object, reference: object) -> list[int]:
    """The places of a group and its reference. Of two groups, either implies the other."""
    if len(labels := posterior.groups) == 2 and group is None:
        group = labels[1 if reference is None else 1 - number(posterior, reference, "reference")]
    if len(labels) == 2 and reference is None:
        reference = labels[1 - number(posterior, group)]
    places = [number(posterior, group), number(posterior, reference, "reference")]
    if places[0] == places[1]:
        raise ValueError(f"group and reference must differ, but both are {group!r}.")
    return places


def _described(
    posterior: ComparisonPosterior, block: str, table: pd.DataFrame, groups: Iterable[Level]
) -> pd.DataFrame:
    """Adds the labels, and the ends of each pair or the marks of `prior_driven`."""
    if block == "pairwise":
        table = pd.concat([pd.DataFrame(posterior.pairs.ends), table], axis=1)
        if not (signed := posterior.network.signed).all():
            table.insert(2, "signed", signed)
    else:
        table = table.assign(prior_driven=_prior_driven(posterior, groups))
    return table.set_axis(posterior.schema.indexes(block)[0])
