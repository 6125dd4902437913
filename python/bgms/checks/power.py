"""What a study of some size can expect to find."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import TYPE_CHECKING

import pandas as pd

from bgms import _core, tasks
from bgms.arguments import whole
from bgms.progress import Watcher, unwatched
from bgms.settings import Criteria, Settings

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing, Width


def power_settings(
    rows: int | Iterable[int], replicates: int, iter: int, criteria: Criteria, seed: int
) -> Settings:
    sizes = rows if isinstance(rows, Iterable) and not isinstance(rows, str) else [rows]
    return {
        "rows": sorted({whole("rows", size) for size in sizes}),
        "replicates": whole("replicates", replicates),
        "iter": whole("iter", iter),
        "criteria": vars(criteria),
        "seed": seed,
    }


def power_table(
    simulate: Callable[[Settings, Watcher], _core.PowerStudy],
    settings: Settings,
    executor: Executor | None,
) -> pd.DataFrame:
    tasks.require_executor(executor)
    with Watcher() as watcher:
        study = simulate(settings, watcher)
        columns = study.run(watcher) if executor is None else _on(executor, study, watcher)
    table = pd.DataFrame(columns).set_index("rows")
    table.attrs.update(
        settings["criteria"], replicates=settings["replicates"], seed=settings["seed"]
    )
    return table


def plot_power(table: pd.DataFrame, *, width: "Width" = None, ax: "AxesLike" = None) -> "Drawing":
    """Draw the table of `Fit.power` or `bgms.power`: the shares, and the wrong verdicts.

    `width` and `ax` are as for the plots of a fit. There are two panels.
    """
    from bgms.plots.canvas import Target
    from bgms.plots.power import draw_power

    return draw_power(table, Target(width, ax))


def _on(executor: Executor, study: _core.PowerStudy, watcher: Watcher) -> Settings:
    count = study.trials()
    # The set-up of each trial would otherwise draw its bars.
    with unwatched():
        quiet = Watcher(watcher.cores)
    outcomes = tasks.gather(
        executor,
        _run_trial,
        ((study.trial(number, quiet),) for number in range(count)),
        "Simulated study",
        lambda done: watcher.report("fitting simulated studies", done, count),
    )
    return study.summarise(outcomes)


def _run_trial(trial: bytes) -> bytes:
    return _core.PowerStudy.run_trial(trial, Watcher(cores=1))
