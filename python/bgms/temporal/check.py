"""The posterior predictive check of a fit over time."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd

from bgms import _core
from bgms.checks.predictive import Checked, PredictiveCheck
from bgms.posterior import Posterior
from bgms.progress import Watcher

# What it suggests if a family fails.
_CAUSES = {
    "proportions": "The model does not spread the answers over the categories as people do.",
    "quantiles": "The answers have tails or heaps that the model lacks.",
    "correlations": "The variables move together in a way that the networks miss.",
    "lag_1": "The self-loops miss how much carries over from one step to the next.",
    "lag_2": "Higher values mean that more carries over than one lag explains, as with slow "
    "drift or measurement error. Temporal edges can then stand in for the longer memory.",
    "overnight": "The model carries nothing over the night. Higher values mean that people have "
    "good and bad stretches of days, which it takes for self-loops and can take for other edges.",
    "own_trends": "Higher values mean that some people rise while others fall, which the model "
    "takes for self-loops and can take for other edges.",
    "means": "People's usual levels are not spread as the model has them.",
    "spreads": "The model misses how much people differ in how much they vary.",
    "never_vary": "Higher values mean that more people keep to one answer than the model expects.",
}


class TemporalCheck(PredictiveCheck):
    """Statistics of a study, beside those of new people who have its schedule and missing cells.

    It has the attributes of `PredictiveCheck`. Every statistic pools all people. The families are
    those of these that the study can show:

    - "proportions" of categories, and "quantiles" of continuous variables;
    - "correlations" within people, at the same step;
    - "lag_1", "lag_2" and "overnight": a variable's correlation, within people, with itself one
      and two steps before, and with the last answer of the day before;
    - "own_trends": the share of a person's variance that a line of their own explains;
    - "means" and "spreads": the sd over people of their means and their sds, in sds of the data;
    - "never_vary": the share of people who always give the same answer.
    """

    TITLES: ClassVar[Mapping[str, str]] = {
        "proportions": "Category proportions",
        "quantiles": "Quantiles",
        "correlations": "Same-step correlations",
        "lag_1": "Lag-1 autocorrelations",
        "lag_2": "Lag-2 autocorrelations",
        "overnight": "Overnight correlations",
        "own_trends": "Personal trends",
        "means": "SDs of people's means",
        "spreads": "SDs of people's SDs",
        "never_vary": "Shares who never vary",
    }
    CONSEQUENCES: ClassVar[Mapping[str, str]] = {
        **PredictiveCheck.CONSEQUENCES,
        **dict.fromkeys(
            ["lag_1", "lag_2", "overnight", "own_trends"],
            "The model misses part of how answers carry over in time, so self-loops and small "
            "temporal edges may stand in for slower change.",
        ),
        **dict.fromkeys(
            ["means", "spreads", "never_vary"],
            "People differ in ways that the model misses, so the edges are averages that may fit "
            "some people badly, and their intervals may be too narrow.",
        ),
    }

    def diagnosis(self, family: str) -> list[str]:
        """For a `family` that failed: where it did, and what that suggests."""
        is_located = not self.tables[family]["covered"].all()
        return [self.outside(family, self.noun(family))] * is_located + [_CAUSES[family]]

    def _replicate(self, posterior: Posterior, draws: int, seed: int, watcher: Watcher) -> Checked:
        return _core.check_people(posterior.core, draws, seed, watcher)

    def _labels(self, family: str, posterior: Posterior) -> "pd.Index[Any]":
        is_shared = family in PredictiveCheck.TITLES
        return super()._labels(family, posterior) if is_shared else posterior.names

    def _remarks(self) -> list[str]:
        return [line for family in self.failed for line in self.diagnosis(family)]
