"""What the jobs that fit a model to a data file have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, TypeAlias, TypeVar

import pandas as pd

from bgms import atomic
from bgms.arguments import flag
from bgms.checkpoints import Checkpoint
from bgms.data import Name
from bgms.fits.edges import Edges
from bgms.fits.run import Run
from bgms.jobs.delivery import Delivery, Figures, Tables, file_names, write_tables
from bgms.jobs.folder import SAVED_FIT, Folder
from bgms.jobs.job import Job
from bgms.messages import Message, Option
from bgms.posterior import Network
from bgms.progress import Watcher, unwatched
from bgms.results import headings, text
from bgms.results.descriptives import descriptives
from bgms.results.edges import Scale
from bgms.settings import Settings, as_settling

F = TypeVar("F", bound=Run)
T = TypeVar("T")
# A value, or a function that makes it from the names of the columns, once the file is read.
FromNames: TypeAlias = T | Callable[[list[Any]], T]


@dataclass(frozen=True, kw_only=True)
class AnalysisJob(Job[F]):
    """`reading` has keywords for `read_table`, and `options` for the function that fits.

    Only with `keep_rows` do the saved fit and a checkpoint hold the participants' rows.
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    options: FromNames[Mapping[str, Any]] = field(default_factory=dict)
    keep_rows: bool = False
    report: bool = True

    # The files that `tables`, `figures` and `add_analyses` may give.
    OUTPUTS: ClassVar[list[str]]

    @abstractmethod
    def fit(self, table: pd.DataFrame, options: Settings) -> F: ...

    @abstractmethod
    def tables(self, fit: F) -> Tables: ...

    @abstractmethod
    def figures(self, fit: F) -> Figures: ...

    def compute(self, folder: Folder | None) -> F:
        table = self.read_numbered(**self.reading)
        options = {"display_progress": False, **from_names(self.options, table.columns)}
        keep_rows, checkpoint = flag("keep_rows", self.keep_rows), options.get("checkpoint")
        if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
            options["checkpoint"] = Checkpoint(checkpoint, data=keep_rows)
        if settling := as_settling(options.get("until_settled", False)):
            options["until_settled"] = replace(settling, **vars(self.criteria))
        if folder is not None:
            self._expect_outputs(folder, options)
        Watcher().announce("coding")
        return self.fit(table, options)

    def deliver(self, result: F, delivery: Delivery) -> None:
        """The fit goes first, since all else can be made again from it."""
        delivery.write(partial(self._save_numbers, result))
        delivery.outcome.notes += [
            text.heading(result.posterior, warnings=False),
            text.findings(result.posterior.tested, self.criteria),
        ]
        for_report = self.add_analyses(result, delivery)
        delivery.draw(self.figures(result), self.width)
        if self.report:
            delivery.attempt_writing("the report", partial(self._save_report, result, for_report))

    @abstractmethod
    def add_analyses(self, fit: F, delivery: Delivery) -> Settings:
        """Deliver whatever else the model offers, and return the keywords for its report."""

    def reading_code(self, fit: F) -> list[str]:
        """The lines of Python that read the file as this job did."""
        keywords = "".join(f", {name}={value!r}" for name, value in self.reading.items())
        return [f"data = bgms.read_table({self.source.name!r}{keywords})"]

    def edge_table(self, fit: Edges, network: Network, scales: Iterable[Scale]) -> pd.DataFrame:
        """The report's columns on a `network`, `fit.edges`, and the estimates on more `scales`."""
        table = fit.edges(**vars(self.criteria))
        for scale in scales:
            estimates = fit.edges(scale=scale)[["mean", "lower", "upper"]]
            table = table.join(estimates.add_prefix(f"{scale}_"))
        return headings.pairs(table, network, self.criteria)

    def _expect_outputs(self, folder: Folder, options: Settings) -> None:
        adjusting = ("covariates", "moderators", "codebook")
        may_adjust = any(options.get(name) is not None for name in adjusting)
        tables = ["codebook", "variables", "descriptives"] + ["covariate_effects"] * may_adjust
        outputs = [SAVED_FIT, "methods.txt", "references.bib", *file_names(tables, [])]
        outputs += self.OUTPUTS + ["report.html", "report.docx", "results.txt"] * flag(
            "report", self.report
        )
        folder.expect(outputs)
        if options.get("checkpoint") is not None:
            checkpoint = Path(options["checkpoint"]).expanduser().resolve()
            if checkpoint in [(folder.path / name).resolve() for name in outputs]:
                problem = f" cannot be {checkpoint.name}, which is one of the results."
                raise ValueError(Message(Option("checkpoint"), problem))

    def _save_numbers(self, fit: F, stage: Path) -> None:
        try:
            Watcher().announce("saving the fit")
        except Exception:
            # A listener that fails, as when its page was closed, must not cost the run.
            with unwatched():
                fit.save(stage / SAVED_FIT, data=self.keep_rows)
            raise
        fit.save(stage / SAVED_FIT, data=self.keep_rows)
        tables = [("variables", fit.variables.reset_index())]
        captions, beside = fit.posterior.captions, fit.posterior.captions.beside
        if fit.posterior.withheld is None:
            tables.append(("descriptives", descriptives(fit.posterior)))
        if fit.posterior.data.design.covariates:
            effects = headings.effects(fit.covariate_effects(), captions)
            tables.append(("covariate_effects", effects))
        write_tables(
            ((name, beside(rows)) for name, rows in chain(tables, self.tables(fit))), stage
        )
        write_tables([("codebook", fit.codebook.reset_index())], stage)
        atomic.write(stage / "methods.txt", f"{fit.methods(**vars(self.criteria))}\n")
        atomic.write(stage / "references.bib", fit.bibtex())

    def _save_report(self, fit: F, keywords: Settings, stage: Path) -> None:
        """Its methods replace those of the fit alone, since they also cover its analyses."""
        from bgms.report import WithCompanions

        options = vars(self.criteria) | keywords | {"reading": self.reading_code(fit)}
        fit.report(WithCompanions(stage / "report.html"), display_progress=False, **options)


def from_names(given: FromNames[T], names: Iterable[Name]) -> T:
    return given(list(names)) if callable(given) else given
