"""How strongly each variable is tied to the others."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd

from bgms import _core
from bgms._arguments import choice
from bgms._progress import Watcher
from bgms.data.findings import listing
from bgms.errors import BgmsWarning, warn
from bgms.results.groups import Groups, assign_groups
from bgms.results.scales import on_scale

if TYPE_CHECKING:
    import xarray as xr

    from bgms.results.fit import Fit

Measure: TypeAlias = Literal[
    "strength", "expected_influence", "bridge_strength", "bridge_expected_influence"
]

_SCALES = {
    "strength": "strength Σ|ω|",
    "expected_influence": "expected influence Σω",
    "bridge_strength": "bridge strength Σ|ω|",
    "bridge_expected_influence": "bridge expected influence Σω",
}
_COLUMNS = ["mean", "sd", "lower", "upper", "p_most_central", "mcse", "ess", "rhat"]


def summary(fit: "Fit", measure: Measure, groups: Groups | None) -> pd.DataFrame:
    columns, _ = _compute(fit, measure, groups)
    table = pd.DataFrame(columns, index=fit._pairs.names.rename("variable"))[_COLUMNS]
    return on_scale(table, _SCALES[measure])


def draws(fit: "Fit", measure: Measure, groups: Groups | None) -> "xr.DataArray":
    import xarray as xr

    _, values = _compute(fit, measure, groups)
    coords = {**fit._chain_coords(), "variable": fit._pairs.names.to_numpy()}
    shaped = values.reshape([len(labels) for labels in coords.values()])
    return xr.DataArray(shaped, coords, list(coords), measure, {"scale": _SCALES[measure]})


def _compute(fit: "Fit", measure: Measure, groups: Groups | None) -> tuple[Any, Any]:
    choice("measure", measure, *_SCALES)
    if measure.startswith("bridge"):
        communities = _communities(fit, measure, groups)
    elif groups is None:
        communities = None
    else:
        raise ValueError(f'groups has no effect on {measure}. Did you mean "bridge_{measure}"?')
    types = dict.fromkeys(variable.type for variable in fit.data.variables)
    if len(types) > 1:
        warn(
            f"The variables differ in type ({', '.join(types)}). A weight is an effect per "
            "category or unit, so centralities are comparable only among variables on one scale.",
            BgmsWarning,
        )
    return _core.centrality(fit._core, measure.endswith("influence"), communities, Watcher())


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
