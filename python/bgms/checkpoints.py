"""The file in which a run saves itself, and from which it goes on."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from bgms import _core, atomic, storage
from bgms.arguments import flag
from bgms.data import CodedTable
from bgms.errors import BgmsWarning, cause_of, warn
from bgms.messages import Message, Option
from bgms.posterior import Posterior
from bgms.settings import Settings
from bgms.storage.resumption import encrypt


@dataclass(frozen=True)
class Checkpoint:
    """A path for the option ``checkpoint``, which also says whether the file may hold the rows.

    Attributes
    ----------
    path
        The file. It is a saved fit, which `bgms.load` opens.
    data
        Whether it holds the rows, as in `Fit.save`. A run goes on from it either way, since the
        call that resumes it brings the rows again.
    """

    path: str | PathLike[str]
    _: KW_ONLY
    data: bool = True

    def __post_init__(self) -> None:
        require_path(self.path)
        flag("data", self.data)

    def __fspath__(self) -> str:
        return fspath(self.path)


def require_path(checkpoint: object) -> None:
    if not isinstance(checkpoint, str | PathLike):
        raise TypeError(f"checkpoint must be the path of a file, not {checkpoint!r}.")


def keep(posterior: Posterior, checkpoint: str | PathLike[str]) -> None:
    """Save a run so far. It is worth more than its checkpoint, so a failure is only a warning."""
    try:
        state, spare = None, _spare(checkpoint)
        if isinstance(checkpoint, Checkpoint) and not checkpoint.data:
            state = encrypt(posterior.core.checkpoint(), posterior.data)
            posterior = posterior.without_rows()
        try:
            storage.save(posterior, checkpoint, state)
            spare.unlink(missing_ok=True)
        except atomic.OpenElsewhereError:
            storage.save(posterior, spare, state)
            warn(
                f"The checkpoint {fspath(checkpoint)} is open in another program. Until it is "
                f"closed, the run is saved as {spare.name}, and would go on from there.",
                BgmsWarning,
            )
    except Exception as error:
        warn(
            f"The checkpoint could not be saved: {cause_of(error)}. The run goes on, "
            "and tries again at its next checkpoint.",
            BgmsWarning,
        )


def _spare(checkpoint: str | PathLike[str]) -> Path:
    """Where a run is saved while its checkpoint cannot be replaced."""
    path = Path(checkpoint).expanduser()
    return path.with_name(f"{path.name}.bgms-newer")


def resumed(
    checkpoint: str | PathLike[str],
    plan: _core.Plan,
    data: CodedTable,
    kind: type[Posterior],
    asked: Settings,
    settles: bool,
) -> _core.Fit | None:
    """The chains in the checkpoint, if there is one. Any other file is left as it is."""

    def chains_in(path: str | PathLike[str]) -> _core.Fit:
        try:
            stored = storage.load(path, [kind], data)
        except storage.OtherModelError:
            raise _refusal(["model"]) from None
        if stored.withheld is not None:
            differing = ["data, or that was saved without the means to go on"]
        else:
            differing = _mismatches(stored, plan, data, any_seed=asked["seed"] is None)
            if not settles and stored.core.length() > (asked["iter"] or np.inf):
                differing.append("iter")
        if differing:
            raise _refusal(differing)
        return stored.core

    if not atomic.destination(checkpoint).exists():
        return None
    chains = chains_in(checkpoint)
    # A spare that is missing, or is not of this run, only means going on from the earlier draws.
    with suppress(OSError, ValueError):
        chains = chains_in(_spare(checkpoint))
    return chains


def _refusal(differing: list[str]) -> ValueError:
    fault = f" names a fit that differs in its {', '.join(differing)}."
    return ValueError(Message(Option("checkpoint"), fault, " Move it, or name another file."))


def _mismatches(stored: Posterior, plan: _core.Plan, data: CodedTable, any_seed: bool) -> list[str]:
    """What keeps `stored` from being a shorter or longer run of `plan`."""
    model, sampler = plan.settings()
    # The reference scales follow from the data.
    wanted, free = model | sampler, {"iter", "reference_scales", "stratum_scales"}
    free |= {"seed"} if any_seed else set()
    if not data.design.covariates:
        free.add("covariate_shape")
    names = sorted((wanted.keys() | stored.options.keys()) - free)
    differing = [] if _are_same(data, stored.data) else ["data"]
    return differing + [name for name in names if stored.options.get(name) != wanted.get(name)]


def _are_same(table: CodedTable, other: CodedTable) -> bool:
    if (table.variables, table.design.for_core()) != (other.variables, other.design.for_core()):
        return False
    return len(table.arrays) == len(other.arrays) and all(
        np.array_equal(*pair, equal_nan=True)
        for pair in zip(table.arrays, other.arrays, strict=True)
    )
