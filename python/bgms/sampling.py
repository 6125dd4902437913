"""Running a plan's chains to the end: on this process's threads, or as the tasks of an executor."""

import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, replace
from os import PathLike

from bgms import _core, atomic, checkpoints, tasks
from bgms.data import CodedTable
from bgms.posterior import Posterior
from bgms.progress import Watcher
from bgms.settings import Settings, Settling

# With a checkpoint, rounds double from so many draws until one takes so many seconds.
_FIRST_ROUND, _ROUND_SECONDS = 100, 60


@dataclass(frozen=True)
class Running:
    """The options of a run that never change a draw."""

    watcher: Watcher
    executor: futures.Executor | None
    settling: Settling | None
    checkpoint: str | PathLike[str] | None

    def __post_init__(self) -> None:
        tasks.require_executor(self.executor)
        if self.executor is not None and self.checkpoint is not None:
            raise ValueError(
                "A checkpoint is of chains that run in this process, not on an executor."
            )
        if self.checkpoint is not None:
            checkpoints.require_path(self.checkpoint)
            atomic.clear_partials(self.checkpoint)

    def sample(
        self,
        plan: _core.Plan,
        data: CodedTable,
        asked: Settings,
        wrap: Callable[[_core.Fit], Posterior],
    ) -> Posterior:
        """Sample for the `iter` that was asked or else until convergence, and then to settle."""
        if all(
            own is None for own in (asked["iter"], self.executor, self.settling, self.checkpoint)
        ):
            return wrap(plan.converged(self.watcher))
        if asked["iter"] is None:
            plan = plan.with_iter(plan.default_iter())
        start, length = time.monotonic(), plan.settings()[1]["iter"]

        def missing(core: _core.Fit) -> int:
            if asked["iter"] is None and self.settling is None:
                return core.missing_draws()
            return max(length - core.length(), 0)

        resumed = None
        if self.checkpoint is not None:
            settles = self.settling is not None
            resumed = checkpoints.resumed(self.checkpoint, plan, data, asked, settles)
        # Resumed chains are saved again too, in case their file has rows that are now unwanted.
        core = self._keep(wrap(resumed or self._first_round(plan, length)))
        most = _FIRST_ROUND
        while more := missing(core):
            begun = time.monotonic()
            try:
                core = core.extended(
                    more if self.checkpoint is None else min(more, most), self.watcher
                )
            except MemoryError:
                if asked["iter"] is not None:
                    raise
                break
            most *= 2 if time.monotonic() - begun < _ROUND_SECONDS else 1
            self._keep(wrap(core))
        while self.settling is not None and not core.is_settled(self.settling):
            left = max(self.settling.time_limit - (time.monotonic() - start), 0)
            share = left if self.checkpoint is None else min(left, 2 * _ROUND_SECONDS)
            before, core = (
                core.length(),
                core.settled(replace(self.settling, time_limit=share), self.watcher),
            )
            self._keep(wrap(core))
            if share == left or core.length() == before:
                break
        return wrap(core)

    def _first_round(self, plan: _core.Plan, length: int) -> _core.Fit:
        if self.executor is not None:
            return plan.fit_from_chains(
                _gather_chains(plan, self.executor, self.watcher), self.watcher
            )
        if self.checkpoint is not None:
            plan = plan.with_iter(min(length, _FIRST_ROUND))
        return plan.fit(self.watcher)

    def _keep(self, posterior: Posterior) -> _core.Fit:
        if self.checkpoint is not None:
            checkpoints.keep(posterior, self.checkpoint)
        return posterior.core


def _gather_chains(plan: _core.Plan, executor: futures.Executor, watcher: Watcher) -> list[bytes]:
    settings, stored = plan.settings()[1], plan.to_bytes()
    chains, length = settings["chains"], settings["warmup"] + settings["iter"]
    return tasks.gather(
        executor,
        _sample_chain,
        [(stored, index) for index in range(chains)],
        "Chain",
        lambda done: watcher.report("sampling", done * length, chains * length),
    )


def _sample_chain(plan: bytes, index: int) -> bytes:
    return _core.Plan.from_bytes(plan).sample_chain(index, Watcher(cores=1))
