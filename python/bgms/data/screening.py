"""Reads and types the columns, and finds what is wrong with each.

A fit refuses what is found, and a proposed codebook repairs it. Either way the repair is made here,
so that the later checks see each column as it should be, and one fault hides or causes no other.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from bgms.data.blocks import FEWEST_ITEMS, find_blocks
from bgms.data.bookkeeping import bookkeeping
from bgms.data.columns import Column, plainest
from bgms.data.findings import Finding, Findings, listing
from bgms.data.frames import Frame
from bgms.data.inference import prepare
from bgms.data.label_orders import by_carried_numbers, likeliest_order
from bgms.data.labels import Key, loose_key
from bgms.data.layout import refuse_matrix, refuse_summary_rows, rows_of_fractions
from bgms.data.mentions import worded
from bgms.data.suspects import codes_of_siblings, false_ends, find_suspects
from bgms.data.variables import Entry, Kind, Name
from bgms.messages import Option

_NEEDS_LEVELS = "shares its labels with a block of columns, but needs their order as its levels"


class Screening:
    """The variables of some entries, with every finding repaired and added to the `findings`.

    Attributes
    ----------
    entries, faults
        Each column's repaired entry, and the findings that led to it.
    read
        The columns that can be read, less their missing values.
    typed
        Those that are still variables, with their values in order, and their models.
    """

    def __init__(
        self,
        frame: Frame,
        entries: Mapping[Name, Entry],
        findings: Findings,
        *,
        are_repeated: bool = False,
    ) -> None:
        self._frame, self._findings, self.entries = frame, findings, dict(entries)
        self.faults: dict[Name, list[Finding]] = {name: [] for name in entries}
        self.read: dict[Name, Column] = {}
        self.typed: dict[Name, tuple[Column, Kind]] = {}
        self._unordered: dict[Name, Column] = {}
        for name, entry in entries.items():
            with findings.collect(self.repair):
                self.read[name] = frame.column(name, entry)
        if columns := list(self.read.values()):
            refuse_matrix(columns)
            refuse_summary_rows(columns)
        findings.of_the_table += rows_of_fractions(self._questioned(columns))
        self._label_uses = Counter(key for column in columns for key in _label_keys(column))
        self._set_aside([column.name for column in self._questioned(columns)])
        for column in columns:
            self._prepare(column)
        self._suspect(find_suspects(self._questioned(self.columns), self.columns))
        if self._unordered:
            self._order_shared_labels()
        if are_repeated:
            # The test takes each row for a person, so one person's many rows can pass it.
            findings.doubts += self._false_ends()
        else:
            self._suspect(self._false_ends())
        repaired = (column for column in self.columns if self.faults[column.name])
        codes = {column: self.entries[column.name].missing_values for column in repaired}
        self._suspect(codes_of_siblings(self._questioned(self.columns), codes))

    @property
    def variables(self) -> list[tuple[Column, Kind]]:
        return [self.typed[name] for name in self.entries if name in self.typed]

    @property
    def columns(self) -> list[Column]:
        return [column for column, _ in self.variables]

    def repair(self, finding: Finding) -> None:
        """Change a column's entry as the finding says. A fit refuses only its first fault.

        The column is left out if the same repair has failed before, or would overrule the user.
        """
        name, entry, cells = finding.name, self.entries[finding.name], dict(finding.repair)
        if finding.remedy and not self.faults[name]:
            self._findings.refusals.append(finding)
        if finding in self.faults[name] or entry.vouched:
            cells = {"role": "unused"}
        self.faults[name].append(finding)
        cells["missing_values"] = (*entry.missing_values, *cells.get("missing_values", ()))
        self.entries[name] = replace(entry, **cells)
        self.typed.pop(name, None)
        if self.entries[name].role == "variable":
            if "type" in cells:
                self.read[name] = self._frame.column(name, self.entries[name])
            self.read[name] = plainest(self.read[name].without(cells["missing_values"]))
            self._prepare(self.read[name])

    def leave_out(self, name: Name) -> None:
        self.entries[name] = replace(self.entries[name], role="unused")
        self.typed.pop(name, None)

    def _false_ends(self) -> list[Finding]:
        """The false ends of items and labels only: a count or a dose may turn back at its end."""
        columns = [column for column in self.columns if not column.nominal]
        ends = false_ends(self._questioned(columns), columns)
        blocks = find_blocks(columns) if ends else []
        items = {item.name for block in blocks if len(block) > FEWEST_ITEMS for item in block}
        return [end for end in ends if end.name in items or self.read[end.name].labels]

    def _questioned(self, columns: Iterable[Column]) -> list[Column]:
        """The columns that may be judged by appearance, as the user has not said what they are."""
        return [column for column in columns if not self.entries[column.name].vouched]

    def _suspect(self, findings: Iterable[Finding]) -> None:
        for finding in list(findings):
            # One type for all columns says little about each, so it only softens a refusal.
            if self.entries[finding.name].type:
                self._findings.doubts.append(finding)
            else:
                self.repair(finding)

    def _set_aside(self, names: list[Name]) -> None:
        """Take out the survey tool's columns, and the weight that the file declares."""
        extra = [name for name in bookkeeping(self._frame) if name in names]
        typed = worded("To keep such a column, name its type with {variable_type}.")
        drop = Option("exclude", extra, python=f"data.drop(columns={extra})")
        for name in names:
            if name in extra:
                remedy = worded("Leave such columns out with {}. {}", drop, typed)
                self.repair(Finding(name, "was added by the survey tool, and is no answer", remedy))
            elif name in self._frame.weights:
                remedy = worded("Weight by it with {}. {}", Option("weights", name), typed)
                fault = "is the weight that the file declares"
                self.repair(Finding(name, fault, remedy, {"role": "weight"}))

    def _prepare(self, column: Column) -> None:
        name, entry, keys = column.name, self.entries[column.name], _label_keys(column)
        shared = sum(self._label_uses[key] >= FEWEST_ITEMS for key in keys)
        column = by_carried_numbers(column, is_shared=2 * shared > len(keys))
        if entry.role == "variable":
            with self._findings.collect(self.repair):
                self.typed[name] = prepare(column, entry)
            if name not in self.typed and len(keys) > 2 and not (column.temporal or entry.vouched):
                self._unordered.setdefault(name, column)

    def _order_shared_labels(self) -> None:
        """Labels that the items of a block share are an answer scale, whose order is proposed."""
        candidates = {column.name: column for column in self.columns} | self._unordered
        for block in find_blocks([candidates[name] for name in self.entries if name in candidates]):
            if not (items := [item for item in block if item.name in self._unordered]):
                continue
            widest = max(items, key=lambda item: len(item.distinct))
            order, close = (widest.used, ()) if widest.coded else likeliest_order(items)
            source = f"answers, least surely for {listing(close)}" if close else "codes"
            fault = f"has labels in no declared order, which is guessed from the {source}"
            cells = {"role": "variable", "levels": order}
            for item in self._questioned(block):
                if order and item.labels and not (item.ordered or item.positions_in(order)[1]):
                    self.repair(Finding(item.name, fault, "", cells))
                elif item in items:
                    self.repair(Finding(item.name, _NEEDS_LEVELS, ""))


def _label_keys(column: Column) -> list[Key]:
    return list(map(loose_key, column.used)) if column.labels and not column.has_many_labels else []
