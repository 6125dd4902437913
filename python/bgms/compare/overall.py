"""One answer for a whole comparison."""

import math
import textwrap

import pandas as pd

from bgms import _core
from bgms.compare.differences import SIGNS
from bgms.compare.posterior import ComparisonPosterior
from bgms.errors import SamplerWarning, warn
from bgms.messages import Message
from bgms.results.edges import ESTIMATES, on_scale
from bgms.results.tables import format_table
from bgms.settings import Criteria

_SCALE = "global strength"
_CLAIMS = {
    "differ": "The networks differ",
    "equal": "The networks are equal",
    "undecided": "It is undecided whether the networks differ",
}


class Overall:
    """Whether the networks differ anywhere, from `Comparison.overall`.

    Attributes
    ----------
    log_bf, mcse
        The natural log of the Bayes factor for "some pair differs" against "none does", and its
        Monte Carlo error. Forced and forbidden pairs do not count.
    is_bound
        Whether the chains never left one side. The true `log_bf` is then further from zero, and
        `mcse` is NaN.
    conclusion
        "differ", "equal" or "undecided", at the `evidence_threshold`.
    counts
        The posterior probability of each number of differing pairs.
    strengths, strength_differences
        Each group's global strength, which sums the sizes of its standardised weights, and that of
        each `group` less that of each earlier `reference`.
    warnings
        Reasons to doubt the chains that gave the Bayes factor.
    """

    def __init__(
        self, posterior: ComparisonPosterior, criteria: Criteria, iter: int | None, seed: int
    ) -> None:
        posterior.rows("overall()")
        with posterior.watcher() as watcher:
            found = _core.overall(posterior.core, iter, seed, watcher)
        self._has_design_effect = posterior.core.plan().design_effect() is not None
        self.evidence_threshold = criteria.evidence_threshold
        self.log_bf: float = found["log_bf"]
        self.is_bound = found["mcse"] is None
        self.mcse: float = math.nan if self.is_bound else found["mcse"]
        is_decided = abs(self.log_bf) >= math.log(self.evidence_threshold)
        self.conclusion = ("differ" if self.log_bf > 0 else "equal") if is_decided else "undecided"
        self.counts = pd.Series(found["counts"], name="probability").rename_axis("differing pairs")

        groups = posterior.group_index
        self.strengths = on_scale(pd.DataFrame(found["strengths"], groups)[ESTIMATES], _SCALE)
        ends = pd.MultiIndex.from_tuples(
            [tuple(groups[end] for end in pair) for pair in found["ends"]],
            names=["group", "reference"],
        )
        differences = pd.DataFrame(found["differences"], ends)[ESTIMATES + SIGNS]
        self.strength_differences = on_scale(differences, _SCALE)
        self.warnings = tuple(
            Message("In the overall test: ", Message.around(entry["message"], entry["option"]))
            for entry in found["warnings"]
        )
        for message in self.warnings:
            warn(message, SamplerWarning)

    @property
    def bf(self) -> float:
        """The Bayes factor for some difference."""
        return math.exp(self.log_bf)

    @property
    def finding(self) -> str:
        """The conclusion and its evidence, in a sentence."""
        side = "some difference" if self.log_bf > 0 else "no difference"
        size = math.exp(abs(self.log_bf))
        evidence = f"{'above ' * self.is_bound}{size:.{0 if size >= 10 else 1}f}"
        error = "" if self.is_bound else f" (Monte Carlo error of its log: {self.mcse:.2f})"
        return f"{_CLAIMS[self.conclusion]}: the Bayes factor for {side} is {evidence}{error}."

    def methods(self) -> str:
        """Sentences for a paper, to follow those of the comparison."""
        design = " Their design effect was raised until no pair's was over 1.25 times it."
        return (
            "The networks were compared as wholes in chains of their own, in which all E "
            "differences shared one inclusion probability with a Beta(1, E) prior, so that no "
            "difference at all had a prior probability of one half."
            f"{design * self._has_design_effect} {self.finding}"
        )

    def __repr__(self) -> str:
        low, high = self.counts.cumsum().searchsorted([0.025, 0.975])
        mean = self.counts @ self.counts.index
        return "\n".join(
            [
                textwrap.fill(self.finding, 100),
                f"Pairs that differ: {mean:.1f} are expected (95% interval {low} to {high})",
                format_table(self.strengths),
                format_table(self.strength_differences),
            ]
        )
