"""Running a plan's chains: on this process's threads, or as the tasks of an executor."""

import json
import time
import uuid
from concurrent import futures
from dataclasses import replace

from bgms import _core
from bgms._progress import Watcher
from bgms.results.settling import Settling


def check_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, futures.Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor, such as a ProcessPoolExecutor or "
            f"Dask's client.get_executor(), not {executor!r}."
        )


def sample(
    plan: _core.Plan,
    watcher: Watcher,
    executor: futures.Executor | None,
    settling: Settling | None,
    *,
    converge: bool,
) -> _core.Fit:
    """Sample every chain, and go on in this process if it must `converge` or settle.

    The first run counts towards the time limit of `settling`, which includes convergence.
    """
    start = time.monotonic()
    if executor is None:
        fit = plan.fit(watcher)
    else:
        fit = plan.fit_from_chains(_gather_chains(plan, executor, watcher), watcher)
    if settling is None:
        return (fit.converged(watcher) if converge else None) or fit
    left = settling.time_limit - (time.monotonic() - start)
    return fit.settled(replace(settling, time_limit=max(left, 0)), watcher)


def _gather_chains(plan: _core.Plan, executor: futures.Executor, watcher: Watcher) -> list[bytes]:
    settings, stored = json.loads(plan.settings())[1], plan.to_bytes()
    chains, length = settings["chains"], settings["warmup"] + settings["iter"]
    tasks: list[futures.Future[bytes]] = []
    try:
        for index in range(chains):
            tasks.append(executor.submit(_sample_chain, stored, index, _core.VERSION, uuid.uuid4()))
        done: set[futures.Future[bytes]] = set()
        while len(done) < chains:
            futures.wait(set(tasks) - done, timeout=0.1, return_when=futures.FIRST_COMPLETED)
            # `wait` overlooks a task that was cancelled before it started.
            done = {task for task in tasks if task.done()}
            for task in done:
                _raise_failure(task, tasks.index(task))
            watcher.report("sampling", len(done) * length, chains * length)
        return [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.cancel()


def _raise_failure(task: futures.Future[bytes], index: int) -> None:
    error = futures.CancelledError() if task.cancelled() else task.exception()
    if error is not None:
        raise RuntimeError(f"Chain {index} failed on the executor: {error!r}") from error


def _sample_chain(plan: bytes, index: int, version: str, _unique: uuid.UUID) -> bytes:
    """Dask merges identical calls, so that cancelling one fit could cancel another's chain."""
    if version != _core.VERSION:
        raise RuntimeError(f"This worker has bgms {_core.VERSION}, but the caller has {version}.")
    return _core.Plan.from_bytes(plan).sample_chain(index, Watcher(cores=1))
