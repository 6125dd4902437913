"""Collects what is wrong with a table, so that the user hears all of it at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bgms.data.mentions import for_column, worded
from bgms.data.variables import Name
from bgms.errors import CategoryWarning, DataError, DataWarning, warn
from bgms.messages import Message
from bgms.progress import Watcher

LEAVE_OUT = worded("Leave such a column out with {exclude}.")

_MOST_LINES = 60
_LONGEST_VALUE = 80


@dataclass
class Finding(Exception):
    """A fault of one column: raised where it ends the work on that column.

    `fault` continues a sentence that starts with the column's name. A `remedy` that mentions an
    option for one column, as ``{its_levels}`` does, is reported with that name.
    """

    name: Name
    fault: str
    remedy: str


class Findings:
    """The refusals, the doubts and the notes on categories of one table."""

    def __init__(self) -> None:
        self.of_the_table: list[str] = []
        self.refusals: list[Finding] = []
        self.doubts: list[Finding] = []
        self.notes: list[Finding] = []

    def add(self, finding: Finding, *, refuse: bool) -> None:
        (self.refusals if refuse else self.doubts).append(finding)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Record a finding that is raised in the block, and carry on after the block.

        Each pass over the columns comes here for each column, so this is where coding is cancelled.
        """
        Watcher().check()
        try:
            yield
        except Finding as finding:
            self.refusals.append(finding)

    def raise_refusals(self, *table_problems: str) -> None:
        """Raise one error for the refused columns and the problems of the whole table, if any."""
        if problems := [*self.of_the_table, *_paragraphs(self.refusals), *table_problems]:
            raise DataError(*problems)

    def report(self) -> None:
        """Raise the refusals or, if there are none, warn of the rest."""
        self.raise_refusals()
        for paragraph in _paragraphs(self.doubts):
            warn(paragraph, DataWarning)
        for paragraph in _paragraphs(self.notes):
            warn(paragraph, CategoryWarning)


def _paragraphs(findings: Iterable[Finding]) -> Iterator[str]:
    """A line for each finding, with each remedy given once, below the lines that it answers."""
    by_remedy: dict[str, list[Finding]] = {}
    for finding in findings:
        by_remedy.setdefault(finding.remedy, []).append(finding)
    for remedy, group in by_remedy.items():
        shown = group[:_MOST_LINES]
        lines: list[str] = [worded("Column {!r} {}.\n", one.name, one.fault) for one in shown]
        if len(group) > _MOST_LINES:
            lines.append(f"The same goes for {len(group) - _MOST_LINES} more columns.\n")
        yield Message(*lines, for_column(remedy, group[0].name))


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few values as Python would write them, and a count of the rest."""
    everything = list(values)
    shown = ", ".join(
        text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
        for text in map(repr, everything[:most])
    )
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most} more"
