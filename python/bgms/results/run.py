"""What every kind of fit can do as a run: say how it was made, go on, and be kept."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import Any, Self

import pandas as pd

from bgms import _core
from bgms._arguments import whole
from bgms._plan import Settings
from bgms._progress import ProgressCallback, Watcher
from bgms._terminal import escape_controls
from bgms.data import CodedTable
from bgms.errors import SamplerWarning, warn
from bgms.results.criteria import Criteria
from bgms.results.labels import term_label
from bgms.results.settling import Settling

_NAMED_IN_WARNING = 5


class Run(ABC):
    """Chains with their data. A subclass's constructor takes `data`, `core` and its `_context`."""

    def __init__(self, data: CodedTable, core: _core.Fit) -> None:
        self.data = data
        self._core = core
        # Held from reading the chains to replacing them, so that no thread's draws are lost.
        self._extending = threading.Lock()

    def __reduce__(self) -> tuple[Callable[..., "Run"], tuple[object, ...]]:
        core = self._core
        return self._rebuild, (self.data, core.plan().to_bytes(), core.chains(), self._context())

    @property
    def settings(self) -> Settings:
        """The options of the model and of the sampler, with every default filled in."""
        model, sampler = json.loads(self._core.settings())
        model.pop("yardsticks", None)
        return {**model, **sampler}

    @property
    def seed(self) -> int:
        """The seed that reproduces this fit."""
        return int(self.settings["seed"])

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to doubt the results; empty for a healthy fit."""
        return tuple(warning["message"] for warning in json.loads(self._core.warnings()))

    def extend(
        self,
        iter: int = 2000,
        *,
        cores: int | None = None,
        display_progress: bool = True,
        progress_callback: ProgressCallback | None = None,
    ) -> Self:
        """Keep `iter` more draws from each chain, in place, and return this fit.

        They are the very draws that a longer first run would have given. If this is interrupted,
        the fit stays as it was. Threads that extend one fit take turns. The other arguments are
        those of `bgm`.
        """
        with self._extending, Watcher(cores, display_progress, progress_callback) as watcher:
            self._replace(self._core.extended(whole("iter", iter, 1), watcher))
        self._warn()
        return self

    def settle(
        self, *, cores: int | None = None, display_progress: bool = True, **terms: float
    ) -> Self:
        """`extend` this fit until it is settled, on the `terms` that `Settling` takes.

        A `SamplerWarning` names whatever is still open at the time limit.
        """
        settling = Settling(**terms)
        with self._extending, Watcher(cores, display_progress) as watcher:
            self._replace(self._core.settled(settling, watcher))
        self._warn(settling)
        return self

    def open_edges(self, **terms: float) -> pd.DataFrame:
        """The rows of `edges` whose verdicts are not settled, on the `terms` of `Settling`."""
        settling = Settling(**terms)
        table = self._indicator_table(
            Criteria(settling.evidence_threshold, settling.negligible_size)
        )
        return table.iloc[self._core.open_edges(settling)]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit, with its data, to one netCDF file that `bgms.load` opens.

        A file at `path` is replaced only once the new one is complete.
        """
        from bgms.results import storage

        storage.save(self._holding(self._core), path)

    @abstractmethod
    def _indicator_table(self, criteria: Criteria = Criteria()) -> pd.DataFrame:
        """A row for each indicator, with the columns of `Fit.edges`."""

    def _context(self) -> dict[str, Any]:
        """The constructor's other arguments, as values that JSON can hold."""
        return {}

    @classmethod
    def _rebuild(
        cls, data: CodedTable, plan: bytes, chains: list[bytes], context: dict[str, Any]
    ) -> Self:
        return cls(data, _core.Plan.from_bytes(plan).fit_from_chains(chains, Watcher()), **context)

    def _holding(self, core: _core.Fit) -> Self:
        """A new fit with these chains, which no other thread can extend."""
        return type(self)(self.data, core, **self._context())

    def _replace(self, core: _core.Fit) -> None:
        """Take other chains, and forget all that was computed from the old ones."""
        self.__dict__ = vars(self._holding(core)) | {"_extending": self._extending}

    def _warn(self, settling: Settling | None = None) -> None:
        for message in self.warnings:
            warn(escape_controls(message), SamplerWarning)
        if settling is not None and len(edges := self.open_edges(**vars(settling))):
            names = list(map(escape_controls, map(term_label, edges["a"], edges["b"])))
            more = ", ..." if len(names) > _NAMED_IN_WARNING else ""
            warn(
                f"After {self.settings['iter']} draws in each chain, time or memory ran out with "
                f"{len(names)} verdicts still open: {', '.join(names[:_NAMED_IN_WARNING])}{more}. "
                "open_edges() lists them, and settle() goes on.",
                SamplerWarning,
            )
