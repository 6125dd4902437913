"""One answer for a whole comparison."""

import pandas as pd

from bgms import _core
from bgms.compare.differences import SIGNS
from bgms.compare.posterior import ComparisonPosterior
from bgms.results.edges import ESTIMATES, on_scale
from bgms.results.overall import OverallTest, Question
from bgms.results.tables import format_table
from bgms.settings import Criteria

_SCALE = "global strength"
_QUESTION = Question(
    edge="difference",
    claims={
        "differ": "The networks differ",
        "equal": "The networks are equal",
        "undecided": "It is undecided whether the networks differ",
    },
    counted="differing pairs",
    tested="The networks were compared as wholes",
)


class Overall(OverallTest):
    """Whether the networks differ anywhere, from `Comparison.overall`.

    Attributes
    ----------
    log_bf, mcse
        The natural log of the Bayes factor for "some pair differs" against "none does", and its
        Monte Carlo error. Forced and forbidden pairs do not count.
    is_bound
        Whether every draw favoured the same hypothesis. The real evidence is then stronger than
        `log_bf` says, and `mcse` is NaN.
    conclusion
        "differ", "equal" or "undecided", at the `evidence_threshold`.
    counts
        The probability of each number of differing pairs. This test has its own prior, which
        expects about one, so do not compare it with the sum of the fit's inclusion probabilities.
    strengths, strength_differences
        Each group's global strength, which adds up the sizes of its standardised weights, and that
        of each `group` minus that of each earlier `reference`.
    warnings
        Reasons to doubt the chains that gave the Bayes factor.
    """

    def __init__(
        self, posterior: ComparisonPosterior, criteria: Criteria, iter: int | None, seed: int
    ) -> None:
        posterior.rows("overall()")
        with posterior.watcher() as watcher:
            found = _core.overall(posterior.core, iter, seed, watcher)
        super().__init__(posterior, found, criteria, _QUESTION)

        groups = posterior.group_index
        self.strengths = on_scale(pd.DataFrame(found["strengths"], groups)[ESTIMATES], _SCALE)
        ends = pd.MultiIndex.from_tuples(
            [tuple(groups[end] for end in pair) for pair in found["ends"]],
            names=["group", "reference"],
        )
        differences = pd.DataFrame(found["differences"], ends)[ESTIMATES + SIGNS]
        self.strength_differences = on_scale(differences, _SCALE)

    def __repr__(self) -> str:
        tables = map(format_table, [self.strengths, self.strength_differences])
        return "\n".join([super().__repr__(), *tables])
