"""The posterior of a comparison, whose strata are its groups."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import cast

import pandas as pd

from bgms.compare import options
from bgms.data import Level, Strata
from bgms.posterior import Posterior
from bgms.settings import Settings


class ComparisonPosterior(Posterior):
    """It has two networks, the "baseline" and the "differences", and can show each group's."""

    BY_ROW = ("group", *Posterior.BY_ROW)

    @property
    def groups(self) -> tuple[Level, ...]:
        return cast(Strata, self.data.strata).labels

    @property
    def group_index(self) -> pd.Index:
        return pd.Index(self.groups, name="group")

    @property
    def settings(self) -> Settings:
        resolved = copy.deepcopy(options.from_model(dict(self.options)))
        settings = {name: resolved.get(name, value) for name, value in super().settings.items()}
        # A fit that lacks this option numbered its groups as they first appeared.
        settings.setdefault("group_order", list(self.groups))
        return settings

    def group(self, number: int) -> Posterior:
        """One group's rows and parameters, to be read. Its chains are those of the comparison."""
        if number not in self._by_group:
            data, kept = self.data, self.data.kept.copy()
            kept[data.kept] = rows = cast(Strata, data.strata).membership == number
            design = data.design.rows(rows)
            data = replace(data, values=data.values[rows], kept=kept, design=design, strata=None)
            core = self.core.group(number, self.watcher())
            self._by_group[number] = Posterior(core, data, self.asked, self.withheld, self.cores)
        return self._by_group[number]

    @cached_property
    def _by_group(self) -> dict[int, Posterior]:
        return {}
