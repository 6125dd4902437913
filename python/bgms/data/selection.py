"""Which columns a fit uses, in which role, and what the keywords and the codebook say of each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bgms import _core
from bgms.data.codebook.reading import with_role
from bgms.data.design import DesignColumns
from bgms.data.findings import Findings, listing
from bgms.data.frames import Frame
from bgms.data.mentions import worded
from bgms.data.options import overridden, select, shared_codes
from bgms.data.variables import Entry, Level, Name
from bgms.errors import DataError

_TO_THE_CODEBOOK = worded(
    "To settle every column in one table, edit the proposal of bgms.codebook(data), or of the "
    "command bgms codebook FILE, and pass it with {codebook}."
)
_IN_THE_CODEBOOK = "The role, type, levels and missing_values in the codebook can say the same."


@dataclass(frozen=True)
class Selection:
    """The columns of a `frame` that a fit uses, before any cell is read.

    Attributes
    ----------
    book, entries
        The user's codebook, and the entry in effect for each column that has a role.
    names, design
        The variables, and the other columns.
    codes
        The codes for no answer that were given for all columns at once.
    findings
        What has been found wrong so far.
    are_repeated
        Whether the rows are repeated measures of the same people.
    """

    frame: Frame
    book: Mapping[Name, Entry]
    entries: Mapping[Name, Entry]
    names: list[Name]
    design: DesignColumns
    codes: tuple[Level, ...]
    findings: Findings
    are_repeated: bool = False


def select_columns(
    frame: Frame,
    book: Mapping[Name, Entry],
    columns: Iterable[Name] | None,
    reserved: Mapping[Name, str],
    roles: Mapping[str, object],
    **coding: Any,
) -> Selection:
    """Choose the variables, and lay the `coding` keywords over the codebook.

    The `reserved` columns have a role that the model gives them, such as "group". `roles` has the
    keywords for the roles "covariate", "weight", "cluster" and, if the model has it, "moderator".
    """
    listed = list(columns) if isinstance(columns, Iterator) else columns
    chosen = None if listed is None else select(frame, listed)
    spare = {name: x for name, x in book.items() if name not in (*(chosen or ()), *reserved)}
    design = DesignColumns(frame, spare, **roles)
    unfitted = [name for name in with_role(spare, "moderator") if name not in design.columns]
    if unfitted and "moderator" not in roles:
        raise DataError(
            f"The codebook gives {listing(unfitted)} the role moderator, which cannot be combined "
            "with groups. To adjust for such a column, give it the role "
            "covariate. To test groups too, make the group one more moderator."
        )
    for name, role in reserved.items():
        design.reserve(name, role)
    if chosen is None:
        chosen = with_role(book, "variable") if book else list(dict.fromkeys(frame.names))
    if book and listed is None and len(chosen) < 2:
        raise DataError(
            "The codebook must give two or more columns the role variable. Its column doubt says "
            "why each was left out, and which need their levels."
        )
    names = _variable_names(frame, chosen, listed or (), design)
    entries = overridden(frame, book, dict.fromkeys(names, "variable") | design.roles, **coding)
    findings = Findings(_IN_THE_CODEBOOK if book else _TO_THE_CODEBOOK)
    codes = shared_codes(coding.get("missing_values"))
    return Selection(frame, book, entries, names, design, codes, findings)


def _variable_names(
    frame: Frame, chosen: list[Name], named: Iterable[object], design: DesignColumns
) -> list[Name]:
    """The `chosen` columns that have no other role. One `named` in ``columns=`` is no covariate."""
    names = [name for name in chosen if name not in design.columns]
    clashing = {*names, *named}
    if both := [name for name in design.covariate_series if name in clashing]:
        raise DataError(
            worded(
                "{} has {}, which is a variable of the network too. Take it out of "
                "either that or {columns}.",
                design.option_of(both[0]),
                listing(both),
            )
        )
    size = f"the variables make {frame.rows} × {len(names)}"
    if (len(names) < 2 and all(name in frame.positions for name in names)) or frame.rows < 2:
        shown = listing(names) or "no columns"
        raise DataError(f"A network needs at least 2 rows and 2 columns, but {size}: {shown}.")
    if len(names) > _core.MAX_VARIABLES or frame.rows > _core.MAX_ROWS:
        limit = f"A network takes at most {_core.MAX_ROWS} rows and {_core.MAX_VARIABLES} columns"
        raise DataError(
            worded("{}, but {}. Sample the rows, or choose with {columns}.", limit, size)
        )
    return names
