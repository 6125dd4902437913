"""The job of finding what studies of each size can expect to find."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from bgms.arguments import whole
from bgms.checks.power import plot_power
from bgms.fits import Fit
from bgms.jobs.delivery import Delivery, file_names, write_tables
from bgms.jobs.folder import Folder
from bgms.jobs.job import Job
from bgms.loading import load
from bgms.messages import Message, Option
from bgms.results.tables import format_table
from bgms.settings import Settings
from bgms.simulation import power

_LEGEND = (
    "Shares: of all edges and of the large ones that are found, of the zeros that are ruled out,\n"
    "and of all pairs that stay undecided. The false ones are numbers of wrong verdicts."
)


@dataclass(frozen=True, kw_only=True)
class SizeJob(Job[pd.DataFrame]):
    """A job whose result is a table of power. `options` are for the function that makes it."""

    options: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def power(self, options: Settings) -> pd.DataFrame:
        """The table, given all the options."""

    def remarks(self, result: pd.DataFrame) -> list[str]:
        """Any lines to print below the legend."""
        return []

    def compute(self, folder: Folder | None) -> pd.DataFrame:
        if folder is not None:
            folder.expect(file_names(["power"], ["power"]))
        return self.power({"display_progress": False, **vars(self.criteria), **self.options})

    def deliver(self, result: pd.DataFrame, delivery: Delivery) -> None:
        delivery.write(partial(write_tables, [("power", result.reset_index())]))
        delivery.draw([("power", partial(plot_power, result))], self.width)
        means = result.loc[:, ~result.columns.str.endswith("_mcse")].reset_index()
        replicates, seed = result.attrs["replicates"], result.attrs["seed"]
        title = f"The means of {replicates} studies of each size, seed {seed}"
        lines = [title, format_table(means, index=False), _LEGEND, *self.remarks(result)]
        delivery.outcome.notes.append("\n".join(lines))


@dataclass(frozen=True, kw_only=True)
class PowerJob(SizeJob):
    """Plan a sample size, as ``bgms power`` does.

    `options` are passed to `Fit.power` or `bgms.power`. The file is a saved fit (.nc), or a square
    table of partial correlations. If you give the number of `categories`, the table is read as the
    weights of ordinal variables. If `moderator` names a column of a saved fit, or the two of a
    product, the result is about the changes with it.
    """

    rows: Sequence[int]
    categories: int | None = None
    moderator: Sequence[str] = ()

    def power(self, options: Settings) -> pd.DataFrame:
        if self.source.suffix == ".nc":
            fit = self._saved_fit()
            judged = fit.moderation(*self.moderator) if self.moderator else fit
            return judged.power(self.rows, **options)
        if self.moderator:
            raise ValueError(Message(Option("moderator"), " is for a saved fit that has it."))
        return power(self.rows, **self._written_network(), **options)

    def _saved_fit(self) -> Fit:
        if self.categories is not None:
            problem = " is for a table of weights. A saved fit knows its categories."
            raise ValueError(Message(Option("categories"), problem))
        if not isinstance(fit := load(self.source), Fit):
            problem = f"{self.source} holds several networks, but power is that of one."
            remedy = " For networks over time, give ", Option("people"), " in place of "
            raise ValueError(Message(problem, *remedy, Option("rows"), "."))
        return fit

    def _written_network(self) -> Settings:
        matrix = self.read()
        if matrix.shape[1] == len(matrix) + 1:
            # The first column names the rows.
            matrix = matrix.iloc[:, 1:]
        is_numeric = all(map(pd.api.types.is_numeric_dtype, matrix.dtypes))
        if matrix.shape[1] != len(matrix) or not is_numeric:
            raise ValueError(
                f"{self.source} must hold a square matrix of numbers below a row of names, but has "
                f"{len(matrix)} rows of {matrix.shape[1]} columns. To plan from data, fit them "
                "first, and give the fit.nc of those results."
            )
        if self.categories is None:
            return {"partial_correlations": matrix}
        return {"pairwise": matrix, "num_categories": whole("categories", self.categories, 2) - 1}
