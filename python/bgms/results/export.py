"""A fit as ArviZ reads it."""

from collections.abc import Sequence
from typing import Any

from bgms import _core
from bgms.posterior import Draws, Posterior
from bgms.results.draws import draws, sample_stats, varying

# ArviZ 1 stacks draws into a table whose dimensions are "variable" and "column".
_DIMENSIONS = {"variable": "node"}
# These cover only the continuous variables. On a shared dimension, NaN would fill in the others.
_CONTINUOUS_DIMENSIONS = {
    "residual_variance": {"variable": "continuous_node"},
    "partial_correlation": {"edge": "continuous_edge"},
    "precision": {"row": "row_node", "column": "column_node"},
}


def to_arviz(posterior: Posterior, var_names: str | Sequence[str] | None) -> Any:
    import xarray as xr

    try:
        import arviz
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_arviz needs ArviZ: pip install 'bgms-rs[arviz]'") from error

    names = [var_names] if isinstance(var_names, str) else var_names or varying(posterior)
    arrays = xr.Dataset({name: _for_arviz(draws(posterior, name)) for name in names})
    groups = {"posterior": arrays, "sample_stats": sample_stats(posterior)}
    source = {"inference_library": "bgms", "inference_library_version": _core.VERSION}
    tree = xr.DataTree.from_dict({name: data.assign_attrs(source) for name, data in groups.items()})
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def _for_arviz(array: Draws) -> Draws:
    # ArviZ takes every coordinate for a dimension, so the ends of the edges stay behind.
    array = array.reset_coords(drop=True)
    names = _CONTINUOUS_DIMENSIONS.get(str(array.name), _DIMENSIONS)
    return array.rename({old: new for old, new in names.items() if old in array.dims})
