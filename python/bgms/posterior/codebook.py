"""What a fit keeps of its codebook, and the labels and scales that results take from that."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from bgms.data import CodedTable, Entry, Name
from bgms.data.codebook.reading import Record
from bgms.data.labels import loose_key

# The levels of a column with one of these roles may be people's names.
_PERSONAL_ROLES = ("cluster", "unused")


def shareable(data: CodedTable) -> dict[Name, Entry]:
    """The entry of each column, less whatever could name a participant.

    A fit that was saved without a codebook has one made from its variables.
    """
    if not data.codebook:
        roles = {"variable": data.variables, "covariate": data.design.covariates}
        return {x.name: Entry(role, x.type, x.levels) for role in roles for x in roles[role]}
    kept = dict(data.codebook)
    for name, entry in kept.items():
        if entry.role in _PERSONAL_ROLES:
            codes = entry.missing_values if entry.role == "cluster" else ()
            kept[name] = Entry(entry.role, missing_values=codes)
    return kept


def shareable_record(record: Record, data: CodedTable) -> Record:
    """The codebook as it was typed, for the settings, and likewise without any such levels."""
    in_use = {
        loose_key(str(name)) for name, x in data.codebook.items() if x.role not in _PERSONAL_ROLES
    }
    return {
        row: cells
        if loose_key(row) in in_use
        else {key: cells[key] for key in cells if key != "levels"}
        for row, cells in record.items()
    }


def scales(data: CodedTable) -> "pd.Series[str] | None":
    """The scale of each variable that has one, if there are several scales."""
    found = {name: data.codebook.get(name, Entry()).scale for name in data.names}
    given = {name: scale for name, scale in found.items() if scale}
    return pd.Series(given, name="scale") if len(set(given.values())) > 1 else None


class Captions(dict[Name, Name]):
    """What a reader sees in place of a variable's name. A name that it lacks stands for itself."""

    def __missing__(self, name: Name) -> Name:
        return name

    @classmethod
    def of_table(cls, data: CodedTable) -> "Captions":
        """A variable's label and, if the order of its two values was a guess, the high one.

        "smokes: Ya" tells an edge's sign in any language. Captions that coincide get their names.
        """
        shown: dict[Name, str] = {}
        for name in data.names:
            entry = data.codebook.get(name, Entry())
            high = "" if entry.high_label is None else f": {entry.high_label}"
            shown[name] = f"{entry.label or name}{high}"
        uses = Counter(shown.values())
        return cls(
            (name, text if uses[text] == 1 else f"{text} ({name})")
            for name, text in shown.items()
            if text != str(name)
        )

    def of(self, names: Iterable[Name]) -> list[Name]:
        return [self[name] for name in names]

    def beside(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with a column of captions for each column of names, if there are any."""
        if not self:
            return table
        named = {f"{end}_label": table[end] for end in ("a", "b") if end in table}
        if "variable" in table or table.index.name == "variable":
            named["label"] = table.get("variable", table.index.to_series())
        return table.assign(**{column: self.of(names) for column, names in named.items()})
