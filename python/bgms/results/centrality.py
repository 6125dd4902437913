"""How strongly each variable is tied to the others."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import choice
from bgms.data.findings import listing
from bgms.errors import BgmsWarning, warn
from bgms.posterior import Draws, Network
from bgms.results.edges import Common, is_standardized, on_scale, without_symbols
from bgms.results.groups import Groups, assign_groups

Measure: TypeAlias = Literal[
    "strength",
    "expected_influence",
    "bridge_strength",
    "bridge_expected_influence",
    "in_strength",
    "out_strength",
    "in_expected_influence",
    "out_expected_influence",
]

_NAMES = {
    "strength": "strength Σ|{}|",
    "expected_influence": "expected influence Σ{}",
    "bridge_strength": "bridge strength Σ|{}|",
    "bridge_expected_influence": "bridge expected influence Σ{}",
}
# Only a directed network has these.
_DIRECTED_NAMES = {
    "in_strength": "in-strength Σ|{}|",
    "out_strength": "out-strength Σ|{}|",
    "in_expected_influence": "in-expected influence Σ{}",
    "out_expected_influence": "out-expected influence Σ{}",
}
_COLUMNS = ["mean", "sd", "lower", "upper", "p_most_central", "mcse", "ess", "rhat"]


@dataclass(frozen=True)
class Sum:
    """The arguments of `Fit.centrality`."""

    measure: Measure
    groups: Groups | None
    scale: Common

    @property
    def name(self) -> str:
        prefix, weight = ("standardised ", "r") if is_standardized(self.scale) else ("", "ω")
        return prefix + (_NAMES | _DIRECTED_NAMES)[self.measure].format(weight)

    def name_in(self, network: Network) -> str:
        """Its `name`, with what it leaves out of a network."""
        aside = ", without the edges that have no sign" * self.omits_edges(network)
        return network.scale_name(self.name) + aside

    def omits_edges(self, network: Network) -> bool:
        return self.measure.endswith("influence") and not network.signed.all()

    def undefined(self, network: Network) -> NDArray[np.intp]:
        """The numbers of the variables of which it leaves out every edge."""
        pairs, counts = network.pairs, network.signed | (not self.omits_edges(network))
        return np.setdiff1d(range(len(pairs.names)), [pairs.first[counts], pairs.second[counts]])

    def terms(self, network: Network) -> tuple[bool, list[int] | None, bool, bool | None]:
        """Whether weights keep their sign, each variable's group, whether to standardise, and
        whether an edge counts where it arrives or where it leaves. None is at both ends.
        """
        if self.omits_edges(network) and not network.signed.any():
            raise ValueError(f"No edge has a sign, so there is no {self.measure}. Use strength.")
        posterior, communities = network.posterior, None
        measure = choice("measure", self.measure, *measures(network))
        if measure.startswith("bridge"):
            groups = posterior.scales if self.groups is None else self.groups
            communities = _communities(posterior.pairs.names, measure, groups)
        elif self.groups is not None:
            meant = f' Did you mean "bridge_{measure}"?' * (measure in _NAMES)
            raise ValueError(f"groups has no effect on {measure}.{meant}")
        types = dict.fromkeys(variable.type for variable in posterior.variables)
        if len(types) > 1 and not is_standardized(self.scale):
            warn(
                f"The variables differ in type ({', '.join(types)}). A weight is an effect per "
                'category or unit, so to compare their centralities, use scale="standardized".',
                BgmsWarning,
            )
        arrives = measure.startswith("in_") if measure in _DIRECTED_NAMES else None
        return measure.endswith("influence"), communities, is_standardized(self.scale), arrives


def measures(network: Network) -> list[str]:
    """Those that a network has."""
    return [*_NAMES, *(_DIRECTED_NAMES if network.pairs.ordered else ())]


def summary(network: Network, asked: Sum) -> pd.DataFrame:
    table = pd.DataFrame(_computed(network, asked)[0], network.posterior.names)[_COLUMNS]
    table.iloc[asked.undefined(network)] = np.nan
    return on_scale(table, asked.name_in(network))


def can_bridge(network: Network, groups: Groups | None) -> bool:
    """Whether `groups` has a place for every variable, in two groups or more."""
    if groups is None:
        return False
    membership = assign_groups(groups, list(network.posterior.pairs.names))
    return not membership.isna().any() and len(membership.categories) > 1


def influences(network: Network, groups: Groups | None) -> dict[str, pd.DataFrame]:
    """By heading: expected influence and, if `groups` allows them, the bridge measures."""
    asked: dict[str, Measure] = {"Expected influence": "expected_influence"}
    if network.pairs.ordered:
        asked = {
            "Out-expected influence": "out_expected_influence",
            "In-expected influence": "in_expected_influence",
        }
    sums = {heading: Sum(measure, None, "standardized") for heading, measure in asked.items()}
    if can_bridge(network, groups):
        sums["Bridge strength"] = Sum("bridge_strength", groups, "standardized")
        sums["Bridge expected influence"] = Sum("bridge_expected_influence", groups, "standardized")
    if not network.signed.any():
        sums = {heading: terms for heading, terms in sums.items() if not terms.omits_edges(network)}
    return {heading: summary(network, terms) for heading, terms in sums.items()}


def draws(network: Network, asked: Sum) -> Draws:
    posterior = network.posterior
    array = posterior.labelled(asked.measure, _computed(network, asked)[1], posterior.names)
    return array.assign_attrs(scale=without_symbols(asked.name_in(network)))


def _computed(network: Network, asked: Sum) -> tuple[Any, Any]:
    """The columns of the summary, and the draws."""
    posterior, terms = network.posterior, asked.terms(network)
    return _core.centrality(posterior.core, network.name, terms, posterior.watcher())


def _communities(names: pd.Index, measure: str, groups: Groups | None) -> list[int]:
    if groups is None:
        raise ValueError(
            f'{measure} sums the edges between groups. Give them, as in groups={{"mood": ["a", '
            '"b"], "sleep": ["c", "d"]}, or fill in the scales of a codebook.'
        )
    membership = assign_groups(groups, list(names))
    if membership.isna().any():
        raise ValueError(f"{measure} needs a group for {listing(names[membership.isna()])} too.")
    if len(membership.categories) < 2:
        raise ValueError(f"{measure} needs at least two groups.")
    return list(membership.codes.tolist())
