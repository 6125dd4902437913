"""How strongly each variable is tied to the others."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd

from bgms import _core
from bgms._arguments import choice
from bgms._progress import Watcher
from bgms.data.findings import listing
from bgms.errors import BgmsWarning, warn
from bgms.results.groups import Groups, assign_groups
from bgms.results.scales import Common, is_standardized, on_scale

if TYPE_CHECKING:
    import xarray as xr

    from bgms.results.fit import Fit

Measure: TypeAlias = Literal[
    "strength", "expected_influence", "bridge_strength", "bridge_expected_influence"
]

_NAMES = {
    "strength": "strength Σ|{}|",
    "expected_influence": "expected influence Σ{}",
    "bridge_strength": "bridge strength Σ|{}|",
    "bridge_expected_influence": "bridge expected influence Σ{}",
}
_COLUMNS = ["mean", "sd", "lower", "upper", "p_most_central", "mcse", "ess", "rhat"]


def summary(fit: "Fit", measure: Measure, groups: Groups | None, scale: Common) -> pd.DataFrame:
    columns, _ = _compute(fit, measure, groups, scale)
    table = pd.DataFrame(columns, index=fit._pairs.names.rename("variable"))[_COLUMNS]
    return on_scale(table, _name(measure, scale))


def draws(fit: "Fit", measure: Measure, groups: Groups | None, scale: Common) -> "xr.DataArray":
    import xarray as xr

    _, values = _compute(fit, measure, groups, scale)
    coords = {**fit._chain_coords(), "variable": fit._pairs.names.to_numpy()}
    shaped = values.reshape([len(labels) for labels in coords.values()])
    return xr.DataArray(shaped, coords, list(coords), measure, {"scale": _name(measure, scale)})


def _name(measure: Measure, scale: Common) -> str:
    name = _NAMES[measure]
    return f"standardised {name.format('r')}" if is_standardized(scale) else name.format("ω")


def _compute(fit: "Fit", measure: Measure, groups: Groups | None, scale: Common) -> tuple[Any, Any]:
    choice("measure", measure, *_NAMES)
    if measure.startswith("bridge"):
        communities = _communities(fit, measure, groups)
    elif groups is None:
        communities = None
    else:
        raise ValueError(f'groups has no effect on {measure}. Did you mean "bridge_{measure}"?')
    types = dict.fromkeys(variable.type for variable in fit.data.variables)
    if len(types) > 1 and not is_standardized(scale):
        warn(
            f"The variables differ in type ({', '.join(types)}). A weight is an effect per "
            'category or unit, so to compare their centralities, use scale="standardized".',
            BgmsWarning,
        )
    signed = measure.endswith("influence")
    return _core.centrality(fit._core, signed, communities, is_standardized(scale), Watcher())


def _communities(fit: "Fit", measure: Measure, groups: Groups | None) -> list[int]:
    if groups is None:
        raise ValueError(
            f'{measure} sums the edges between groups. Give them, as in groups={{"mood": ["a", '
            '"b"], "sleep": ["c", "d"]}.'
        )
    names = fit._pairs.names
    membership = assign_groups(groups, list(names))
    if membership.isna().any():
        raise ValueError(f"{measure} needs a group for {listing(names[membership.isna()])} too.")
    if len(membership.categories) < 2:
        raise ValueError(f"{measure} needs at least two groups.")
    return list(membership.codes.tolist())
