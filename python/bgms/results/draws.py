"""Every draw of a named quantity, and what the sampler reported of each."""

from typing import TYPE_CHECKING

import pandas as pd

from bgms import _core
from bgms.arguments import choice
from bgms.posterior import Draws, Posterior
from bgms.results import continuous

if TYPE_CHECKING:
    import xarray as xr

LACKING = {
    "theta": "Draws of 'theta' need edge selection with bgms.beta_bernoulli_prior().",
    "allocation": "Draws of 'allocation' need edge selection with bgms.sbm_prior().",
    "main": 'A Gaussian model has no main effects; see "residual_variance".',
}


def varying(posterior: Posterior) -> list[str]:
    """The names of the draws that vary in a fit, and from which all others follow."""
    schema = posterior.schema
    blocks = [
        "residual_variance" if name == continuous.DIAGONAL else name for name in schema.blocks
    ]
    families = schema.families if schema.selects else []
    return [*blocks, *families, *_core.hyperparameter_draws(posterior.core)]


def draws(posterior: Posterior, name: str) -> Draws:
    schema = posterior.schema
    arrays = [array for array in schema.blocks | schema.families if array != continuous.DIAGONAL]
    learned = _core.hyperparameter_draws(posterior.core)
    if len(networks := posterior.tested) > 1:
        standardized = {f"{network.name}_standardized": network.block for network in networks}
        derived = list(standardized)
    else:
        standardized = {"standardized": posterior.network.block}
        derived = [*standardized, *continuous.DRAWS, *LACKING]
    choice("name", name, *dict.fromkeys([*arrays, *learned, *derived]))
    if name in continuous.DRAWS:
        return continuous.Continuous(posterior).draws(name)
    if name in standardized:
        return of_array(posterior, standardized[name], standardized=True).rename(name)
    if name in arrays:
        return of_array(posterior, name)
    if name not in learned:
        raise ValueError(LACKING[name])
    indexes = [posterior.names] if name.endswith("allocation") else []
    return posterior.labelled(name, learned[name], *indexes)


def of_array(posterior: Posterior, name: str, standardized: bool = False) -> Draws:
    """The draws of a block or of a family."""
    values = posterior.values(name, standardized)
    return posterior.labelled(name, values, *posterior.schema.indexes(name))


def sample_stats(posterior: Posterior) -> "xr.Dataset":
    import xarray as xr

    coords = {"chain": range(posterior.options["chains"]), "draw": range(posterior.options["iter"])}
    statistics = posterior.core.statistics().items()
    return xr.Dataset({name: posterior.labelled(name, row) for name, row in statistics}, coords)


def zratio_counters(posterior: Posterior) -> pd.DataFrame | None:
    if (engine := posterior.core.plan().engine()) is None:
        return None
    table = pd.DataFrame({"method": engine.method(), **_core.zratio_counters(posterior.core)})
    return table.rename_axis("chain")


def zratio_diagnostics(posterior: Posterior) -> pd.DataFrame | None:
    table, usage = pd.DataFrame(_core.zratio_gauges(posterior.core)), zratio_counters(posterior)
    if table.empty or usage is None:
        return None
    table["block_sizes"] = [tuple(sizes) for sizes in _core.zratio_block_sizes(posterior.core)]
    return table.rename_axis("chain").join(usage)
