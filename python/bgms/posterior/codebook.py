"""What a fit keeps of its codebook, and the labels and scales that results take from that."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from bgms.data import CodedTable, Entry, Name
from bgms.data.codebook.reading import Record
from bgms.data.labels import loose_key

# The levels of a column with one of these roles may be people's names.
_PERSONAL_ROLES = ("cluster", "person", "unused")
# The levels of a day or a time give the order of waves, unless they are dates or times of day.
_TIME_ROLES = ("day", "time")
_DATE_OR_CLOCK = re.compile(r"\d[-/.:]\d|\d\D+\d{4}|\d{4}\D+\d")


def _may_identify(entry: Entry) -> bool:
    """Whether its levels could help to tell who took part."""
    are_moments = any(_DATE_OR_CLOCK.search(str(level)) for level in entry.levels)
    return entry.role in _PERSONAL_ROLES or (entry.role in _TIME_ROLES and are_moments)


def shareable(data: CodedTable) -> dict[Name, Entry]:
    """The entry of each column, less whatever could name a participant.

    A fit that was saved without a codebook has one made from its variables.
    """
    if not data.codebook:
        roles = {"variable": data.variables, "covariate": data.design.covariates}
        return {x.name: Entry(role, x.type, x.levels) for role in roles for x in roles[role]}
    kept = dict(data.codebook)
    for name, entry in kept.items():
        if _may_identify(entry):
            codes = entry.missing_values if entry.role != "unused" else ()
            kept[name] = Entry(entry.role, missing_values=codes)
    return kept


def shareable_record(record: Record, data: CodedTable) -> Record:
    """The codebook as it was typed, for the settings, and likewise without any such levels."""
    entries = {loose_key(str(name)): entry for name, entry in data.codebook.items()}

    def is_open(row: str, cells: Mapping[str, str]) -> bool:
        if loose_key(row) in entries:
            return not _may_identify(entries[loose_key(row)])
        # The table has one entry for an item, whose columns at several waves have a row each.
        return cells.get("role", "").casefold() in ("variable", "covariate", "moderator")

    return {
        row: cells if is_open(row, cells) else {key: cells[key] for key in cells if key != "levels"}
        for row, cells in record.items()
    }


def shareable_levels(levels: object, data: CodedTable) -> object:
    """The keyword ``levels``, likewise."""
    if not isinstance(levels, Mapping):
        return levels
    personal = {name for name, entry in data.codebook.items() if _may_identify(entry)}
    return {name: order for name, order in levels.items() if name not in personal}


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
