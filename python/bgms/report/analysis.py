"""What a report is asked for, and the results that several of its sections share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import pandas as pd

from bgms.arguments import flag
from bgms.checks import Calibration, PredictiveCheck, Sensitivity
from bgms.posterior import Network
from bgms.results import centrality, edges, prediction
from bgms.results.centrality import Sum
from bgms.results.communities import Communities
from bgms.results.groups import Groups
from bgms.results.stability import Stability
from bgms.settings import Criteria, Emphasis

T = TypeVar("T")
Check = TypeVar("Check", bound=PredictiveCheck)

STRENGTH = Sum("strength", None, "standardized")


@dataclass(frozen=True)
class ReportOptions:
    """The arguments of `Fit.report`."""

    title: str | None
    groups: Groups | None
    criteria: Criteria
    checks: bool
    sensitivity: Sensitivity | None
    reading: Sequence[str]
    power: pd.DataFrame | None = None
    emphasis: Emphasis = field(default_factory=Emphasis)

    def __post_init__(self) -> None:
        flag("checks", self.checks)
        for name, kind, source in (
            ("title", str | None, "text"),
            ("sensitivity", Sensitivity | None, "the result of prior_sensitivity_check()"),
            ("reading", list | tuple, "a list of lines"),
            ("power", pd.DataFrame | None, "the result of power()"),
        ):
            if not isinstance(given := getattr(self, name), kind):
                raise TypeError(f"{name} must be {source}, not {type(given).__name__}.")


def bridged(options: ReportOptions) -> str:
    """What a sentence calls a division of the variables that does not come from the data."""
    if options.groups is None:
        return "the scales of the codebook"
    return "the groups of variables that were given"


class Analysis:
    """A network with the results that a report draws on, each computed once.

    `where` tells it from the others in a report, as " in women" does. A check that cannot be made
    is the sentence that says why.
    """

    def __init__(self, network: Network, options: ReportOptions, where: str = "") -> None:
        self.network, self.options, self.where = network, options, where
        self.posterior, self.criteria = network.posterior, options.criteria

    @cached_property
    def edges(self) -> pd.DataFrame:
        return edges.strongest_first(self.network, self.criteria)

    @cached_property
    def communities(self) -> Communities:
        return Communities(self.network)

    @property
    def groups(self) -> Groups:
        """The division that colours the nodes and orders the matrix."""
        given = self.posterior.scales if self.options.groups is None else self.options.groups
        return self.communities if given is None else given

    @cached_property
    def strength(self) -> pd.DataFrame:
        """By variable: its centrality, and the interval of its rank."""
        ranks = self.stability.ranks[["best_rank", "worst_rank"]]
        return centrality.summary(self.network, STRENGTH).join(ranks)

    @property
    def bridged(self) -> str:
        """What a sentence calls the `groups`."""
        if isinstance(self.groups, Communities):
            return "the communities that were found in these same data"
        return bridged(self.options)

    @cached_property
    def stability(self) -> Stability:
        return Stability(self.network)

    @cached_property
    def predictability(self) -> pd.DataFrame | None:
        return None if self.posterior.withheld else prediction.predictability(self.posterior)

    @cached_property
    def calibration(self) -> Calibration | str:
        settings = (*Calibration.DEFAULTS, self.posterior.seed)
        return self._check(lambda: Calibration(self.posterior, None, settings))

    @cached_property
    def predictive_check(self) -> PredictiveCheck | str:
        return self.replicated(PredictiveCheck)

    def run_checks(self) -> list[object]:
        return [self.predictive_check, self.calibration]

    def run_predictability_and_checks(self) -> list[object]:
        return [self.predictability, *self.run_checks()]

    def replicated(self, check: type[Check]) -> Check | str:
        """A predictive check with few replicates, since they are the costliest part of a report."""
        posterior = self.posterior
        return self._check(lambda: check(posterior, check.FEWEST_REPLICATES, posterior.seed))

    def _check(self, run: Callable[[], T]) -> T | str:
        if not self.options.checks:
            return "It was not asked for."
        if self.posterior.withheld is not None:
            return "It needs the rows of the data, and this fit was saved without them."
        try:
            return run()
        except (ValueError, RuntimeError) as refusal:
            return f"It could not be made. {refusal}"
