"""Running a plan's chains to the end: on this process's threads, or as the tasks of an executor."""

from concurrent import futures
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TypeVar

from bgms import _core, atomic, checkpoints, tasks
from bgms.data import CodedTable
from bgms.posterior import Posterior
from bgms.progress import Watcher
from bgms.settings import Settings, Settling

P = TypeVar("P", bound=Posterior)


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

    def sample(self, plan: _core.Plan, data: CodedTable, asked: Settings, kind: type[P]) -> P:
        """Sample for the `iter` that was asked or else until convergence, and then to settle."""
        wrap = partial(kind, data=data, asked=asked, cores=self.watcher.cores)
        rounds = _core.Rounds(asked["iter"], self.settling, pauses=self.checkpoint is not None)
        if self.executor is None and self.checkpoint is None:
            return wrap(rounds.run(plan, self.watcher))
        core = None
        if self.checkpoint is not None:
            settles = self.settling is not None
            core = checkpoints.resumed(self.checkpoint, plan, data, kind, asked, settles)
        core = core or self._sampled(rounds.first(plan))
        while core is not None:
            posterior = wrap(core)
            # Resumed chains are saved again too, in case their file has rows that are now unwanted.
            if self.checkpoint is not None:
                checkpoints.keep(posterior, self.checkpoint)
            core = rounds.after(core, self.watcher)
        return posterior

    def _sampled(self, plan: _core.Plan) -> _core.Fit:
        if self.executor is None:
            return plan.fit(self.watcher)
        settings, stored = plan.settings()[1], plan.to_bytes()
        count, length = settings["chains"], settings["warmup"] + settings["iter"]
        chains = tasks.gather(
            self.executor,
            _sample_chain,
            [(stored, index) for index in range(count)],
            "Chain",
            lambda done: self.watcher.report("sampling", done * length, count * length),
        )
        return plan.fit_from_chains(chains, self.watcher)


def _sample_chain(plan: bytes, index: int) -> bytes:
    return _core.Plan.from_bytes(plan).sample_chain(index, Watcher(cores=1))
