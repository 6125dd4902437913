"""A job in a thread of its own, which goes on whether or not a page is looking."""

import io
import threading
import time
import traceback
import zipfile
from pathlib import Path
from typing import Any, Literal

from bgms.app import repeating
from bgms.app.questions import Plan, download_name
from bgms.app.study import write_codebook
from bgms.app.words import role_at_fault, spelled
from bgms.data import Name
from bgms.errors import Cancelled, DataError
from bgms.jobs.analysis import AnalysisJob
from bgms.jobs.failures import EXPECTED_ERRORS
from bgms.progress import Progress

# The tasks whose own names would mean little to a reader.
_TASKS = {"reading": "reading the file", "coding": "checking the data", "planning": "preparing"}


class Run:
    """One press of the button. Making it starts the job.

    Attributes
    ----------
    problems
        Why the job failed, or which figures it could not make.
    beside
        What was refused of each column.
    """

    def __init__(self, plan: Plan, folder: Path) -> None:
        self._analysis = analysis = plan.analysis()
        self.codebook, self.results = folder / analysis.codebook_name, folder / "results"
        keywords = analysis.keywords_with(self.codebook)
        keywords["command"] = repeating.command(analysis)
        job = analysis.question.job(plan.study.file, self.results, **keywords)
        folder.mkdir()
        write_codebook(analysis.codebook, self.codebook)
        self.status: Literal["running", "done", "failed", "cancelled"] = "running"
        self.problems: list[str] = []
        self.beside: dict[Name, str] = {}
        self.cancel, self.ended = threading.Event(), threading.Event()
        self._summary, self._warnings = plan.summary(), list[str]()
        self._progress, self._start = Progress("reading"), time.monotonic()
        threading.Thread(target=self._work, args=[job], daemon=True).start()

    def progress(self) -> dict[str, Any]:
        task, completed, total = self._progress
        return {
            "status": self.status,
            "task": "cancelling" if self.cancel.is_set() else _TASKS.get(task, task),
            "share": completed / total if total else None,
            "seconds": int(time.monotonic() - self._start),
        }

    def state(self) -> dict[str, Any]:
        return self.progress() | {
            "file": self._analysis.file_name,
            "summary": self._summary,
            "problems": self.problems,
            "beside": [(str(name), text) for name, text in self.beside.items()],
            "warnings": self._warnings,
            "has_report": (self.results / "report.html").exists(),
            "codebook": self.codebook.name,
            "command": repeating.command(self._analysis),
            "python": repeating.python(self._analysis),
        }

    @property
    def name(self) -> str:
        return download_name(self._analysis.file_name, "results")

    def archive(self) -> io.BytesIO:
        """The folder of results as a zip file, with what repeats them."""
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(self.results.iterdir()):
                archive.write(file, f"{self.name}/{file.name}", compresslevel=1)
            inner = f"{self.name}/repeat"
            archive.write(self.codebook, f"{inner}/{self.codebook.name}")
            archive.writestr(f"{inner}/command.txt", f"{repeating.command(self._analysis)}\n")
            archive.writestr(f"{inner}/analysis.py", f"{repeating.python(self._analysis)}\n")
        content.seek(0)
        return content

    def _work(self, job: AnalysisJob[Any]) -> None:
        try:
            outcome = job.run(
                on_progress=lambda progress: setattr(self, "_progress", progress),
                on_warning=lambda warning: self._warnings.append(spelled(warning)),
                cancel=self.cancel,
            )
            self.problems, self.status = outcome.failures, "done"
        except Cancelled:
            self.status = "cancelled"
        except EXPECTED_ERRORS as error:
            self._refuse(error)
            self.status = "failed"
        # A panic of the core is no `Exception`, and the page must not wait for it for ever.
        except BaseException as error:
            traceback.print_exc()
            self.problems, self.status = (
                [f"bgms failed, through no fault of yours: {error!r}"],
                "failed",
            )
        finally:
            self.ended.set()

    def _refuse(self, error: Exception) -> None:
        """A problem of the whole table also goes beside each column that it is about."""
        book = self._analysis.codebook
        own = error.by_column if isinstance(error, DataError) else {}
        general = error.of_the_table if isinstance(error, DataError) else [error]
        # A refused column that is not in the file, as an item of a wide panel, has no row.
        problems = [*general, *(own[name] for name in own if name not in book)]
        beside = {
            name: problem
            for problem in problems
            for name, entry in book.items()
            if repr(name) in str(problem) or entry.role == role_at_fault(problem)
        }
        self.problems = list(map(spelled, problems))
        self.beside = {name: spelled(x) for name in book if (x := own.get(name, beside.get(name)))}
