"""The posterior of repeated measures, and the table that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, cast, get_args

import numpy as np
from numpy.typing import NDArray

from bgms import _core
from bgms.data import CodedTable
from bgms.moderators.posterior import WithModerators
from bgms.planning import for_core
from bgms.posterior import RowCounts, Wording
from bgms.settings import Settings, with_priors
from bgms.temporal.data import Study
from bgms.temporal.occasions import Occasions

StudyDesign: TypeAlias = Literal["diary", "panel", "one-person"]
NetworkName: TypeAlias = Literal["temporal", "contemporaneous", "between"]

NETWORKS: tuple[NetworkName, ...] = get_args(NetworkName)
TEMPORAL = with_priors(_core.temporal_defaults())
# The fields of the occasions that have a number for each row.
_KEYS = ("person", "day", "step")


def _with_slopes(scale: str) -> str:
    """A lagged weight is a regression coefficient b, and no precision ω or correlation r."""
    return scale.replace("ω", "b").replace("Σr", "Σb").replace("|r|", "|b|")


def _wording(kind: str, which: str = "", **others: Any) -> Wording:
    strongest = f"The largest standardised {kind} weights{which}, with 95% credible intervals"
    return Wording(tallied=f"{kind.capitalize()} edges", strongest=strongest, **others)


_WORDINGS = (
    _wording("temporal", " (a, then b; no self-loops)", scale=_with_slopes),
    _wording("contemporaneous"),
    _wording("between-person"),
)
_DESIGNS = {
    "diary": "a diary, in which people differ in their means, weights and spreads",
    "panel": "a panel, in which people differ only in their means",
    "one-person": "one person's series, which has no between-person network",
}


@dataclass(frozen=True)
class StudyCounts:
    """How much a study holds.

    Attributes
    ----------
    people, rows
        The people who answered anything, and the rows with an answer.
    lags, runs
        The pairs of such rows that are one step apart, and the stretches that no lag joins.
    missed_prompts, missing_cells
        The missed prompts inside runs, and the missing cells of the rows. Both are imputed.
    rows_per_person
        The least, the median and the largest number of rows of a person.
    diary_rows
        The rows of those people who have enough for a diary.
    has_days
        Whether the rows have days, which no lag crosses.
    """

    people: int
    rows: int
    lags: int
    runs: int
    missed_prompts: int
    missing_cells: int
    rows_per_person: tuple[int, int, int]
    diary_rows: int
    has_days: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyTable(CodedTable):
    """A coded table with the `occasions` of its rows. `Study` explains the two counts."""

    occasions: Occasions
    unanswered: int
    unplaced: int

    @classmethod
    def of(cls, study: Study) -> Self:
        parts = {field.name: getattr(study.table, field.name) for field in fields(CodedTable)}
        parts |= {name: value for name, value in vars(study).items() if name != "table"}
        return cls(**parts)

    @property
    def keys(self) -> dict[str, NDArray[Any]]:
        """The numbers of each row's person, step and, if there are days, day."""
        found = {name: getattr(self.occasions, name) for name in _KEYS}
        return {name: numbers for name, numbers in found.items() if numbers is not None}

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [*super().arrays, *self.keys.values()]

    def without_rows(self) -> Self:
        nobody: dict[str, Any] = {name: numbers[:0].copy() for name, numbers in self.keys.items()}
        occasions = replace(self.occasions, people=(), **nobody)
        return replace(super().without_rows(), occasions=occasions)

    def for_core(self) -> tuple[list[tuple[str, object]], NDArray[np.float64], Settings, Settings]:
        """The kinds, the values, the design and the occasions."""
        return *for_core(self), self.occasions.for_core()


class TemporalPosterior(WithModerators):
    """It has the networks "temporal", "contemporaneous" and, with several people, "between"."""

    BY_ROW = ("covariates",)
    KIND = "temporal"
    DEFAULTS = TEMPORAL
    SCALES = ("weight", "standardized")
    WORDINGS = _WORDINGS

    data: StudyTable

    @property
    def design(self) -> StudyDesign:
        return cast(StudyDesign, self.options["design"])

    @property
    def step(self) -> str:
        """What a reader calls one time of measurement."""
        return "wave" if self.design == "panel" and not self.study_counts.has_days else "prompt"

    @cached_property
    def study_counts(self) -> StudyCounts:
        return StudyCounts(**_core.study_counts(self.core.plan()))

    @cached_property
    def counts(self) -> RowCounts:
        """The rows that were given include those with no answer, person or time."""
        counts, others = super().counts, self.data.unanswered + self.data.unplaced
        return counts if self.withheld else replace(counts, given=counts.given + others)

    @property
    def subject(self) -> str:
        people = self.study_counts.people
        whose = "one person" if people == 1 else f"{people} people"
        return f"Networks over time of {len(self.variables)} variables in {whose}"

    @property
    def design_reason(self) -> str:
        """Which design was taken, and why."""
        taken, counts = f"Taken as {_DESIGNS[self.design]}", self.study_counts
        if self.design == "one-person":
            return taken
        is_long = 2 * counts.diary_rows >= counts.rows
        because = "since" if is_long == (self.design == "diary") else "as asked, although"
        length = f"{'at least' if is_long else 'fewer than'} {_core.DIARY_PROMPTS}"
        return f"{taken}, {because} most rows are of people who have {length} rows"

    @property
    def remarks(self) -> list[str]:
        counts, (fewest, _, most) = self.study_counts, self.study_counts.rows_per_person
        each = f"{fewest} to {most}" if fewest < most else most
        size = f"{counts.lags} lags in {counts.runs} run{'s' * (counts.runs > 1)}"
        size += f", {each} rows a person" * (counts.people > 1)
        missed = counts.missed_prompts
        size += f", and {missed} missed step{'s' * (missed > 1)} imputed" * bool(missed)
        trends = "" if self.options["trends"] else "No trends were taken out, so any show as lags"
        remarks = [self.design_reason, self.data.occasions.reading, size, trends]
        if self.moderators:
            remarks.append(f"The temporal weights may change with {self.moderator_names}")
        return list(filter(None, remarks))

    def own_record(self) -> tuple[dict[str, Any], Settings]:
        data = self.data
        described = {name: x for name, x in vars(data.occasions).items() if name not in _KEYS}
        described |= {"unanswered": data.unanswered, "unplaced": data.unplaced}
        arrays = {name: ("row", numbers.astype(np.int64)) for name, numbers in data.keys.items()}
        return {} if self.withheld else arrays, described | {"counts": vars(self.study_counts)}

    @classmethod
    def recorded_table(
        cls, table: CodedTable, arrays: Mapping[Any, Any], described: Settings
    ) -> StudyTable:
        has_days, none = described.pop("counts")["has_days"], np.empty(0, np.int64)
        for name in _KEYS:
            described[name] = arrays[name].to_numpy() if name in arrays else none
        described["day"] = described["day"] if has_days else None
        described["people"] = tuple(described["people"])
        counts = described.pop("unanswered"), described.pop("unplaced")
        return StudyTable.of(Study(table, Occasions(**described), *counts))

    @classmethod
    def restoration(
        cls, data: CodedTable, model: Settings, sampler: Settings, checkpoint: bytes
    ) -> _core.Restoration:
        rows = cast(StudyTable, data).for_core()
        return _core.temporal_restoration(rows, model, sampler, checkpoint)
