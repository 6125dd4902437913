"""Draws with their schema, their labels and their data."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core, difference_options
from bgms.data import CodedTable, Level, Variable
from bgms.data.grouping import Grouping
from bgms.messages import Message
from bgms.posterior.labels import Pairs
from bgms.posterior.schema import Schema
from bgms.progress import ProgressCallback, Watcher
from bgms.settings import Criteria, Settings, with_priors

if TYPE_CHECKING:
    import xarray as xr

VERDICTS = ("present", "undecided", "negligible", "absent")
# The options that can give a value for each row.
BY_ROW = ("group", "covariates", "weights", "cluster")
_NOT_SAVED = "<not saved>"


@dataclass(frozen=True)
class RowCounts:
    """How many rows were given and used, in all and in each group, and how many cells imputed.

    In a comparison, `support` has the uses of each category of each variable in each group.
    """

    given: int
    used: int
    imputed: int
    by_group: list[int]
    support: list[list[int]]


@dataclass(frozen=True, eq=False)
class Posterior:
    """The outcome of a run. It never changes: a longer run is another one.

    Attributes
    ----------
    core
        The chains, and their summary.
    data
        The coded observations.
    asked
        The keywords of the call, less those that never change a draw.
    groups
        The labels of the groups, in a comparison.
    withheld
        What is known of the rows, if they were left out when it was saved. `data` then has none.
    cores
        The most threads that the run could use. Later computations keep to it by default.
    """

    core: _core.Fit
    data: CodedTable
    asked: Mapping[str, Any]
    groups: tuple[Level, ...] = ()
    withheld: RowCounts | None = None
    cores: int | None = None

    def __reduce__(self) -> tuple[Callable[..., "Posterior"], tuple[object, ...]]:
        rest = self.data, self.asked, self.groups, self.withheld
        return _unpickled, (self.core.plan().to_bytes(), self.core.chains(), self.cores, *rest)

    def watcher(
        self,
        cores: int | None = None,
        display_progress: bool = False,
        progress_callback: ProgressCallback | None = None,
    ) -> Watcher:
        """The watcher for a computation on these draws."""
        return Watcher(cores, display_progress, progress_callback, default_cores=self.cores)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.data.variables

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.core.plan(), self.variables)

    @property
    def pairs(self) -> Pairs:
        return self.schema.pairs

    @property
    def selects(self) -> bool:
        """Whether the indicators were sampled."""
        return self.schema.selects

    @cached_property
    def options(self) -> Mapping[str, Any]:
        """The settings of the model and the sampler as the crate has them, with its defaults."""
        model, sampler = self.core.plan().settings()
        return with_priors(model) | sampler

    @property
    def settings(self) -> Settings:
        """The keywords that repeat the run."""
        resolved = dict(self.options)
        if self.groups:
            resolved |= difference_options.from_model(resolved)
        asked = dict(self.asked)
        if self.groups:
            # A fit that lacks this option numbered its groups as they first appeared.
            asked.setdefault("group_order", list(self.groups))
        return copy.deepcopy({name: resolved.get(name, own) for name, own in asked.items()})

    @cached_property
    def warnings(self) -> tuple[Message, ...]:
        return tuple(Message.around(own["message"], own["option"]) for own in self.core.warnings())

    @cached_property
    def known(self) -> dict[int, bool]:
        """By its number, whether each known pair is forced, and not forbidden."""
        return dict(self.core.plan().known_edges())

    @property
    def verdicts(self) -> tuple[str, ...]:
        """Those that this fit can give."""
        return VERDICTS + ("forced", "forbidden") * bool(self.known)

    @cached_property
    def counts(self) -> RowCounts:
        if self.withheld is not None:
            return self.withheld
        sizes = self.grouping.sizes.tolist() if self.groups else []
        support = self.grouping.counts(self.data) if self.groups else []
        imputed = int(np.isnan(self.data.values).sum())
        return RowCounts(len(self.data.kept), len(self.data.values), imputed, sizes, support)

    @cached_property
    def grouping(self) -> Grouping:
        """In a comparison, the group of each row of `data`."""
        return Grouping(self.groups, np.array(self.options["comparison"]["membership"], np.intp))

    def rows(self, what: str) -> CodedTable:
        """The data, for something that cannot do without their rows."""
        if self.withheld is not None:
            raise ValueError(
                f"{what} needs the rows of the data, and this fit was saved without them."
            )
        return self.data

    def is_by_row(self, option: str) -> bool:
        """Whether one of `BY_ROW` was given a value for each row, and not names of columns."""
        own = self.asked.get(option)
        is_full = isinstance(own, list) and len(own) == self.counts.given
        return is_full or isinstance(own, dict) or own == _NOT_SAVED

    def without_rows(self) -> Self:
        given = dict.fromkeys(filter(self.is_by_row, BY_ROW), _NOT_SAVED)
        data, design = self.data, self.data.design.rows(slice(0))
        data = replace(data, values=data.values[:0], kept=data.kept[:0], index=None, design=design)
        core, asked = self.core.without_rows(self.watcher()), {**self.asked, **given}
        return replace(self, core=core, data=data, asked=asked, withheld=self.counts)

    def estimates(self, block: str, standardized: bool = False) -> pd.DataFrame:
        """A row for each entry of a block, with its first dimension running fastest."""
        by_slot = self._standardized_estimates if standardized else self._estimates
        return by_slot.reindex(self.schema.blocks[block].T.ravel()).reset_index(drop=True)

    def evidence(self, criteria: Criteria = Criteria(), family: str = "indicator") -> pd.DataFrame:
        """A row for each indicator of a family. One that is not sampled has no verdict."""
        table = pd.DataFrame(self.core.inclusions(**vars(criteria)), copy=False)
        if len(table) != len(numbers := self.schema.families[family]):
            table = table.reindex(numbers)
        if not self.selects:
            table = table.assign(inclusion_probability=1.0, verdict=-1, fragile=False, rough=False)
            for pair, is_forced in self.known.items():
                verdict = self.verdicts.index("forced" if is_forced else "forbidden")
                table.loc[pair, ["inclusion_probability", "verdict"]] = is_forced + 0.0, verdict
        verdicts = pd.Categorical.from_codes(table["verdict"], categories=pd.Index(self.verdicts))
        return table.assign(verdict=verdicts).reset_index(drop=True)

    def values(
        self,
        name: str,
        standardized: bool = False,
        places: Any = slice(None),
        draws: slice = slice(None),
        as_sampled: bool = False,
    ) -> NDArray[Any]:
        """The draws of a block or of a family, at some `places` along its first dimension.

        Those that are `as_sampled` are not widened for a design effect of their own.
        """
        start, stop, _ = draws.indices(self.options["iter"])
        numbers = (self.schema.blocks | self.schema.families)[name][places]
        flat: NDArray[Any]
        if name in self.schema.families:
            flat = self.core.indicators(numbers.tolist(), (start, stop)).view(np.int8)
        elif standardized:
            flat = self.core.standardized_values(numbers.ravel().tolist())[:, draws]
        else:
            flat = self.core.values(numbers.ravel().tolist(), (start, stop), as_sampled)
        return flat.reshape(*flat.shape[:2], *numbers.shape)

    def labelled(self, name: str, values: NDArray[Any], *indexes: pd.Index) -> "xr.DataArray":
        """Draws whose dimensions after the chain and the draw are named by `indexes`."""
        import xarray as xr

        coords: dict[str, Any] = {
            "chain": range(self.options["chains"]),
            "draw": range(self.options["iter"]),
        }
        dimensions = [*coords, *(str(index.name) for index in indexes)]
        shaped = values.reshape(*map(len, coords.values()), *map(len, indexes))
        for index in indexes:
            is_of_pairs = index is self.pairs.labels
            coords |= self.pairs.coords if is_of_pairs else {str(index.name): index.to_numpy()}
        return xr.DataArray(shaped, coords, dimensions, name)

    def group(self, number: int) -> "Posterior":
        """One group of a comparison, as a network. It cannot be extended or saved."""
        if number not in self._by_group:
            rows, kept = self.grouping.membership == number, self.data.kept.copy()
            kept[self.data.kept] = rows
            design = self.data.design.rows(rows)
            data = replace(self.data, values=self.data.values[rows], kept=kept, design=design)
            core = self.core.group(number, self.watcher())
            self._by_group[number] = replace(self, core=core, data=data, groups=())
        return self._by_group[number]

    @cached_property
    def _by_group(self) -> dict[int, "Posterior"]:
        return {}

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        return pd.DataFrame(self.core.estimates(), copy=False)

    @cached_property
    def _standardized_estimates(self) -> pd.DataFrame:
        slots, columns = self.core.standardized(self.watcher())
        return pd.DataFrame(columns, slots)


def _unpickled(plan: bytes, chains: list[bytes], cores: int | None, *rest: Any) -> Posterior:
    core = _core.Plan.from_bytes(plan).fit_from_chains(chains, Watcher(default_cores=cores))
    return replace(Posterior(core, *rest), cores=cores)
