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
from bgms.results.headings import led_by
from bgms.results.text import in_prose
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
        error = "" if self.is_bound else f" (Monte Carlo error of its log: {self.mcse:.2f})"
        claim = self._question.claims[self.conclusion]
        return f"{claim}: the Bayes factor for {self._side} is {self._printed_bf}{error}."

    @property
    def _side(self) -> str:
        return f"{'some' if self.log_bf > 0 else 'no'} {self._question.edge}"

    @property
    def _printed_bf(self) -> str:
        """The Bayes factor for the `_side` that the evidence is on."""
        size = math.exp(abs(self.log_bf))
        return f"{'above ' * self.is_bound}{size:.{0 if size >= 10 else 1}f}"

    @property
    def finding_with_doubts(self) -> str:
        """The `finding` and any `warnings`, for a report."""
        return " ".join([self.finding, *map(in_prose, self.warnings)])

    def methods(self) -> str:
        """Sentences for a paper, to follow those of the fit."""
        edge = self._question.edge
        design = " Their design effect was raised until no pair's was over 1.25 times it."
        return (
            f"{self._question.tested} in chains of their own, in which all {edge}s shared one "
            "inclusion probability with a Beta(1, E) prior, where E is the number of tested pairs. "
            f"That gives even prior odds to some {edge} and to none."
            f"{design * self._has_design_effect} {self.finding}"
        )

    def to_frame(self) -> pd.DataFrame:
        """One row, with the conclusion, its evidence and the `methods`."""
        names = ("conclusion", "bf", "log_bf", "mcse", "is_bound")
        evidence = {name: [getattr(self, name)] for name in names}
        return pd.DataFrame(evidence | {"methods": [self.methods()]})

    def to_table(self) -> pd.DataFrame:
        """`to_frame`, led by the words and the number of the `finding`."""
        leading = {
            "Conclusion": [self._question.claims[self.conclusion]],
            "Evidence for": [self._side],
            "BF for that": [self._printed_bf],
        }
        return led_by(leading, self.to_frame())

    def __repr__(self) -> str:
        return textwrap.fill(printable(self.finding), 100)
