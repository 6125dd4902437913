"""One answer for a whole family of indicators: is any of them on?"""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bgms.errors import SamplerWarning, warn
from bgms.messages import Message
from bgms.posterior import Posterior
from bgms.settings import Criteria
from bgms.terminal import printable


@dataclass(frozen=True, kw_only=True)
class Question:
    """How an overall test speaks of what it weighs.

    `claims` has a sentence for each conclusion: for some `edge`, for none, and for "undecided".
    """

    edge: str
    claims: Mapping[str, str]
    # What the pairs that have an edge are called in `counts`.
    counted: str
    # The words before "in chains of their own" in the methods.
    tested: str


class OverallTest:
    """The evidence for some pair against none, as the core has `found` it."""

    def __init__(
        self, posterior: Posterior, found: Mapping[str, Any], criteria: Criteria, question: Question
    ) -> None:
        self._question = question
        self._has_design_effect = posterior.core.plan().design_effect() is not None
        self.evidence_threshold = criteria.evidence_threshold
        self.log_bf: float = found["log_bf"]
        self.is_bound = found["mcse"] is None
        self.mcse: float = math.nan if self.is_bound else found["mcse"]
        some, none, undecided = question.claims
        is_decided = abs(self.log_bf) >= math.log(self.evidence_threshold)
        self.conclusion = (some if self.log_bf > 0 else none) if is_decided else undecided
        self.counts = pd.Series(found["counts"], name="probability").rename_axis(question.counted)
        self.warnings = tuple(
            Message("In the overall test: ", Message.around(entry["message"], entry["option"]))
            for entry in found["warnings"]
        )
        for message in self.warnings:
            warn(message, SamplerWarning)

    @property
    def bf(self) -> float:
        """The Bayes factor for some pair against none."""
        return math.exp(self.log_bf)

    @property
    def finding(self) -> str:
        """The conclusion and its evidence, in a sentence."""
        side = f"{'some' if self.log_bf > 0 else 'no'} {self._question.edge}"
        size = math.exp(abs(self.log_bf))
        evidence = f"{'above ' * self.is_bound}{size:.{0 if size >= 10 else 1}f}"
        error = "" if self.is_bound else f" (Monte Carlo error of its log: {self.mcse:.2f})"
        claim = self._question.claims[self.conclusion]
        return f"{claim}: the Bayes factor for {side} is {evidence}{error}."

    def methods(self) -> str:
        """Sentences for a paper, to follow those of the fit."""
        edge = self._question.edge
        design = " Their design effect was raised until no pair's was over 1.25 times it."
        return (
            f"{self._question.tested} in chains of their own, in which all E {edge}s shared one "
            f"inclusion probability with a Beta(1, E) prior, so that no {edge} at all had a prior "
            f"probability of one half.{design * self._has_design_effect} {self.finding}"
        )

    def to_frame(self) -> pd.DataFrame:
        """One row, with the conclusion, its evidence and the `methods`."""
        names = ("conclusion", "bf", "log_bf", "mcse", "is_bound")
        evidence = {name: [getattr(self, name)] for name in names}
        return pd.DataFrame(evidence | {"methods": [self.methods()]})

    def __repr__(self) -> str:
        return textwrap.fill(printable(self.finding), 100)
