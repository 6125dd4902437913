"""The job of making the results of a saved fit again."""

from dataclasses import dataclass, fields
from typing import Any

from bgms.compare import Comparison
from bgms.compare.job import ComparisonJob
from bgms.fits.run import Run
from bgms.jobs.analysis import AnalysisJob, ResultsJob
from bgms.jobs.delivery import Delivery
from bgms.jobs.folder import Folder
from bgms.jobs.network import FitJob
from bgms.loading import load
from bgms.messages import Message, Option
from bgms.results.groups import assign_groups
from bgms.results.methods import joined
from bgms.temporal.fit import TemporalFit
from bgms.temporal.job import TemporalJob


@dataclass(frozen=True, kw_only=True)
class ReportJob(ResultsJob[Run]):
    """Make the results of the saved fit in `file` again, as ``bgms report`` does.

    It replaces no file, because the earlier results may be more complete than those that a fit
    without its rows can give.
    """

    def compute(self, folder: Folder | None) -> Run:
        fit: Run = load(self.source)
        if (groups := self.groups_of(fit)) is not None:
            assign_groups(groups, fit.posterior.data.names)
        if folder is not None:
            folder.expect_only_new(self._job_of(fit).result_files(may_adjust=True))
        return fit

    def deliver(self, result: Run, delivery: Delivery) -> None:
        job = self._job_of(result)
        job.deliver_again(result, delivery)
        if result.posterior.withheld is not None:
            lacking = ["the descriptives", *job.needing_rows(result)]
            delivery.outcome.notes.append(
                Message(
                    "This fit was saved without its rows, so the results lack what needs them: "
                    f"{joined(lacking)}. To make those again, fit with ",
                    Option("keep_rows", True),
                    ".",
                )
            )

    def _job_of(self, fit: Run) -> AnalysisJob[Any]:
        shared = {field.name: getattr(self, field.name) for field in fields(self)}
        if isinstance(fit, Comparison):
            return ComparisonJob(**shared)
        return TemporalJob(**shared) if isinstance(fit, TemporalFit) else FitJob(**shared)
