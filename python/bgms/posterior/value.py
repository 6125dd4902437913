"""Draws with their schema, their labels and their data."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data import CodedTable, Variable
from bgms.errors import NoRowsError
from bgms.messages import Message
from bgms.planning import for_core
from bgms.posterior.codebook import Captions, scales
from bgms.posterior.labels import Pairs
from bgms.posterior.network import Network
from bgms.posterior.schema import Schema
from bgms.priors import Prior
from bgms.progress import ProgressCallback, Watcher
from bgms.settings import MODEL, Criteria, Settings, with_priors

if TYPE_CHECKING:
    import xarray as xr

# xarray is slow to import, so it is imported only where an array is made.
Draws: TypeAlias = "xr.DataArray"

VERDICTS = ("present", "undecided", "negligible", "absent")
_NOT_SAVED = "<not saved>"


@dataclass(frozen=True)
class RowCounts:
    """How many rows were given and used, and how many cells were imputed.

    `by_group` has the `Strata.sizes`, and `support` the `Strata.support`, of any strata.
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
    withheld
        What is known of the rows, if they were left out when it was saved. `data` then has none.
    cores
        The most threads that the run could use. Later computations keep to it by default.
    """

    # The options that can give a value for each row.
    BY_ROW: ClassVar[tuple[str, ...]] = ("covariates", "weights", "cluster")
    # What a saved fit calls this kind of model, and the settings that it must have of it.
    KIND: ClassVar[str] = "network"
    DEFAULTS: ClassVar[Settings] = MODEL
    # The scales on which its weights can be given.
    SCALES: ClassVar[tuple[str, ...]] = (
        "weight",
        "standardized",
        "log_odds",
        "partial_correlation",
    )

    core: _core.Fit
    data: CodedTable
    asked: Mapping[str, Any]
    withheld: RowCounts | None = None
    cores: int | None = None

    def __reduce__(self) -> tuple[Callable[..., "Posterior"], tuple[object, ...]]:
        stored = self.core.plan().to_bytes(), self.core.chains()
        return _unpickled, (type(self), *stored, self.cores, self.data, self.asked, self.withheld)

    def watcher(
        self,
        cores: int | None = None,
        display_progress: bool = False,
        progress_callback: ProgressCallback | None = None,
    ) -> Watcher:
        """The watcher for a computation on these draws. A bare one obeys its caller's."""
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
    def names(self) -> pd.Index:
        """The index of a table with a row for each variable."""
        return self.pairs.names.rename("variable")

    @cached_property
    def captions(self) -> Captions:
        return Captions.of_table(self.data)

    @property
    def scales(self) -> "pd.Series[str] | None":
        """The questionnaire of each variable, if the codebook tells several apart."""
        return scales(self.data)

    @property
    def networks(self) -> dict[str, Network]:
        return {name: Network(self, name, *rest) for name, *rest in self.schema.networks}

    @property
    def network(self) -> Network:
        """The network that the fit is about: the first that has indicators, or else the first."""
        return max(self.networks.values(), key=lambda network: network.family is not None)

    @property
    def tested(self) -> list[Network]:
        """The networks that have indicators."""
        return [network for network in self.networks.values() if network.family is not None]

    @property
    def slab(self) -> Prior:
        """The prior of a weight of `network` that is present."""
        return Prior(self.options["interaction_prior"])

    @property
    def subject(self) -> str:
        """What a heading calls the fit."""
        return f"Network of {len(self.variables)} variables"

    @property
    def remarks(self) -> list[str]:
        """Any lines of a heading that only this kind of model has."""
        return []

    @property
    def selects(self) -> bool:
        """Whether any indicators were sampled."""
        return self.schema.selects

    @cached_property
    def options(self) -> Mapping[str, Any]:
        """The settings of the model and the sampler as the crate has them, with its defaults."""
        model, sampler = self.core.plan().settings()
        return with_priors(model) | sampler

    @property
    def seed(self) -> int:
        return int(self.options["seed"])

    @property
    def settings(self) -> Settings:
        """The keywords that repeat the run."""
        return copy.deepcopy({key: self.options.get(key, self.asked[key]) for key in self.asked})

    @cached_property
    def warnings(self) -> tuple[Message, ...]:
        return tuple(
            Message.around(found["message"], found["option"]) for found in self.core.warnings()
        )

    @cached_property
    def known(self) -> dict[int, bool]:
        """The known indicators by number: True for a forced one, and False for a forbidden one."""
        return dict(self.core.plan().known_edges())

    def known_in(self, family: str) -> dict[int, bool]:
        """The `known` indicators of one family, by their place in it."""
        places = enumerate(self.schema.families[family].tolist())
        return {place: self.known[number] for place, number in places if number in self.known}

    @property
    def verdicts(self) -> tuple[str, ...]:
        """The verdicts that this fit can give."""
        return VERDICTS + ("forced", "forbidden") * bool(self.known)

    @cached_property
    def counts(self) -> RowCounts:
        if self.withheld is not None:
            return self.withheld
        strata = self.data.strata
        sizes, support = (strata.sizes, strata.support(self.data)) if strata else ([], [])
        imputed = int(np.isnan(self.data.values).sum())
        return RowCounts(len(self.data.kept), len(self.data.values), imputed, sizes, support)

    def rows(self, what: str) -> CodedTable:
        """The data, for something that cannot do without their rows."""
        if self.withheld is not None:
            raise NoRowsError(
                f"{what} needs the rows of the data, and this fit was saved without them."
            )
        return self.data

    def is_by_row(self, option: str) -> bool:
        """Whether one of `BY_ROW` was given a value for each row, and not names of columns."""
        value = self.asked.get(option)
        is_full = isinstance(value, list) and len(value) == self.counts.given
        return is_full or isinstance(value, dict) or value == _NOT_SAVED

    def without_rows(self) -> Self:
        given = dict.fromkeys(filter(self.is_by_row, self.BY_ROW), _NOT_SAVED)
        core, asked = self.core.without_rows(self.watcher()), {**self.asked, **given}
        return replace(
            self, core=core, data=self.data.without_rows(), asked=asked, withheld=self.counts
        )

    def own_record(self) -> tuple[dict[str, Any], Settings]:
        """What only this kind of model adds to a saved fit: arrays by row, and a description."""
        return {}, {}

    @classmethod
    def recorded_table(
        cls, table: CodedTable, arrays: Mapping[Any, Any], described: Settings
    ) -> CodedTable:
        """A saved fit's `table`, with whatever `own_record` kept of it."""
        return table

    @classmethod
    def restoration(
        cls, data: CodedTable, model: Settings, sampler: Settings, checkpoint: bytes
    ) -> _core.Restoration:
        """Begin to put the chains of a saved fit together."""
        return _core.Restoration(*for_core(data), model, sampler, checkpoint)

    def qualified(self, scale: str) -> str:
        """The name of a scale, with a mark if the fit lacks the rows that standardising needs."""
        is_marked = "standardised" in scale and self.core.has_uncorrected_scale()
        return f"{scale} (uncorrected: r = 2ω·s·s)" if is_marked else scale

    def estimates(self, block: str, standardized: bool = False) -> pd.DataFrame:
        """A row for each entry of a block, with its first dimension running fastest."""
        by_slot = self._standardized_estimates if standardized else self._estimates
        return by_slot.reindex(self.schema.blocks[block].T.ravel()).reset_index(drop=True)

    def evidence(self, family: str, criteria: Criteria = Criteria()) -> pd.DataFrame:
        """A row for each indicator of a family. Without selection, it has no verdict."""
        table = pd.DataFrame(self.core.inclusions(**vars(criteria)), copy=False)
        if len(table) != len(numbers := self.schema.families[family]):
            table = table.reindex(numbers).reset_index(drop=True)
        if not self.selects:
            table = table.assign(inclusion_probability=1.0, verdict=-1, fragile=False, rough=False)
            for pair, is_forced in self.known_in(family).items():
                verdict = self.verdicts.index("forced" if is_forced else "forbidden")
                table.loc[pair, ["inclusion_probability", "verdict"]] = is_forced + 0.0, verdict
        verdicts = pd.Categorical.from_codes(table["verdict"], categories=pd.Index(self.verdicts))
        return table.assign(verdict=verdicts)

    def values(
        self,
        name: str,
        standardized: bool = False,
        places: Any = slice(None),
        draws: slice = slice(None),
        as_sampled: bool = False,
    ) -> NDArray[Any]:
        """The draws of a block or of a family, at some `places` along its first dimension.

        Draws that are `as_sampled` lack the variance inflation for weights and clusters.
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

    def labelled(self, name: str, values: NDArray[Any], *indexes: pd.Index) -> Draws:
        """Draws whose dimensions after the chain and the draw are named by `indexes`."""
        import xarray as xr

        coords: dict[str, Any] = {
            "chain": range(self.options["chains"]),
            "draw": range(self.options["iter"]),
        }
        dimensions = [*coords, *(str(index.name) for index in indexes)]
        shaped = values.reshape(*map(len, coords.values()), *map(len, indexes))
        for index in indexes:
            coords |= self.schema.coords(index)
        return xr.DataArray(shaped, coords, dimensions, name)

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        return pd.DataFrame(self.core.estimates(), copy=False)

    @cached_property
    def _standardized_estimates(self) -> pd.DataFrame:
        slots, columns = self.core.standardized(self.watcher())
        return pd.DataFrame(columns, slots)


def _unpickled(
    kind: type[Posterior], plan: bytes, chains: list[bytes], cores: int | None, *rest: Any
) -> Posterior:
    core = _core.Plan.from_bytes(plan).fit_from_chains(chains, Watcher(default_cores=cores))
    return replace(kind(core, *rest), cores=cores)
