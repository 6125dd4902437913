"""How sure the order of the variables, or of the edges, is."""

from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from bgms import _core
from bgms.arguments import choice, whole
from bgms.posterior import Network
from bgms.results import edges
from bgms.results.centrality import Measure, Sum, measures
from bgms.results.edges import Common, is_standardized
from bgms.results.groups import Groups
from bgms.results.tables import format_table, format_title

OfEdges: TypeAlias = Literal["weight", "absolute_weight"]
Ranked: TypeAlias = Measure | OfEdges

CLEAR = 0.95
_EDGES_COMPARED = 25


class Stability:
    """The posterior of the order of some variables or edges, which are listed from the top down.

    Attributes
    ----------
    exceeds
        The probability that the row's is higher than the column's. It and its mirror add up to less
        than 1 if the two can tie, as absent edges do.
    ranks
        The posterior `mean`, the mean `rank` among all variables or all pairs, with 1 for the
        highest, and its 95% interval from `best_rank` to `worst_rank`. Those that tie in a draw
        span all the places that they share.
    scale
        The name of what is ranked.
    """

    def __init__(
        self,
        network: Network,
        measure: Ranked = "strength",
        groups: Groups | None = None,
        scale: Common = "standardized",
        top: int | None = None,
    ) -> None:
        top = None if top is None else whole("top", top, 1)
        choice("measure", measure, *measures(network), *get_args(OfEdges))
        posterior = network.posterior
        source, watcher = (posterior.core, network.name), posterior.watcher()
        if measure == "weight" or measure == "absolute_weight":
            if groups is not None:
                raise ValueError(f"groups has no effect on {measure}.")
            signed, standardized = measure == "weight", is_standardized(scale)
            table = edges.table(network, scale=scale)
            pairs = table["mean"].abs().nlargest(top or _EDGES_COMPARED).index.tolist()
            columns, exceeds = _core.rank_edges(*source, pairs, signed, standardized, watcher)
            ends = {end: names[pairs] for end, names in network.pairs.ends.items()}
            ranks = pd.DataFrame({**ends, **columns}, network.pairs.labels[pairs])
            self.scale: str = "absolute " * (not signed) + table.attrs["scale"]
            self.scale += ", or size where it has no sign" * (signed and not network.signed.all())
        else:
            asked = Sum(measure, groups, scale)
            columns, exceeds = _core.rank_variables(*source, asked.terms(network), watcher)
            ranks = pd.DataFrame(columns, posterior.names)
            self.scale = asked.name_in(network)
        order = np.argsort(ranks["rank"].to_numpy(), kind="stable")
        # A variable whose edges all lack a sign has no expected influence.
        order = order[np.isfinite(ranks["mean"].to_numpy()[order])][:top]
        self.ranks = edges.on_scale(ranks.iloc[order], self.scale)
        labels = self.ranks.index
        self.exceeds = pd.DataFrame(exceeds[np.ix_(order, order)], labels, labels.rename(None))

    @property
    def clear(self) -> tuple[int, int]:
        """In how many comparisons one exceeds the other with probability 0.95, and of how many."""
        count = len(self.exceeds)
        return int((self.exceeds.to_numpy() >= CLEAR).sum()), count * (count - 1) // 2

    def __repr__(self) -> str:
        ranks = self.ranks[["mean", "rank", "best_rank", "worst_rank"]].rename_axis(columns=None)
        clear, comparisons = self.clear
        return (
            f"{format_title(f'Ranks by {self.scale}, with 95% credible intervals')}\n"
            f"{format_table(ranks.rename_axis(None))}\n"
            f"In {clear} of the {comparisons} comparisons, one is higher with probability {CLEAR} "
            "or more (see .exceeds)."
        )
