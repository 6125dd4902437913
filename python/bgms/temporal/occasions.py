"""Whose each row of a study is, and when it was measured."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgms.data import Level, Name


@dataclass(frozen=True, eq=False)
class Occasions:
    """The person, day and step of each row, in that order.

    A lag joins two rows of one person (and of one day, if there are days) whose steps differ by 1.

    Attributes
    ----------
    person, people
        The number of each row's person, from 0, and the user's label for each number.
    day
        The day of each row, from 1 at the person's first. None without several prompts a day.
    step
        The number of each row's prompt in its day or, without days, of its prompt or wave.
    person_column, day_column, time_column
        The columns that these came from.
    reading
        How the times were read, in sentences that name no person, date or time of day.
    """

    person: NDArray[np.intp]
    day: NDArray[np.int64] | None
    step: NDArray[np.int64]
    people: tuple[Level, ...]
    person_column: Name | None = None
    day_column: Name | None = None
    time_column: Name | None = None
    reading: str = ""

    def for_core(self) -> dict[str, Any]:
        """The occasions as the crate reads them."""
        day = None if self.day is None else self.day.tolist()
        return {"person": self.person.tolist(), "day": day, "step": self.step.tolist()}
