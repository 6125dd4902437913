"""The refusals that the readers of all formats share."""

from collections.abc import Sequence
from pathlib import Path

from bgms.data.findings import listing
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.messages import Option


def unreadable(file: Path, program: str, cause: object) -> DataError:
    return DataError(
        f"{file.name} cannot be read as {program} data: {cause}. If it opens in another program, "
        "save the table from there again, alone and with no password."
    )


def undecodable(file: Path, cause: object) -> DataError:
    return DataError(
        worded(
            "{} has text that is damaged, or is in another encoding ({}). Name that, as in {}. "
            "With {} any text can be read, though accents may come out garbled.",
            file.name,
            cause,
            Option("encoding", "cp1252"),
            Option("encoding", "latin1"),
        )
    )


def choose(file: Path, names: Sequence[str], wanted: str | None) -> str:
    """The wanted one of a file's tables, or its only one."""
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    held = f"has no sheet {wanted!r}, only" if wanted else "holds the tables"
    example = Option("sheet", names[0], choices=tuple(names))
    raise DataError(
        worded("{} {} {}. Name one, as in {}.", file.name, held, listing(names), example)
    )
