"""The frozen reader of format 1, which version 0.1.0 wrote."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bgms import _core
from bgms.data import CodedTable, Strata, Variable
from bgms.posterior import Posterior
from bgms.progress import Watcher

if TYPE_CHECKING:
    import xarray as xr

# A comparison recorded these too, though it had no such options.
_OF_NETWORKS = (
    *("means_prior", "precision_scale_prior", "delta", "precision_graph_prior"),
    *("zratio_method", "zratio_gauge_sweeps", "standardize"),
)


def read(dataset: "xr.Dataset") -> Posterior:
    variables = tuple(
        Variable(column["name"], column["kind"], tuple(column["levels"]), column["baseline"])
        for column in json.loads(dataset.attrs["variables"])
    )
    values, kept = dataset["values"].to_numpy(), dataset["kept"].to_numpy().astype(bool)
    index = pd.Index(dataset["index"].to_numpy()) if "index" in dataset else None
    data = CodedTable(variables, values, kept, tuple(dataset["missing"].to_numpy().tolist()), index)
    ends = np.cumsum(dataset["chain_length"].to_numpy())[:-1]
    chains = [part.tobytes() for part in np.split(dataset["chains"].to_numpy(), ends)]
    core = _core.from_format_1(dataset["plan"].to_numpy().tobytes(), chains, Watcher())
    groups = tuple(json.loads(dataset.attrs["context"]).get("groups", ()))
    asked = _coding(data) | json.loads(dataset.attrs["settings"])
    if not groups:
        return Posterior(core, data, asked | {"margins": "gaussian"})
    asked = {name: value for name, value in asked.items() if name not in _OF_NETWORKS}
    membership = np.array(core.plan().settings()[0]["comparison"]["membership"], np.intp)
    data = replace(data, strata=Strata(groups, membership))
    return Posterior(core, data, asked | {"difference_standardized": False})


def _coding(data: CodedTable) -> dict[str, Any]:
    """The options that code the columns as they were. The codes for no answer were not recorded."""
    variables = data.variables
    return {
        "columns": [column.name for column in variables],
        "variable_type": {column.name: column.kind for column in variables},
        "baseline_category": {
            column.name: column.levels[column.baseline]
            for column in variables
            if column.baseline is not None
        },
        "levels": {column.name: list(column.levels) for column in variables if column.levels},
        "na_action": "impute" if np.isnan(data.values).any() else "listwise",
    }
