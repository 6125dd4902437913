"""One network of a posterior. Edge tables, centrality, plots and exports are functions of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.posterior.labels import Pairs
from bgms.settings import Criteria

if TYPE_CHECKING:
    from bgms.posterior.value import Posterior


@dataclass(frozen=True, kw_only=True)
class Wording:
    """How tables, figures and reports speak of a network. The defaults suit ordinary edges."""

    # What tells it from the other networks of its fit, if its name does not.
    title: str | None = None
    weight: str = "weight"
    edge: str = "an edge"
    # The name of a scale for these weights, given its usual name.
    scale: Callable[[str], str] = str
    # The verdicts that have other words here. Tables show those in a column `conclusion`.
    conclusions: Mapping[str, str] = field(default_factory=dict)
    if_present: str = "the edge is present"
    # What forced pairs, and forbidden ones, are taken to be.
    if_known: tuple[str, str] = ("to be edges", "to be no edges")
    # The subject of the counts of verdicts, and any lines that follow them.
    tallied: str = "Edges"
    caveats: tuple[str, ...] = ()
    # Maps each family with an indicator per variable to what it tests, such as "main effects".
    by_variable: Mapping[str, str] = field(default_factory=dict)
    strongest: str = "The largest standardised weights, with 95% credible intervals"
    untested: str = "No edge selection: every weight is estimated, and none is tested"
    # Why a plot of one weight is refused, if a pair has several.
    several_weights: str = "A pair has several weights in this network, so none is drawn."
    selection_option: str = "edge_selection"
    # What follows the number in "a design effect of 1.50".
    design_effect_for: str = ""

    def verdict(self, verdict: str) -> str:
        return self.conclusions.get(verdict, verdict)


@dataclass(frozen=True, eq=False)
class Network:
    """A `block` of weights over pairs, and the `family` of indicators that tests them, if any.

    If its weights are changes to those of another network, that is its `baseline`.
    """

    posterior: "Posterior"
    name: str
    block: str
    family: str | None
    wording: Wording = Wording()
    baseline: "Network | None" = None

    @property
    def title(self) -> str:
        return self.wording.title or self.name

    @property
    def pairs(self) -> Pairs:
        return self.posterior.schema.pairs_of(self.block)

    @property
    def selects(self) -> bool:
        """Whether its indicators were sampled."""
        return self.family is not None and self.posterior.selects

    @property
    def families(self) -> list[str]:
        """Its `family`, and any that test its variables. Their indicators follow each other."""
        return [] if self.family is None else [self.family, *self.wording.by_variable]

    @property
    def known(self) -> dict[int, bool]:
        """Its known pairs by number: True for a forced pair, and False for a forbidden one."""
        return {} if self.family is None else self.posterior.known_in(self.family)

    @property
    def has_one_weight(self) -> bool:
        """Whether a pair has one weight, and not several under one indicator."""
        return self.posterior.schema.blocks[self.block].ndim == 1

    @property
    def signed(self) -> NDArray[np.bool_]:
        """Whether each pair's edge has a sign. The weight of one that has none is its size."""
        unsigned = self.posterior.schema.unsigned.get(self.name, [])
        return ~np.isin(np.arange(len(self.pairs)), unsigned)

    def estimates(self, standardized: bool = False) -> pd.DataFrame:
        """A row for each pair. With several weights to a pair, the pairs repeat for each."""
        return self.posterior.estimates(self.block, standardized)

    def evidence(self, criteria: Criteria = Criteria()) -> pd.DataFrame:
        """A row for the indicator of each pair."""
        if self.family is None:
            raise ValueError(f"The network {self.name!r} is estimated, but not tested.")
        return self.posterior.evidence(self.family, criteria)

    def scale_name(self, scale: str) -> str:
        return self.wording.scale(self.posterior.qualified(scale))
