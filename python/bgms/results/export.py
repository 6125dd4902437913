"""A fit as ArviZ reads it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bgms import _core

if TYPE_CHECKING:
    from bgms.results.shared import Results


def to_arviz(fit: "Results", var_names: str | Sequence[str] | None) -> Any:
    import xarray as xr

    try:
        import arviz
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_arviz needs ArviZ: pip install 'bgms-rs[arviz]'") from error

    names = [var_names] if isinstance(var_names, str) else var_names or fit._drawn
    # ArviZ takes every coordinate for a dimension, so the ends of the edges stay behind.
    posterior = xr.Dataset({name: fit.draws(name).reset_coords(drop=True) for name in names})
    groups = {"posterior": posterior, "sample_stats": fit.sample_stats}
    source = {"inference_library": "bgms", "inference_library_version": _core.VERSION}
    tree = xr.DataTree.from_dict({name: data.assign_attrs(source) for name, data in groups.items()})
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree
