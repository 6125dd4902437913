"""All the plots of a network: those of its edges, and those of its sums and ranks."""

from bgms.plots.accessor import EdgePlots
from bgms.plots.canvas import AxesLike, Drawing, Width
from bgms.plots.intervals import draw_intervals, draw_ranks, draw_together, row_labels
from bgms.plots.structures import draw_exceedance
from bgms.results import centrality
from bgms.results.centrality import Measure, Sum
from bgms.results.edges import Common
from bgms.results.groups import Groups
from bgms.results.stability import Ranked, Stability

_STRENGTHS: tuple[Measure, ...] = ("out_strength", "in_strength", "strength")


class Plots(EdgePlots):
    """``fit.plot()`` draws the evidence, and ``fit.plot.network()`` and so on draw the rest.

    Every plot returns a `Drawing`. It takes a `width`, which is "one-column" (85 mm), "two-column"
    (178 mm) or a number of inches; or else `ax`, the matplotlib axes for each of its panels.
    """

    def centrality(
        self,
        measure: Measure | None = None,
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The centrality of each variable with its 95% interval. See `Fit.centrality`.

        The default is the strength or, in a directed network, both the out- and the in-strength.
        """
        network, target = self._network, self._target(width, ax)
        if measure is None and network.pairs.ordered:
            outward, inward, both = (Sum(name, groups, scale) for name in _STRENGTHS)
            tables = {
                "out-strength: arrows that leave it": centrality.summary(network, outward),
                "in-strength: arrows that reach it": centrality.summary(network, inward),
            }
            title = "Centrality, without self-loops"
            return draw_together(tables, title, network.scale_name(both.name), target)
        asked = Sum("strength" if measure is None else measure, groups, scale)
        table = centrality.summary(network, asked).dropna(subset="mean")
        return draw_intervals(table, "Centrality", target)

    def stability(
        self,
        measure: Ranked = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        top: int | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The probability that each variable or edge exceeds each other. See `Fit.stability`."""
        found = Stability(self._network, measure, groups, scale, top)
        target = self._target(width, ax)
        labels, is_of_pairs = row_labels(found.ranks, target), "a" in found.ranks
        total = len(self._network.pairs.first if is_of_pairs else self._names)
        count = f"all {total}" if len(labels) == total else f"the {len(labels)} highest of {total}"
        return draw_exceedance(found.exceeds, labels, found.scale, target).captioned(
            f"The probability that a row exceeds a column in {found.scale}, for {count} "
            f"{'pairs' if is_of_pairs else 'variables'}."
        )

    def ranks(
        self,
        measure: Ranked = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "standardized",
        top: int | None = None,
        width: Width = None,
        ax: AxesLike = None,
    ) -> Drawing:
        """The rank of each variable or edge with its 95% interval. See `Fit.stability`."""
        ranks = Stability(self._network, measure, groups, scale, top).ranks
        return draw_ranks(ranks, self._target(width, ax))
