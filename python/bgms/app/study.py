"""An uploaded file as it is read, and its codebook as it is edited."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from bgms.app.distribution import answers, bars
from bgms.data import Entry, Name
from bgms.data.codebook.cells import FIELDS, as_table
from bgms.data.codebook.proposal import codebook, in_brief
from bgms.data.codebook.reading import read_codebook, with_role
from bgms.data.columns import Column, times_as_labels
from bgms.data.findings import Finding
from bgms.data.frames import as_frame
from bgms.jobs import FitJob
from bgms.spreadsheets import write_csv

Cells: TypeAlias = Mapping[str, object]


class Study:
    """A table and its codebook, which starts as the proposal.

    Attributes
    ----------
    entries
        The codebook, with every column in the order of the file.
    rows
        What the page shows of each column.
    """

    def __init__(self, file: Path, reading: Mapping[str, Any]) -> None:
        self.file, self.reading = file, dict(reading)
        table = FitJob(file).read_numbered(**reading)
        self.frame, proposal = as_frame(table), codebook(table)
        self._doubts: dict[Any, str] = proposal["doubt"].to_dict()
        self._proposed = read_codebook(proposal, self.frame)
        self._former_roles: dict[Name, str] = {}
        self.entries: dict[Name, Entry] = {}
        self.rows: dict[Name, dict[str, Any]] = {}
        self._update(self._proposed)

    def edit(self, changes: Mapping[Name, Cells]) -> None:
        """Change some cells of some columns: all of them or, if one is refused, none."""
        before = as_table({name: self.entries[name] for name in changes})
        after = {name: dict(before.loc[name]) | dict(cells) for name, cells in changes.items()}
        self._update(read_codebook(after, self.frame))

    def edits(self) -> dict[Name, dict[str, object]]:
        """The cells that differ from the proposal."""
        changed = {name: self._changed(name, entry) for name, entry in self.entries.items()}
        return {name: cells for name, cells in changed.items() if cells}

    def undo_edits(self) -> None:
        self._update({name: self._proposed[name] for name in self.edits()})

    def load(self, book: Path) -> None:
        """Follow a codebook from a file. As in a fit, a column that it lacks is left out."""
        unlisted = {name: replace(entry, role="unused") for name, entry in self._proposed.items()}
        self._update(unlisted | read_codebook(book, self.frame))

    def named(self, *roles: str) -> list[Name]:
        """The columns that have one of these roles."""
        return [name for role in roles for name in with_role(self.entries, role)]

    def column(self, name: Name, entry: Entry | None = None) -> Column | None:
        """The cells as an entry reads them, by default the column's, if they can be read at all."""
        try:
            series = times_as_labels(self.frame.series(name))
            return self.frame.column(name, entry or self.entries[name], series)
        except Finding:
            return None

    def _changed(self, name: Name, entry: Entry) -> dict[str, object]:
        cells = {field: getattr(entry, field) for field in FIELDS}
        return {field: x for field, x in cells.items() if x != getattr(self._proposed[name], field)}

    def _update(self, entries: Mapping[Name, Entry]) -> None:
        for name in entries.keys() & self.entries.keys():
            if entries[name].role != self.entries[name].role:
                self._former_roles[name] = self.entries[name].role
        self.rows |= {name: self._row(name, entry) for name, entry in entries.items()}
        self.entries |= entries

    def _row(self, name: Name, entry: Entry) -> dict[str, Any]:
        column = self.column(name, entry)
        uncoded = (
            self.column(name, replace(entry, missing_values=())) if entry.missing_values else column
        )
        listed = answers(uncoded, entry) if uncoded else []
        return {
            "name": str(name),
            **{field: _as_text(getattr(entry, field)) for field in FIELDS},
            "former_role": self._former_roles.get(name, "unused"),
            "edited": list(self._changed(name, entry)),
            "doubt": self._doubts[name],
            "found": in_brief(column),
            "bars": bars(column, entry) if column else [],
            "answers": listed,
            "has_more_answers": uncoded is not None and len(uncoded.distinct) > len(listed),
            "has_labels": bool(column and column.labels),
        }


def write_codebook(entries: Mapping[Name, Entry], path: Path) -> None:
    """Save what a fit obeys. What was found in a column, and the doubts, can quote its cells."""
    write_csv(as_table(entries).reset_index(), path)


def _as_text(cell: str | tuple[object, ...]) -> str | list[str]:
    return cell if isinstance(cell, str) else list(map(str, cell))
