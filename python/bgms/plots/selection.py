"""Which variables, groups and edges a plot of a network shows."""

from collections.abc import Iterable

import pandas as pd

from bgms.arguments import whole
from bgms.data import Name
from bgms.data.findings import listing
from bgms.posterior import Network, Posterior
from bgms.results import edges as tables
from bgms.results import prediction
from bgms.results.edges import Scale
from bgms.results.groups import Groups, members
from bgms.settings import Criteria


def chosen(posterior: Posterior, variables: Iterable[Name] | None) -> list[Name]:
    every = posterior.data.names
    names = every if variables is None else prediction.listed(variables, every)
    if len(names) < 2:
        raise ValueError(f"variables must list at least two, not {listing(names)} alone.")
    return names


def node_groups(posterior: Posterior, groups: Groups | None, names: list[Name]) -> Groups | None:
    """The `groups` of these names, by default the scales of the codebook."""
    groups = posterior.scales if groups is None else groups
    return None if groups is None else members(groups, posterior.data.names, names) or None


def among(edges: pd.DataFrame, names: list[Name]) -> pd.DataFrame:
    """The rows of an edge table with both ends in `names`."""
    return edges[edges["a"].isin(names) & edges["b"].isin(names)]


def all_edges(
    network: Network, criteria: Criteria, scale: Scale, names: list[Name]
) -> pd.DataFrame:
    """The edge table of every pair of `names`."""
    edges = among(tables.table(network, criteria, scale), names)
    if len(edges) < len(among(pd.DataFrame(network.pairs.ends), names)):
        raise ValueError(
            f"Only some pairs have a {edges.attrs['scale']}, so it cannot show the whole "
            'network. Use scale="standardized", or plot.intervals() for those pairs.'
        )
    return edges


def largest(edges: pd.DataFrame, top: int) -> tuple[pd.DataFrame, str]:
    """The `top` edges of the largest size, and a title for them.

    Self-loops would crowd out the others, so they come in addition.
    """
    is_loop = edges["a"] == edges["b"]
    sizes = edges["mean"][~is_loop].abs()
    shown = edges.loc[[*edges.index[is_loop], *sizes.nlargest(whole("top", top, 1)).index]]
    if len(shown) == len(edges):
        return shown, "All pairs"
    if is_loop.any():
        return shown, f"The self-loops, and the {top} largest of {len(sizes)} other pairs"
    return shown, f"The {top} largest of {len(sizes)} pairs"
