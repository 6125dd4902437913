"""Whether a moderator changes any weight at all."""

from bgms import _core
from bgms.moderators.moderator import Moderator
from bgms.moderators.posterior import WithModerators
from bgms.results.overall import OverallTest, Question
from bgms.settings import Criteria


class OverallModeration(OverallTest):
    """Whether one moderator changes the network anywhere, from `Moderation.overall`.

    Attributes
    ----------
    moderator
        Its name.
    log_bf, mcse
        The natural log of the Bayes factor for "some weight changes" against "none does", and its
        Monte Carlo error. Forbidden pairs do not count.
    is_bound
        Whether every draw favoured the same hypothesis. The real evidence is then stronger than
        `log_bf` says, and `mcse` is NaN.
    conclusion
        "moderated", "not moderated" or "undecided", at the `evidence_threshold`.
    counts
        The posterior probability of each number of moderated pairs, under the test's own prior.
    warnings
        Reasons to doubt the chains that gave the Bayes factor.
    """

    def __init__(
        self,
        posterior: WithModerators,
        moderator: Moderator,
        criteria: Criteria,
        iter: int | None,
        seed: int,
    ) -> None:
        posterior.rows("overall()")
        with posterior.watcher() as watcher:
            found = _core.any_moderation(posterior.core, moderator.columns, iter, seed, watcher)
        self.moderator = name = moderator.name
        question = Question(
            edge="change",
            claims={
                "moderated": f"The network changes with {name}",
                "not moderated": f"The network does not change with {name}",
                "undecided": f"It is undecided whether the network changes with {name}",
            },
            counted="moderated pairs",
            tested=f"The changes with {name} were tested as a whole",
        )
        super().__init__(posterior, found, criteria, question)
