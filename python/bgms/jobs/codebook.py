"""The job of proposing what each column of a data file is."""

import errno
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bgms import atomic
from bgms.data.codebook.proposal import codebook
from bgms.data.variables import TYPES
from bgms.jobs.delivery import Delivery
from bgms.jobs.folder import Folder
from bgms.jobs.job import Job
from bgms.jobs.lock import FOLDER
from bgms.messages import Message
from bgms.spreadsheets import write_csv, write_workbook
from bgms.terminal import printable

_CHOICES = {
    "role": ("variable", "covariate", "moderator", "weight", "cluster", "group", "unused"),
    "type": TYPES,
}


@dataclass(frozen=True, kw_only=True)
class CodebookJob(Job[pd.DataFrame]):
    """Propose a codebook for a file, as ``bgms codebook`` does.

    `reading` is passed to `read_table`. The proposal is written to `book`, which must be a new
    .xlsx or .csv file. An existing file is never replaced, since you may have edited it.
    """

    book: str | PathLike[str]
    reading: Mapping[str, Any] = field(default_factory=dict)

    def compute(self, folder: Folder | None) -> pd.DataFrame:
        named = Path(self.book)
        if named.suffix.lower() not in (".xlsx", ".csv"):
            raise ValueError(Message(FOLDER, f" must end in .xlsx or .csv, not {named.name!r}."))
        if atomic.destination(named).exists():
            problem = "It exists, and may have been edited. Delete it, or choose another "
            raise FileExistsError(errno.EEXIST, Message(problem, FOLDER), str(named))
        return codebook(self.read_numbered(**self.reading))

    def deliver(self, result: pd.DataFrame, delivery: Delivery) -> None:
        path = atomic.destination(Path(self.book))
        if path.suffix.lower() == ".csv":
            write_csv(result.reset_index(), path)
        else:
            write_workbook(result.reset_index(), path, _CHOICES)
        roles = ", ".join(
            f"{count} {role}" for role, count in result["role"].value_counts().items()
        )
        delivery.outcome.notes.append(printable(f"Wrote {self.book}, with these roles: {roles}."))
