"""What every whole fit can do, whatever its model and however many networks it has."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from bgms import _core, storage
from bgms.arguments import flag, whole
from bgms.data import CodedTable
from bgms.data.codebook.cells import as_table
from bgms.errors import SamplerWarning, warn
from bgms.posterior import Posterior
from bgms.posterior.codebook import shareable
from bgms.progress import ProgressCallback
from bgms.results import continuous, draws, edges, export, notebook, text
from bgms.results.references import bibtex, with_references
from bgms.settings import NEGLIGIBLE, SAMPLER, THRESHOLD, Criteria, Settings, Settling

if TYPE_CHECKING:
    import xarray as xr

_NAMED_IN_WARNING = 5


class Run:
    """The chains of a model, which can be described, continued, exported and saved."""

    report: Callable[..., Path]
    covariate_effects: Callable[..., pd.DataFrame]
    _paragraph: Callable[[Any, Criteria], str]

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        # Held from reading the posterior to replacing it, so that no thread's draws are lost.
        self._extending = threading.Lock()
        self._extender: int | None = None

    def __reduce__(self) -> tuple[Callable[..., "Run"], tuple[Posterior]]:
        return type(self), (self.posterior,)

    def __repr__(self) -> str:
        return text.overview(self.posterior)

    def _repr_html_(self) -> str:
        return notebook.overview(self.posterior)

    @property
    def data(self) -> CodedTable:
        """The coded observations, and which of the given rows were kept."""
        return self.posterior.rows("fit.data")

    @property
    def settings(self) -> Settings:
        """Every option of the fit. ``bgms.bgm(data, **fit.settings)`` repeats a fit of `bgm`."""
        return self.posterior.settings

    @property
    def seed(self) -> int:
        """The seed that reproduces the fit, and the default seed of its checks."""
        return self.posterior.seed

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to doubt the results; empty for a healthy fit."""
        return self.posterior.warnings

    @property
    def variables(self) -> pd.DataFrame:
        """The type, the coding and the number of missing values of each variable."""
        return self.posterior.captions.beside(self.posterior.data.describe())

    @property
    def codebook(self) -> pd.DataFrame:
        """The codebook that was in effect, including what your options said or bgms inferred."""
        return as_table(shareable(self.posterior.data))

    @property
    def margins(self) -> "pd.Series[str]":
        """Whether each continuous variable was fitted as it is ("gaussian"), or by "ranks"."""
        return continuous.margins(self.posterior)

    @property
    def wild_values(self) -> pd.DataFrame:
        """The extreme outliers of the continuous variables, with their rows.

        A value is listed if its gap to the other values is wider than the range of those others.
        """
        self.posterior.rows("wild_values")
        return continuous.wild_values(self.posterior)

    def to_arviz(self, var_names: str | Sequence[str] | None = None) -> Any:
        """The `draws` of these names, by default all, and the sampler's statistics.

        ArviZ 1 gets an `xarray.DataTree`, and earlier versions an `InferenceData`.
        """
        return export.to_arviz(self.posterior, var_names)

    @property
    def sample_stats(self) -> "xr.Dataset":
        """What the sampler reported of each kept iteration (chain × draw), under ArviZ's names."""
        return draws.sample_stats(self.posterior)

    def extend(
        self,
        iter: int = SAMPLER["iter"],
        *,
        cores: int | None = None,
        display_progress: bool = True,
        progress_callback: ProgressCallback | None = None,
    ) -> Self:
        """Add `iter` more draws to each chain of this fit, and return the fit.

        You get exactly the draws that a longer first run would have given. If you interrupt it, the
        fit stays as it was. If several threads extend one fit, they take turns. The other arguments
        are as in `bgm`.
        """
        with self.posterior.watcher(cores, display_progress, progress_callback) as watcher:
            self._lengthen(lambda core: core.extended(whole("iter", iter, 1), watcher))
        warn_of(self.posterior)
        return self

    def settle(
        self, *, cores: int | None = None, display_progress: bool = True, **terms: float
    ) -> Self:
        """Add draws until more of them would not make any verdict clearer.

        The `terms` are the options of `Settling`, such as ``time_limit=60``. If time runs out, a
        `SamplerWarning` names the edges that are not settled yet.
        """
        settling = Settling(**terms)
        with self.posterior.watcher(cores, display_progress) as watcher:
            self._lengthen(lambda core: core.settled(settling, watcher))
        warn_of(self.posterior, settling)
        return self

    def _lengthen(self, run: Callable[[_core.Fit], _core.Fit]) -> None:
        """Replace the chains by what `run` makes of them, once no other thread extends them."""
        if self._extender == threading.get_ident():
            raise RuntimeError("A fit cannot be extended from its own progress callback.")
        with self._extending:
            try:
                self._extender = threading.get_ident()
                self.posterior = replace(self.posterior, core=run(self.posterior.core))
            finally:
                self._extender = None

    def methods(
        self, evidence_threshold: float = THRESHOLD, *, negligible_size: float = NEGLIGIBLE
    ) -> str:
        """A paragraph for a paper, with its references: model, data, priors and verdicts."""
        criteria = Criteria(evidence_threshold, negligible_size)
        return with_references(self._paragraph(self.posterior, criteria))

    def bibtex(self) -> str:
        """The references of `methods`."""
        return bibtex(self.methods())

    def open_edges(self, **terms: float) -> pd.DataFrame:
        """The rows of `edges` that are not settled yet. `terms` are the options of `Settling`."""
        settling, posterior = Settling(**terms), self.posterior
        table = edges.indicators(posterior, settling.criteria)
        return table.iloc[posterior.core.open_edges(settling)]

    def save(self, path: str | PathLike[str], *, data: bool = True) -> None:
        """Write the fit to one netCDF file, which `bgms.load` opens.

        The file holds the participants' coded rows. With ``data=False`` they are left out, so that
        you can share the fit, and any method that needs them then raises `NoRowsError`. An earlier
        file at `path` is replaced only once the new one is complete.
        """
        posterior = self.posterior
        storage.save(posterior if flag("data", data) else posterior.without_rows(), path)


def warn_of(posterior: Posterior, settling: Settling | None = None) -> None:
    """Give a posterior's warnings, and name the verdicts that were to settle and have not."""
    for message in posterior.warnings:
        warn(message, SamplerWarning)
    if settling is not None and (numbers := posterior.core.open_edges(settling)):
        names = list(edges.labels(posterior)[numbers])
        more = ", ..." if len(names) > _NAMED_IN_WARNING else ""
        warn(
            f"After {posterior.options['iter']} draws in each chain, time or memory ran out with "
            f"{len(names)} verdicts still open: {', '.join(names[:_NAMED_IN_WARNING])}{more}. "
            "A longer time limit may settle them.",
            SamplerWarning,
        )
