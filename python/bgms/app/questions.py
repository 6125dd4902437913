"""The four questions, and the job that answers each."""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bgms.app.study import Study
from bgms.app.words import CONTROLS, ROLES
from bgms.compare.job import ComparisonJob
from bgms.data import Entry, Level, Name
from bgms.data.codebook.reading import in_one_network, with_role
from bgms.jobs import FitJob
from bgms.jobs.analysis import AnalysisJob
from bgms.settings import NEGLIGIBLE, THRESHOLD
from bgms.temporal.job import TemporalJob


class Question(NamedTuple):
    """`heading` opens the sentence on what is fitted. Columns in `unused` roles are left out."""

    job: type[AnalysisJob[Any]]
    command: str
    heading: str
    unused: tuple[str, ...]


QUESTIONS = {
    "network": Question(FitJob, "fit", "One network", ("group", "moderator")),
    "groups": Question(ComparisonJob, "compare", "Networks", ("moderator",)),
    "moderators": Question(FitJob, "fit", "A network", ("group",)),
    "time": Question(TemporalJob, "temporal", "Networks over time", ("group", "weight", "cluster")),
}
_MOST_NAMED = 4


@dataclass(frozen=True)
class Choices:
    """The controls of the page's form. Numbers are the text that was typed."""

    seed: str
    question: str = "network"
    skipped_groups: list[str] = field(default_factory=list)
    group_names: dict[str, str] = field(default_factory=dict)
    product: bool = False
    na_action: str = "listwise"
    independent: bool = False
    prior_sensitivity: bool = False
    iter: str = ""
    evidence_threshold: str = f"{THRESHOLD:g}"
    negligible_size: str = f"{NEGLIGIBLE:g}"
    width: str = ""
    minimum: str = ""
    cut: str = ""

    def __post_init__(self) -> None:
        if self.question not in QUESTIONS:
            raise ValueError(f"There is no question {self.question!r}.")


@dataclass(frozen=True)
class Analysis:
    """A job but for its paths. The page, the command and the Python all follow from this.

    `keywords` are those of the job, among them `reading` and `options`.
    """

    question: Question
    file_name: str
    codebook: dict[Name, Entry]
    keywords: dict[str, Any]

    @property
    def codebook_name(self) -> str:
        """It differs between codebooks, or a command could find one that was downloaded before."""
        checksum = zlib.crc32(repr(self.codebook).encode())
        return download_name(self.file_name, f"codebook-{checksum:08x}.csv")

    def keywords_with(self, codebook: str | Path) -> dict[str, Any]:
        return self.keywords | {"options": {"codebook": codebook, **self.keywords["options"]}}


def likeliest_question(study: Study) -> str:
    """The question that the roles point to."""
    by_role = {"time": "time", "moderator": "moderators", "group": "groups"}
    return next((question for role, question in by_role.items() if study.named(role)), "network")


def download_name(file_name: str, ending: str) -> str:
    """A name after the data file's that no browser changes, so that the command finds the file."""
    return re.sub(r"[^\w-]", "_", Path(file_name).stem) + f"-{ending}"


