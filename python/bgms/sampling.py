"""Running a plan's chains to the end: on this process's threads, or as the tasks of an executor."""

import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from bgms import _core, atomic, storage, tasks
from bgms.data import CodedTable
from bgms.messages import Message, Option
from bgms.planning import for_core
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
        if not isinstance(self.checkpoint, str | PathLike | None):
            raise TypeError(f"checkpoint must be the path of a file, not {self.checkpoint!r}.")
        if self.checkpoint is not None:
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

        core = self._resumed(plan, data, asked) or self._keep(wrap(self._first_round(plan, length)))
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
            storage.save(posterior, self.checkpoint)
        return posterior.core

    def _resumed(self, plan: _core.Plan, data: CodedTable, asked: Settings) -> _core.Fit | None:
        """The chains in the checkpoint, if there is one. Any other file is left as it is."""
        if self.checkpoint is None or not atomic.destination(self.checkpoint).exists():
            return None
        stored = storage.load(self.checkpoint)
        stored.rows("Going on from a checkpoint")
        differing = _differences(stored, plan, data, any_seed=asked["seed"] is None)
        if self.settling is None and stored.core.length() > (asked["iter"] or np.inf):
            differing.append("iter")
        if differing:
            fault = f" names a fit that differs in its {', '.join(differing)}."
            raise ValueError(
                Message(Option("checkpoint"), fault, " Move it, or name another file.")
            )
        return stored.core


def _differences(
    stored: Posterior, plan: _core.Plan, data: CodedTable, any_seed: bool
) -> list[str]:
    """What keeps `stored` from being a shorter or longer run of `plan`."""
    model, sampler = plan.settings()
    # The yardsticks follow from the data.
    own, free = model | sampler, {"iter", "yardsticks", *["seed"] * any_seed}
    names = sorted((own.keys() | stored.options.keys()) - free)
    (kinds, values, design), other = for_core(data), for_core(stored.data)
    is_same = (kinds, design) == other[::2] and np.array_equal(values, other[1], equal_nan=True)
    differing = [] if is_same and stored.variables == data.variables else ["data"]
    return differing + [name for name in names if stored.options.get(name) != own.get(name)]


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
