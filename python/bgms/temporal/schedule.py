"""The schedules of simulated studies, and those studies as tables."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import must, real, whole
from bgms.checks.power import sizes_of, study_settings
from bgms.data import Variable, decode
from bgms.settings import Criteria, Settings

Sizes: TypeAlias = int | Iterable[int]
# The values of a study, and the person, any day and the step of each row.
StudyArrays: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None, NDArray[Any]]

POWER = _core.planning_defaults()["power"]
# The levels that can make up the index of a table of power.
POWER_INDEX = ("people", "days", "prompts", "network")


def schedule(people: object, days: object, prompts: object, missed: object) -> Settings:
    """One schedule, as the crate reads it."""
    return {
        "people": whole("people", people, 1),
        "days": None if days is None else whole("days", days, 1),
        "prompts": whole("prompts", prompts, 1),
        "missed": real("missed", missed),
    }


def like_the_study(plan: _core.Plan, **given: object) -> Settings:
    """The parts of a schedule that are `given`, and the study's own for those that are None."""
    own = _core.study_schedule(plan)
    if own["days"] is None and given["days"] is not None:
        because = "be left out, since this study has no days within which it counts its prompts"
        raise ValueError(must("days", f"{because}. Give the length as the prompts."))
    return own | {name: value for name, value in given.items() if value is not None}


def power_settings(
    sizes: Settings, replicates: int, iter: int, criteria: Criteria, seed: int
) -> Settings:
    """The settings of studies of every combination of the people, days and prompts in `sizes`."""
    days = [None] if sizes["days"] is None else sizes_of("days", sizes["days"])
    grid = product(sizes_of("people", sizes["people"]), days, sizes_of("prompts", sizes["prompts"]))
    schedules = [schedule(*size, sizes["missed"]) for size in grid]
    return {"schedules": schedules, **study_settings(replicates, iter, criteria, seed)}


def long_table(columns: Sequence[Variable], study: StudyArrays) -> pd.DataFrame:
    """The columns "person", any "day" and "time", and then the values in the user's labels.

    One of the three whose name a variable has taken gets an underscore after it.
    """
    values, person, day, step = study
    table = decode(columns, values)
    for name, numbers in (("time", step), ("day", day), ("person", person + 1)):
        while name in table:
            name += "_"
        if numbers is not None:
            table.insert(0, name, numbers)
    return table
