"""The job of finding what diaries or panels of each size can expect to find."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bgms.arguments import must
from bgms.data.findings import listing
from bgms.jobs.power import SizeJob
from bgms.loading import load
from bgms.messages import Message, Option
from bgms.settings import Settings
from bgms.temporal.fit import TemporalFit
from bgms.temporal.posterior import NETWORKS
from bgms.temporal.scenario import TemporalScenario

_COLUMNS = ["network", "a", "b", "weight"]


@dataclass(frozen=True, kw_only=True)
class TemporalPowerJob(SizeJob):
    """What ``bgms power`` does for repeated measures.

    The file is a saved fit (.nc), or a table of edges with the columns network, a, b and weight.
    `options`, the sizes among them, are for `TemporalFit.power` or `TemporalScenario.power`.
    `scenario` has the other arguments of `TemporalScenario`, for a table of edges.
    """

    scenario: Mapping[str, Any] = field(default_factory=dict)

    def power(self, options: Settings) -> pd.DataFrame:
        if self.source.suffix == ".nc":
            return self._saved_fit().power(**options)
        for size in ("people", "prompts"):
            if size not in options:
                raise ValueError(must(size, "be given for a table of edges."))
        return TemporalScenario(**self._written_networks(), **self.scenario).power(**options)

    def remarks(self, result: pd.DataFrame) -> list[str]:
        return [f"{result.attrs['missed']:.0%} of the prompts are missed. Self-loops do not count."]

    def _saved_fit(self) -> TemporalFit:
        for option in self.scenario:
            raise ValueError(must(option, "be left out, since a saved fit has its own."))
        if not isinstance(fit := load(self.source), TemporalFit):
            problem = f"{self.source} holds no networks over time. Give its sizes as "
            raise ValueError(Message(problem, Option("rows"), "."))
        return fit

    def _written_networks(self) -> Settings:
        edges = self.read()
        is_complete = set(_COLUMNS) <= set(edges) and edges[_COLUMNS].notna().all(axis=None)
        if not is_complete or not pd.api.types.is_numeric_dtype(edges["weight"]):
            raise ValueError(
                f"{self.source} must have a row for each edge, with its network, a, b and weight. "
                "To plan from data, fit them first, and give the fit.nc of those results."
            )
        if unknown := [name for name in edges["network"].unique() if name not in NETWORKS]:
            raise ValueError(f"The networks are {listing(NETWORKS)}, not {listing(unknown)}.")
        networks: Settings = {name: {} for name in NETWORKS}
        for network, a, b, weight in edges[_COLUMNS].itertuples(index=False):
            if networks[network].setdefault((str(a), str(b)), weight) != weight:
                raise ValueError(f"{self.source} gives the {network} edge {a, b} two weights.")
        return networks
