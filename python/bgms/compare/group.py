"""The network of one group in a comparison."""

import pandas as pd

from bgms.arguments import choice
from bgms.compare.posterior import ComparisonPosterior
from bgms.data import CodedTable
from bgms.fits.interactions import Interactions
from bgms.fits.predictive import Predictive
from bgms.fits.weights import Centralities
from bgms.posterior import Draws
from bgms.results import draws, edges
from bgms.results.edges import Scale
from bgms.terminal import printable


class GroupNetwork(Centralities, Interactions, Predictive):
    """The network of one group of a comparison, as `Comparison.group` returns it.

    A pair's weight is standardised by the same factor in all groups.

    Attributes
    ----------
    label
        The group.
    """

    def __init__(self, comparison: ComparisonPosterior, number: int) -> None:
        self._comparison, self._number = comparison, number
        self.label, self.posterior = comparison.groups[number], comparison.group(number).posterior

    def __reduce__(self) -> tuple[type["GroupNetwork"], tuple[ComparisonPosterior, int]]:
        return type(self), (self._comparison, self._number)

    def __repr__(self) -> str:
        rows = self._comparison.counts.by_group[self._number]
        return printable(f"<The network of group {self.label!r}, from {rows} rows>")

    @property
    def data(self) -> CodedTable:
        """Its coded rows."""
        return self.posterior.rows("data")

    def edges(self, *, scale: Scale = "standardized") -> pd.DataFrame:
        """Each weight with its 95% interval. A comparison does not test whether an edge exists."""
        table = edges.table(self._comparison.group(self._number), scale=scale)
        return self.posterior.captions.beside(table)

    def draws(self, name: str) -> Draws:
        """Every draw of the weights ("pairwise" or "standardized") or of the "main" effects."""
        return draws.draws(self.posterior, choice("name", name, "pairwise", "standardized", "main"))
