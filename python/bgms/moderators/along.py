"""The weights of pairs at several values of one moderator."""

from collections.abc import Iterable, Sequence
from itertools import product

import pandas as pd

from bgms import _core
from bgms.moderators.moderator import Factor, Moderator
from bgms.moderators.posterior import WithModerators
from bgms.results import edges
from bgms.results.edges import Common
from bgms.results.graphs import in_graph
from bgms.settings import Criteria

# The columns for the values of a moderator and, in a product, of its second covariate. They are
# not named after the covariates, which could be called "mean" or "a".
VALUES = ("value", "second_value")


def axes_of(moderator: Moderator) -> Sequence[Factor]:
    """Its covariates, from the one that a figure runs along: a number, if there is one."""
    return sorted(moderator.factors, key=lambda factor: factor.is_categorical)


def moderated_pairs(
    posterior: WithModerators, moderator: Moderator, criteria: Criteria
) -> list[int]:
    """The pairs that are moderated, or all if none was tested; the largest change comes first."""
    table = edges.strongest_first(posterior.networks[moderator.network], criteria)
    return list(table.index[in_graph(table, "present")])


def weights_along(
    posterior: WithModerators,
    moderator: Moderator,
    pairs: Iterable[int],
    count: int,
    scale: Common,
) -> pd.DataFrame:
    """A row for each pair and value. A number has `count` values, and other moderators their means.

    ``attrs["moderators"]`` names the covariate of each column of `VALUES`.
    """
    factors, is_standardized = axes_of(moderator), edges.is_standardized(scale)
    grids = [factors[0].grid(count), *(factor.typical() for factor in factors[1:])]
    codes = [point[::-1] for point in product(*grids[::-1])]
    points = [[(str(x.name), code) for x, code in zip(factors, at, strict=True)] for at in codes]
    values = [[x.value(code) for x, code in zip(factors, at, strict=True)] for at in codes]
    ends, signed, rows = posterior.network.pairs.ends, posterior.network.signed, []
    with posterior.watcher() as watcher:
        for pair in pairs:
            found = _core.weight_along(posterior.core, pair, points, is_standardized, watcher)
            estimates = zip(values, *(found[name] for name in edges.ESTIMATES), strict=True)
            first = (ends["a"][pair], ends["b"][pair], signed[pair])
            rows += [(*first, *at, *rest) for at, *rest in estimates]
    columns = ["a", "b", "signed", *VALUES[: len(factors)], *edges.ESTIMATES]
    table = pd.DataFrame(rows, columns=columns).drop(columns=["signed"] if signed.all() else [])
    table.attrs["moderators"] = [factor.name for factor in factors]
    return edges.on_scale(table, edges.STANDARDIZED if is_standardized else edges.WEIGHT)
