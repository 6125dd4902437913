"""The terms on which a fit counts as settled."""

from dataclasses import dataclass

from bgms._arguments import positive, real
from bgms.results.criteria import Criteria


@dataclass(frozen=True, kw_only=True)
class Settling:
    """A fit is settled when its chains have converged and every verdict is either clear of Monte
    Carlo error, or rests on log odds that are known to `precision`.

    Attributes
    ----------
    precision
        The standard error of a log Bayes factor that is good enough at the threshold. The default
        gives the Bayes factor to about ±10%.
    time_limit
        In seconds. No round of sampling is begun that is expected to end later.
    evidence_threshold, negligible_size
        As in `Fit.edges`.
    """

    precision: float = 0.05
    time_limit: float = 600
    evidence_threshold: float = Criteria.evidence_threshold
    negligible_size: float = Criteria.negligible_size

    def __post_init__(self) -> None:
        positive("precision", self.precision)
        if real("time_limit", self.time_limit) < 0:
            raise ValueError(f"time_limit must not be negative, not {self.time_limit!r}.")
        Criteria(self.evidence_threshold, self.negligible_size)


def as_settling(until_settled: object) -> Settling | None:
    """The terms that the option of that name stands for."""
    if isinstance(until_settled, Settling):
        return until_settled
    if isinstance(until_settled, bool):
        return Settling() if until_settled else None
    raise TypeError(f"until_settled must be True, False or a bgms.Settling, not {until_settled!r}.")
