"""Running the core's chains or trials as the tasks of an executor. They cross as bytes."""

import uuid
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any

from bgms import _core
from bgms.progress import Watcher, unwatched


def require_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, futures.Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor, such as a ProcessPoolExecutor or "
            f"Dask's client.get_executor(), not {executor!r}."
        )


def gather(
    executor: futures.Executor,
    function: Callable[..., bytes],
    arguments: Iterable[tuple[Any, ...]],
    noun: str,
    report: Callable[[int], object],
) -> list[bytes]:
    """The result of `function` for each of `arguments`. `report` hears how many are done.

    If one fails, or the wait is interrupted, those that have not started are cancelled.
    """
    tasks: list[futures.Future[bytes]] = []
    try:
        for given in arguments:
            Watcher().check()
            # A process pool forks here, and its workers must not report to the caller's watcher.
            with unwatched():
                tasks.append(executor.submit(_run, function, given, _core.VERSION, uuid.uuid4()))
        waiting = dict(zip(tasks, range(len(tasks)), strict=True))
        while waiting:
            futures.wait(set(waiting), timeout=0.1, return_when=futures.FIRST_COMPLETED)
            # `wait` overlooks a task that was cancelled before it started.
            for task in [task for task in waiting if task.done()]:
                _raise_failure(task, f"{noun} {waiting.pop(task)}")
            report(len(tasks) - len(waiting))
        return [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.cancel()


def _raise_failure(task: futures.Future[bytes], name: str) -> None:
    error = futures.CancelledError() if task.cancelled() else task.exception()
    if error is not None:
        raise RuntimeError(f"{name} failed on the executor: {error!r}") from error


def _run(
    function: Callable[..., bytes], arguments: tuple[Any, ...], version: str, _unique: uuid.UUID
) -> bytes:
    """`_unique` keeps Dask from merging identical calls, which one run could cancel for both."""
    if version != _core.VERSION:
        raise RuntimeError(f"This worker has bgms {_core.VERSION}, but the caller has {version}.")
    return function(*arguments)
