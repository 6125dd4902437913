"""All that the page shows: the file, its codebook, the choices, and the runs."""

import itertools
import secrets
import shutil
import threading
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from bgms.app.questions import Choices, Plan, download_name, likeliest_question
from bgms.app.runs import Run
from bgms.app.study import Cells, Study, write_codebook
from bgms.app.words import spelled
from bgms.data import Name
from bgms.errors import DataError, recording
from bgms.jobs.failures import EXPECTED_ERRORS, message_of
from bgms.messages import Message, Option

# A cancelled job first ends the figure that it is drawing.
_SECONDS_TO_STOP = 10
_LONGEST_NAME = 200


class Workspace:
    """Hold the `lock` to call any method but `close`.

    Attributes
    ----------
    revision
        Counts the changes, so that a tab that missed one can be told.
    runs
        By number: the runs that have results, and the last one whatever became of it.
    """

    def __init__(self, folder: Path) -> None:
        self.lock, self.revision = threading.Lock(), 0
        self.runs: dict[int, Run] = {}
        self._folder, self._numbers = folder, itertools.count(1)
        self._file: Path | None = None
        self._reading: Mapping[str, Any] = {}
        self._study: Study | None = None
        self._sheets: tuple[str, ...] = ()
        self._problem, self._notes = "", list[str]()
        self._choices = Choices(seed=str(secrets.randbelow(10**6)))
        # The edits and the choices for each table that was replaced, by the names of its columns.
        self._earlier: dict[tuple[Name, ...], tuple[Mapping[Name, Cells], Choices]] = {}

    @property
    def study(self) -> Study:
        if self._study is None:
            raise ValueError("Choose a data file first.")
        return self._study

    def state(self) -> dict[str, Any]:
        study, plan = self._study, self._study and Plan(self._study, self._choices)
        file = self._file and {
            "name": self._file.name,
            "reading": self._reading,
            "sheets": self._sheets,
            "problem": self._problem,
            "notes": self._notes,
            "rows": study and study.frame.rows,
        }
        return {
            "revision": self.revision,
            "file": file,
            "columns": list(study.rows.values()) if study else [],
            "choices": asdict(self._choices),
            "plan": plan and {"summary": plan.summary(), "obstacle": plan.obstacle()},
            "runs": [{"number": number, **run.state()} for number, run in self.runs.items()],
        }

    def upload(self, name: str, content: IO[bytes]) -> None:
        """Replace the file. It keeps its name, which tells its format and stands in the report."""
        self._require_idle()
        file = self._saved(name, content)
        if self._file is not None:
            shutil.rmtree(self._file.parent)
        self._file, self._sheets = file, ()
        self.read({})

    def read(self, reading: Mapping[str, Any]) -> None:
        """Read the file with these keywords of `read_table`, and propose its codebook."""
        self._require_idle()
        if self._file is None:
            raise ValueError("Choose a data file first.")
        self._forget_failures()
        if self._study is not None:
            self._earlier[tuple(self._study.entries)] = self._study.edits(), self._choices
        self._reading, self._study, errors = reading, None, []
        with recording(lambda _: None) as warnings:
            try:
                self._study = Study(self._file, reading)
            except EXPECTED_ERRORS as error:
                errors.append(error)
        self._problem, self._notes = "".join(map(spelled, errors)), list(map(spelled, warnings))
        # A reader names the sheets when it has to choose among them.
        for part in Message(*map(message_of, [*warnings, *errors])).parts:
            if isinstance(part, Option) and part.keyword == "sheet" and part.choices:
                self._sheets = part.choices
        if self._study is not None:
            self._resume(self._study)

    def edit(self, changes: Mapping[str, Cells]) -> None:
        """Change cells of the codebook, by column. A column that changes is no longer refused."""
        names = {str(name): name for name in self.study.entries}
        groups = self.study.named("group")
        self.study.edit({names[name]: cells for name, cells in changes.items()})
        if self.study.named("group") != groups:
            self.choose({"skipped_groups": [], "group_names": {}})
        for run, name in itertools.product(self.runs.values(), changes):
            run.beside.pop(names[name], None)

    def load_codebook(self, name: str, content: IO[bytes]) -> None:
        study, book = self.study, self._saved(name, content)
        try:
            study.load(book)
        finally:
            shutil.rmtree(book.parent)
        self._follow_roles()

    def undo_edits(self) -> None:
        self.study.undo_edits()
        self._follow_roles()

    def codebook(self) -> tuple[str, bytes]:
        """The name and the content of a file with the codebook as it stands."""
        write_codebook(self.study.entries, book := self._folder / "codebook.csv")
        return download_name(self.study.file.name, "codebook.csv"), book.read_bytes()

    def choose(self, choices: Mapping[str, Any]) -> None:
        self._choices = replace(self._choices, **choices)
        if "question" in choices:
            self._forget_failures()

    def start(self) -> None:
        self._require_idle()
        number = next(self._numbers)
        run = Run(Plan(self.study, self._choices), self._folder / str(number))
        self._forget_failures()
        self.runs[number] = run

    def close(self) -> None:
        """Stop a job, so that it writes nothing while the folder is removed."""
        for run in list(self.runs.values()):
            run.cancel.set()
            run.ended.wait(_SECONDS_TO_STOP)

    def _resume(self, study: Study) -> None:
        """Whoever corrects a cell of the file, and brings it again, need not edit it all again."""
        afresh = Choices(self._choices.seed, likeliest_question(study))
        edits, self._choices = self._earlier.get(tuple(study.entries), ({}, afresh))
        if edits:
            try:
                study.edit(edits)
                self._notes.append("Your earlier changes to the columns of these names were kept.")
            except DataError:
                self._notes.append("Your earlier changes do not fit these data, and were undone.")

    def _follow_roles(self) -> None:
        question = likeliest_question(self.study)
        self.choose({"question": question, "skipped_groups": [], "group_names": {}})

    def _saved(self, name: str, content: IO[bytes]) -> Path:
        is_plain = Path(name).name == name != ".." and not any(x < " " for x in name)
        if not (is_plain and 0 < len(name.encode()) <= _LONGEST_NAME):
            raise ValueError("The file's name cannot be used. Give it a short and plain one.")
        (folder := self._folder / str(next(self._numbers))).mkdir()
        with (folder / name).open("xb") as file:
            shutil.copyfileobj(content, file)
        return folder / name

    def _require_idle(self) -> None:
        if any(run.status == "running" for run in self.runs.values()):
            raise ValueError("An analysis is running. Wait for it, or cancel it.")

    def _forget_failures(self) -> None:
        self.runs = {k: run for k, run in self.runs.items() if run.status in ("running", "done")}