@dataclass(frozen=True)
class Plan:
    """What the `choices` ask of a `study`."""

    study: Study
    choices: Choices

    @property
    def question(self) -> Question:
        return QUESTIONS[self.choices.question]

    def obstacle(self) -> str:
        """What is still to be chosen, if anything. The job finds all faults of the data."""
        named, question = self.study.named, self.choices.question
        if len(named("variable")) < 2:
            return f"Give two or more columns the role “{ROLES['variable']}”."
        if question == "groups" and len(named("group")) != 1:
            return "Choose one column that holds the groups."
        if question == "moderators" and not named("moderator"):
            return "Add one or more moderators."
        return ""

    def summary(self) -> str:
        """The analysis in a sentence or two."""
        book, unused = self.study.entries, self.question.unused
        if self.choices.question != "time":
            book = in_one_network(book, self.study.frame)

        def named(*roles: str) -> list[Name]:
            return [name for role in roles for name in with_role(book, role)]

        clauses = {
            "compared between the groups of": ["group"],
            "of the people in": ["person"],
            "ordered by": ["day", "time"],
            "whose edges may change with": ["moderator"],
            "adjusted for": ["covariate"],
            "weighted by": ["weight"],
            "clustered by": [] if self._is_independent else ["cluster"],
        }
        # With no column of times, a variable has a column for each wave.
        is_wide = self.choices.question == "time" and not named("day", "time")
        count = f"{len(named('variable'))} {'columns' if is_wide else 'variables'}"
        parts = [f"{self.question.heading} of {count}"]
        for words, roles in clauses.items():
            if names := named(*(role for role in roles if role not in unused)):
                parts.append(f"{words} {_in_words(names)}")
        left_out = (
            f" This question leaves out {_in_words(named(*unused))}." if named(*unused) else ""
        )
        return f"{', '.join(parts)}.{left_out}"

    def analysis(self) -> Analysis:
        """Raises `ValueError` if there is an obstacle, or a number is none."""
        if obstacle := self.obstacle():
            raise ValueError(obstacle)
        choices, moderators = self.choices, self.study.named("moderator")
        options = self._numbers(int, "seed", "iter")
        if "seed" not in options:
            raise ValueError(f"Give a “{CONTROLS['seed']}”, so that the analysis can be repeated.")
        if choices.question != "time" and choices.na_action != Choices.na_action:
            options["na_action"] = choices.na_action
        if self._is_independent:
            options["cluster"] = False
        if choices.product and len(moderators) == 2 and "moderator" not in self.question.unused:
            options["moderators"] = [*moderators, tuple(moderators)]
        keywords: dict[str, Any] = {"reading": self.study.reading, "options": options}
        keywords["width"] = choices.width
        keywords = {name: value for name, value in keywords.items() if value}
        keywords |= self._numbers(float, "evidence_threshold", "negligible_size", "minimum", "cut")
        if choices.prior_sensitivity:
            keywords["prior_sensitivity"] = True
        if choices.question == "groups" and (groups := self._kept_groups()) is not None:
            keywords["keep_groups"] = groups
        if choices.question == "groups" and (names := self._group_names()):
            keywords["group_names"] = names
        book = {name: self._as_fitted(entry) for name, entry in self.study.entries.items()}
        return Analysis(self.question, self.study.file.name, book, keywords)

    @property
    def _is_independent(self) -> bool:
        return self.choices.independent and self.choices.question != "time"

    def _numbers(self, kind: Callable[[str], float], *names: str) -> dict[str, Any]:
        """The numbers that were typed, if they are not the defaults."""
        numbers = {}
        for name in names:
            if (text := getattr(self.choices, name)) not in ("", getattr(Choices, name, "")):
                try:
                    numbers[name] = kind(text)
                except ValueError:
                    number = "a whole number" if kind is int else "a number"
                    raise ValueError(f"“{CONTROLS[name]}” must be {number}.") from None
        return numbers

    def _kept_groups(self) -> list[str] | None:
        """The groups to compare, unless every row is in one of them."""
        if (column := self.study.column(self.study.named("group")[0])) is None:
            return None
        kept = list(self._ticked(column.used).values())
        if len(kept) < 2 <= len(column.used):
            raise ValueError(f"Tick two or more “{CONTROLS['keep_groups']}”.")
        return kept if len(kept) < len(column.used) or column.missing.any() else None

    def _group_names(self) -> dict[str, str]:
        column, names = self.study.column(self.study.named("group")[0]), self.choices.group_names
        ticked = self._ticked(column.used if column else [])
        return {label: names[text] for text, label in ticked.items() if names.get(text)}

    def _ticked(self, groups: Iterable[Level]) -> dict[str, str]:
        """The label of each group that is to be compared, by its text on the page."""
        # A command reads "True" as a word, and 1 as the truth value.
        labels = {str(x): str(int(x) if isinstance(x, bool) else x) for x in groups}
        return {text: labels[text] for text in labels if text not in self.choices.skipped_groups}

    def _as_fitted(self, entry: Entry) -> Entry:
        """This codebook is shared with the results, so it lists no values that could be names."""
        if entry.role in ("unused", *self.question.unused):
            return Entry(label=entry.label, question=entry.question)
        if entry.role in ("cluster", "person"):
            return replace(entry, levels=())
        # The rows with no group are gone before the codebook is read, and their codes with them.
        return replace(entry, missing_values=()) if entry.role == "group" else entry


def _in_words(names: list[Name]) -> str:
    *others, last = (f"“{name}”" for name in names)
    if len(names) > _MOST_NAMED:
        others, last = others[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"
    return f"{', '.join(others)} and {last}" if others else last
