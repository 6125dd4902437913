"""What a report is asked for, and the results that several of its sections share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import pandas as pd

from bgms.arguments import flag
from bgms.checks import Calibration, PredictiveCheck, Sensitivity
from bgms.data import Level
from bgms.posterior import Posterior
from bgms.progress import Watcher
from bgms.results import centrality, edges, prediction
from bgms.results.centrality import Sum
from bgms.results.communities import Communities
from bgms.results.groups import Groups
from bgms.results.overall import Overall
from bgms.results.stability import Stability
from bgms.settings import Criteria

T = TypeVar("T")

STRENGTH = Sum("strength", None, "standardized")
# The replicates of the predictive check are the costliest part of a report.
_REPLICATES = PredictiveCheck.FEWEST_REPLICATES


@dataclass(frozen=True)
class Request:
    """The arguments of `Fit.report` and `Comparison.report`.

    `reading` has the lines of Python that make `data`, if they are known.
    """

    title: str | None = None
    groups: Groups | None = None
    criteria: Criteria = field(default_factory=Criteria)
    checks: bool = True
    sensitivity: Sensitivity | None = None
    power: pd.DataFrame | None = None
    overall: Overall | bool = False
    cores: int | None = None
    display_progress: bool = False
    reading: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        flag("checks", self.checks)
        for name, kind, source in (
            ("title", str | None, "text"),
            ("sensitivity", Sensitivity | None, "the result of prior_sensitivity_check()"),
            ("power", pd.DataFrame | None, "the result of power()"),
            ("overall", Overall | bool, "True, False or the result of overall()"),
        ):
            if not isinstance(given := getattr(self, name), kind):
                raise TypeError(f"{name} must be {source}, not {type(given).__name__}.")


class Network:
    """The results for one network: that of a fit, or of the `group` of a comparison.

    A check that cannot be made is the sentence that says why.
    """

    def __init__(self, posterior: Posterior, request: Request, group: Level | None = None) -> None:
        self.posterior, self.group, self._request = posterior, group, request
        self._seed: int = posterior.options["seed"]

    @cached_property
    def strength(self) -> pd.DataFrame:
        """By variable: its centrality, and the interval of its rank."""
        ranks = self.stability.ranks[["best_rank", "worst_rank"]]
        return centrality.summary(self.posterior, STRENGTH).join(ranks)

    @cached_property
    def stability(self) -> Stability:
        return Stability(self.posterior)

    @cached_property
    def predictability(self) -> pd.DataFrame | None:
        if self.posterior.withheld is not None:
            return None
        watcher = self.posterior.watcher()
        return prediction.predictability(self.posterior, None, prediction.DRAWS, watcher)

    @cached_property
    def calibration(self) -> Calibration | str:
        settings = (*Calibration.DEFAULTS, self._seed)
        return self._check(lambda watcher: Calibration(self.posterior, None, settings, watcher))

    @cached_property
    def predictive_check(self) -> PredictiveCheck | str:
        return self._check(
            lambda watcher: PredictiveCheck(self.posterior, _REPLICATES, self._seed, watcher)
        )

    def _check(self, run: Callable[[Watcher], T]) -> T | str:
        if not self._request.checks:
            return "It was not asked for."
        if self.posterior.withheld is not None:
            return "It needs the rows of the data, and this fit was saved without them."
        try:
            return run(self.posterior.watcher())
        except (ValueError, RuntimeError) as refusal:
            return f"It could not be made. {refusal}"


class Analysis:
    """A posterior with the results that its report draws on, each computed once."""

    def __init__(self, posterior: Posterior, request: Request) -> None:
        self.posterior, self.request = posterior, request

    @cached_property
    def edges(self) -> pd.DataFrame:
        """On the standardised scale, from the largest down; without weights, from the clearest."""
        table = edges.table(self.posterior, self.request.criteria, "standardized")
        sizes = table["mean"].abs() if "mean" in table else table["log_bf"]
        return table.loc[sizes.sort_values(ascending=False, kind="stable").index]

    @cached_property
    def communities(self) -> Communities:
        return Communities(self.posterior)

    @property
    def groups(self) -> Groups:
        """What colours the nodes and orders the matrix."""
        return self.communities if self.request.groups is None else self.request.groups

    @cached_property
    def networks(self) -> list[Network]:
        posterior, request = self.posterior, self.request
        groups = enumerate(posterior.groups)
        own = [Network(posterior.group(number), request, label) for number, label in groups]
        return own or [Network(posterior, request)]

    @cached_property
    def overall(self) -> Overall | None:
        posterior, request = self.posterior, self.request
        if isinstance(request.overall, Overall):
            return request.overall
        if not (request.overall and posterior.selects and posterior.withheld is None):
            return None
        seed = posterior.options["seed"]
        return Overall(posterior, request.criteria, None, seed, posterior.watcher())
