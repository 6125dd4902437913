"""Collects what is wrong with a table, so that the user hears all of it at once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bgms.data.mentions import for_column, worded
from bgms.data.variables import Name
from bgms.errors import CategoryWarning, DataError, DataWarning, warn
from bgms.messages import Message
from bgms.progress import Watcher

LEAVE_OUT = worded("Leave such a column out with {exclude}.")

# So many kinds of problem are told with their remedies, and so many in a line each.
_MOST_EXPLAINED = 4
_MOST_LISTED = 13
_MOST_FAULTS = 6
_LONGEST_VALUE = 80


@dataclass
class Finding(Exception):
    """A fault of one column: raised where it ends the work on that column.

    `fault` continues a sentence that starts with the column's name. A `remedy` that mentions an
    option for one column, as ``{its_levels}`` does, is reported with that name. `repair` has the
    cells of the column's entry that a proposed codebook changes. A finding with no remedy is only
    for that proposal.
    """

    name: Name
    fault: str
    remedy: str
    repair: dict[str, Any] = field(default_factory=lambda: {"role": "unused"})


@dataclass
class Findings:
    """The refusals, the doubts and the notes on categories of one table.

    `advice` is the last line of a refusal.
    """

    advice: str = ""
    of_the_table: list[str] = field(default_factory=list)
    refusals: list[Finding] = field(default_factory=list)
    doubts: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    def add(self, finding: Finding, *, refuse: bool) -> None:
        (self.refusals if refuse else self.doubts).append(finding)

    @contextmanager
    def collect(self, record: Callable[[Finding], None] | None = None) -> Iterator[None]:
        """Refuse or `record` a finding that is raised in the block, and carry on after it.

        Each pass over the columns comes here for each column, so this is where coding is cancelled.
        """
        Watcher().check()
        try:
            yield
        except Finding as finding:
            (record or self.refusals.append)(finding)

    def raise_refusals(self) -> None:
        """Raise one error of at most 15 lines for all that is refused, if anything is."""
        kinds = _by_remedy(self.refusals)
        if not (count := len(kinds) + len(self.of_the_table)):
            return
        if count <= _MOST_EXPLAINED:
            problems = [_explained(kind, _MOST_FAULTS // count) for kind in kinds]
            problems += self.of_the_table
        else:
            lines = [*self.of_the_table, *(_faults(kind, 1) for kind in kinds)][:_MOST_LISTED]
            if count > len(lines):
                lines.append(f"There are {count - len(lines)} more kinds of problem.")
            problems = [_lines(*lines)]
        raise DataError(
            *problems[:-1],
            _lines(problems[-1], self.advice),
            by_column={finding.name: _explained([finding], 1) for finding in self.refusals},
            of_the_table=self.of_the_table,
        )

    def report(self) -> None:
        """Raise the refusals or, if there are none, warn of the rest."""
        self.raise_refusals()
        for findings, category in ((self.doubts, DataWarning), (self.notes, CategoryWarning)):
            for kind in _by_remedy(findings):
                warn(_explained(kind, _MOST_FAULTS), category)


def _by_remedy(findings: Iterable[Finding]) -> list[list[Finding]]:
    kinds: dict[str, list[Finding]] = {}
    for finding in findings:
        kinds.setdefault(finding.remedy, []).append(finding)
    return list(kinds.values())


def _explained(kind: list[Finding], most: int) -> str:
    return _lines(_faults(kind, most), for_column(kind[0].remedy, kind[0].name))


def _faults(kind: list[Finding], most: int) -> str:
    """A line for each of the first findings. The last line also names a few of the others."""
    others = listing((finding.name for finding in kind[most:]), most=5)
    lines = [worded("Column {!r} {}.", finding.name, finding.fault) for finding in kind[:most]]
    return Message(_lines(*lines), others and f" The like holds for {others}.")


def _lines(*lines: str) -> Message:
    return Message(*[part for line in lines if line for part in ("\n", line)][1:])


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few values as Python would write them, and a count of the rest."""
    everything = list(values)
    shown = ", ".join(
        text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
        for text in map(repr, everything[:most])
    )
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most} more"
