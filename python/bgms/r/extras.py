"""What the R package needs of an object, beyond that object's own methods."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import pandas as pd

from bgms.fits.edges import Edges
from bgms.fits.run import Run
from bgms.loading import load
from bgms.r.messages import in_r

MOST_NUMBERS = 50_000_000
"""R holds a saved copy of a fit whose draws have at most this many numbers, which is 400 MB."""


def text(value: object) -> str:
    return in_r(repr(value))


def members(value: object) -> list[str]:
    return [name for name in dir(value) if not name.startswith("_")]


def is_small(fit: Run) -> bool:
    options, blocks = fit.posterior.options, fit.posterior.schema.blocks.values()
    return bool(options["chains"] * options["iter"] * sum(x.size for x in blocks) <= MOST_NUMBERS)


def saved(fit: Run) -> bytes:
    """The file that `save` writes. On its way it lies in a folder that only this user can read."""
    with TemporaryDirectory() as folder:
        fit.save(file := Path(folder, "fit.nc"))
        return file.read_bytes()


def opened(content: bytes) -> Any:
    with TemporaryDirectory() as folder:
        (file := Path(folder, "fit.nc")).write_bytes(content)
        return load(file)


def without_rows(fit: Run) -> Any:
    if not isinstance(fit, Run):
        raise TypeError("without_rows takes a whole fit.")
    with TemporaryDirectory() as folder:
        fit.save(file := Path(folder, "fit.nc"), data=False)
        return load(file)


def weight_matrix(network: Any, **options: Any) -> pd.DataFrame:
    """The weights of `to_networkx`, or all those of a network whose edges are not tested."""
    weights = getattr(network, "standardized", None)
    if not isinstance(weights, pd.DataFrame) or not weights.index.equals(weights.columns):
        raise ValueError(
            "This has no single network of weights. Choose one, as in fit$temporal, "
            'fit$group("a") or fit$at(age = 70).'
        )
    if isinstance(network, Edges):
        graph = network.to_networkx(**options)
        return pd.DataFrame(nx.to_pandas_adjacency(graph, list(weights.index)))
    if options.pop("graph", "all") != "all" or options:
        raise ValueError("The edges of this network are not tested, so it takes no options.")
    return weights
