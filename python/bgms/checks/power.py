"""What a study of some size can expect to find."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from bgms import _core, tasks
from bgms.arguments import must, whole
from bgms.posterior import Network
from bgms.progress import Watcher, unwatched
from bgms.results.graphs import require_selection
from bgms.settings import Criteria, Settings

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing, Width


def power_settings(
    rows: int | Iterable[int], replicates: int, iter: int, criteria: Criteria, seed: int
) -> Settings:
    return {"rows": sizes_of("rows", rows), **study_settings(replicates, iter, criteria, seed)}


def sizes_of(name: str, given: object) -> list[int]:
    """One size or several, each once and in rising order."""
    sizes = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not sizes:
        raise ValueError(must(name, "list at least 1 size."))
    return sorted({whole(name, size) for size in sizes})


def study_settings(replicates: int, iter: int, criteria: Criteria, seed: int) -> Settings:
    """The settings of simulated studies, apart from their sizes."""
    return {
        "replicates": whole("replicates", replicates),
        "iter": whole("iter", iter),
        "criteria": vars(criteria),
        "seed": seed,
    }


def power_table(
    simulate: Callable[[Settings, Watcher], _core.PowerStudy],
    settings: Settings,
    executor: Executor | None,
    index: Sequence[str] = ("rows",),
) -> pd.DataFrame:
    """Simulate and fit the studies. The index has those columns of `index` that the result has."""
    tasks.require_executor(executor)
    with Watcher() as watcher:
        study = simulate(settings, watcher)
        columns = study.run(watcher) if executor is None else _on(executor, study, watcher)
    table = pd.DataFrame(columns).set_index([name for name in index if name in columns])
    table.attrs.update(
        settings["criteria"], replicates=settings["replicates"], seed=settings["seed"]
    )
    return table


def power_of(network: Network, settings: Settings, executor: Executor | None) -> pd.DataFrame:
    """The table for the verdicts on one network of a fit, in new studies like that fit's."""
    require_selection(network, "verdicts to plan for")
    simulate = partial(_core.PowerStudy.of_fit, network.posterior.core, network.name)
    return power_table(simulate, settings, executor)


def plot_power(table: pd.DataFrame, *, width: "Width" = None, ax: "AxesLike" = None) -> "Drawing":
    """Draw the table that any `power` returns.

    One panel shows the shares of pairs, and one the numbers of wrong verdicts. If the table has
    several networks, or varies several kinds of size, each curve gets two such panels, along the
    first kind of size. `width` and `ax` are as for the plots of a fit.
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
