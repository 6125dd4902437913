"""What a verdict requires."""

from dataclasses import dataclass

from bgms._arguments import real

VERDICTS = ("present", "undecided", "negligible", "absent")


@dataclass(frozen=True)
class Criteria:
    """The arguments of `Fit.edges` that decide the verdicts."""

    evidence_threshold: float = 10
    negligible_size: float = 0.1

    def __post_init__(self) -> None:
        if real("evidence_threshold", self.evidence_threshold) <= 1:
            raise ValueError(
                f"evidence_threshold must be above 1, not {self.evidence_threshold!r}."
            )
        if not 0 <= real("negligible_size", self.negligible_size) < 1:
            raise ValueError(
                "negligible_size is a standardised weight, so it must be at least 0 and below 1, "
                f"not {self.negligible_size!r}."
            )
