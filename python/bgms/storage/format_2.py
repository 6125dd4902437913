"""The frozen reader of format 2, which brings such a file to format 3."""

import json
from typing import TYPE_CHECKING

from bgms import _core
from bgms.posterior import Posterior
from bgms.storage import format_3

if TYPE_CHECKING:
    import xarray as xr


def read(dataset: "xr.Dataset") -> Posterior:
    model, settings, variables, design = (
        json.loads(dataset.attrs[name]) for name in ("model", "settings", "variables", "design")
    )
    if design["covariates"]:
        settings["covariate_shape"] = "linear"
    discrete = [variable for variable in variables if variable["kind"] != "continuous"]
    if design["covariates"] and "comparison" in model and len(discrete) == 1:
        # The effects on the one discrete variable were written once for every variable.
        for name in ("baseline_covariate_effect", "covariate_effect"):
            effects = dataset[name].variable
            dimensions = (*effects.dims[:2], "discrete_variable", *effects.dims[3:])
            dataset = dataset.assign({name: (dimensions, effects[:, :, :1].to_numpy())})
    model, sampler = _core.settings_of_format_2(model, json.loads(dataset.attrs["sampler"]))
    upgraded = {"model": model, "sampler": sampler, "settings": settings}
    return format_3.read(
        dataset.assign_attrs({name: json.dumps(upgraded[name]) for name in upgraded})
    )
