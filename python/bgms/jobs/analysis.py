"""What the jobs that fit a model to a data file have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

import pandas as pd

from bgms import atomic, global_state
from bgms.arguments import flag
from bgms.checkpoints import Checkpoint
from bgms.data import Name
from bgms.fits.edges import Edges
from bgms.fits.run import Run
from bgms.jobs.background import in_background, usable_cores
from bgms.jobs.delivery import CAPTIONS, Delivery, Figures, Tables, file_names, write_tables
from bgms.jobs.folder import SAVED_FIT, Folder
from bgms.jobs.job import Job
from bgms.messages import Message, Option
from bgms.posterior import Network, Posterior
from bgms.progress import Watcher, unwatched
from bgms.results import headings, text
from bgms.results.descriptives import descriptives
from bgms.results.edges import Scale
from bgms.results.groups import Groups
from bgms.settings import Emphasis, Settings, as_settling

if TYPE_CHECKING:
    from bgms.report import Page, ReportOptions
    from bgms.report.analysis import Analysis

F = TypeVar("F", bound=Run)
T = TypeVar("T")
# A value, or a function that makes it from the names of the columns, once the file is read.
FromNames: TypeAlias = T | Callable[[list[Any]], T]

# One core checks about this many cells of the data while another draws the figures.
_CELLS_CHECKED_PER_DRAWING = 80_000


@dataclass(frozen=True, kw_only=True)
class ResultsJob(Job[F]):
    """What shapes the results of a fit, whether it is new or saved.

    `groups` colour the nodes, and `minimum` and `cut` are those of ``fit.plot()``. `overall` runs
    any test of a network as a whole: whether groups differ anywhere, or a moderator changes it.
    A report shows any `command` that repeats the job: its text, or a function of the fit.
    """

    groups: FromNames[Groups | None] = None
    minimum: float = 0
    cut: float | None = None
    overall: bool = True
    command: str | Callable[[F], str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        Emphasis(self.minimum, self.cut)

    @property
    def emphasis(self) -> Emphasis:
        return Emphasis(self.minimum, self.cut)

    def groups_of(self, fit: Run) -> Groups | None:
        return from_names(self.groups, fit.posterior.data.names)


@dataclass(frozen=True, kw_only=True)
class AnalysisJob(ResultsJob[F]):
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
    def figures(self, fit: F, analysis: "Analysis") -> Figures: ...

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
        # An executor may fork, which is unsafe while another thread imports.
        can_import = folder is not None and usable_cores() > 1 and options.get("executor") is None
        with in_background(_import_what_delivers, int(can_import)):
            return self.fit(table, options)

    def deliver(self, result: F, delivery: Delivery) -> None:
        """The fit goes first, since all else can be made again from it."""
        delivery.write(partial(self._save_numbers, result))
        self._deliver_the_rest(result, delivery, self.reading_code(result))

    def deliver_again(self, fit: F, delivery: Delivery) -> None:
        """All the results of a fit that is saved already."""
        delivery.write(partial(self._save_tables, fit))
        self._deliver_the_rest(fit, delivery, [])

    def _deliver_the_rest(self, result: F, delivery: Delivery, reading: list[str]) -> None:
        delivery.outcome.notes += [
            text.heading(result.posterior, warnings=False),
            text.findings(result.posterior.tested, self.criteria),
        ]
        analyses = self.add_analyses(result, delivery)
        # Without a folder, matplotlib is not even imported.
        if delivery.folder is not None:
            self._deliver_pictures(result, self._page(result, analyses, reading), delivery)

    def _deliver_pictures(self, fit: F, page: "Page", delivery: Delivery) -> None:
        """The report's checks run while the figures are drawn, and it takes over their drawings."""
        from bgms.report import writing

        def computed() -> "Page":
            await_checks()
            return page.computed()

        cores = _cores_for_checks(fit.posterior) if self.report else 0
        with in_background(page.run_checks, cores) as await_checks:
            delivery.draw(self.figures(fit, page.analysis), self.width)
            report = delivery.attempt("the report", computed) if self.report else None
        checks = {} if report is None else report.figures_for_files()
        delivery.draw(((name, figure.draw) for name, figure in checks.items()), self.width)
        if report is not None:
            are_alike = self.width is None and writing.is_in_the_style_of_reports()
            drawn = delivery.drawings if are_alike else {}
            command = self.command(fit) if callable(self.command) else self.command
            save = partial(writing.write_all_forms, report, command, drawn)
            delivery.attempt_writing("the report", save)
        delivery.write_captions({name: figure.caption for name, figure in checks.items()})

    def _page(self, fit: F, analyses: Settings, reading: list[str]) -> "Page":
        from bgms.report import ReportOptions

        groups, sensitivity = self.groups_of(fit), analyses.get("sensitivity")
        options = ReportOptions(
            None, groups, self.criteria, True, sensitivity, reading, None, self.emphasis
        )
        return self.compose(fit, options, analyses.get("overall", False))

    @abstractmethod
    def compose(self, fit: F, options: "ReportOptions", overall: Any) -> "Page":
        """The report, given the result of any `overall` test."""

    @abstractmethod
    def needing_rows(self, fit: F) -> list[str]:
        """The results that this fit can give only with its rows."""

    @abstractmethod
    def add_analyses(self, fit: F, delivery: Delivery) -> Settings:
        """Deliver whatever else the model offers, and return any `overall` and `sensitivity`."""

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

    def result_files(self, *, may_adjust: bool) -> list[str]:
        """The files that may be written beside the fit."""
        tables = ["codebook", "variables", "descriptives"] + ["covariate_effects"] * may_adjust
        outputs = ["methods.txt", "references.bib", CAPTIONS, *file_names(tables, [])]
        reports = ["report.html", "report.docx", "results.txt"]
        return outputs + self.OUTPUTS + reports * flag("report", self.report)

    def _expect_outputs(self, folder: Folder, options: Settings) -> None:
        adjusting = ("covariates", "moderators", "codebook")
        may_adjust = any(options.get(name) is not None for name in adjusting)
        outputs = [SAVED_FIT, *self.result_files(may_adjust=may_adjust)]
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
        self._save_tables(fit, stage)

    def _save_tables(self, fit: F, stage: Path) -> None:
        tables = [("variables", headings.coding(fit.variables.reset_index(), fit.posterior))]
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


def _cores_for_checks(posterior: Posterior) -> int:
    """All but the one that draws, unless checks of so many cells would miss that one too much.

    Of n cores, leaving one out costs work W the time W/(n − 1) − W/n. That pays while it is less
    than the time of the drawing that it hides.
    """
    cores = min(usable_cores(), posterior.watcher().cores or usable_cores())
    is_worth_it = posterior.data.values.size <= _CELLS_CHECKED_PER_DRAWING * cores * (cores - 1)
    return (cores - 1) * is_worth_it


def _import_what_delivers() -> None:
    for module in ("xarray", "h5netcdf", "bgms.report", "matplotlib.backends.backend_pdf"):
        # Some imports change the filters of warnings.
        with global_state.exclusive():
            import_module(module)


def from_names(given: FromNames[T], names: Iterable[Name]) -> T:
    return given(list(names)) if callable(given) else given
