"""The posterior of a comparison, whose strata are its groups."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import pandas as pd

from bgms import _core
from bgms.compare import options
from bgms.compare.grouping import group_name
from bgms.data import Level, Strata
from bgms.posterior import Network, Posterior, Wording
from bgms.priors import Prior
from bgms.results.edges import STANDARDIZED
from bgms.settings import Settings

# The family of indicators that tests each variable's main effects, if they are selected.
MAIN = "main_indicator"

_CONCLUSIONS = {
    "present": "different",
    "negligible": "negligible difference",
    "absent": "equal",
    "forced": "forced to differ",
    "forbidden": "forced to be equal",
}


def difference_scale(scale: str, ends: Sequence[Level]) -> str:
    """Labels a scale as ``ends[0] − ends[1]``, or as contrasts for three or more groups."""
    if len(ends) > 2:
        return f"contrasts of the {scale}"
    return f"{scale}, {group_name(ends[0])} − {group_name(ends[1])}"


class ComparisonPosterior(Posterior):
    """It has the networks "baseline" and "differences", from which each group's follows."""

    BY_ROW = ("group", *Posterior.BY_ROW)

    @property
    def groups(self) -> tuple[Level, ...]:
        return cast(Strata, self.data.strata).labels

    @property
    def group_index(self) -> pd.Index:
        return pd.Index(self.groups, name="group")

    @property
    def tests_main_effects(self) -> bool:
        return MAIN in self.schema.families

    @property
    def networks(self) -> dict[str, Network]:
        plain = super().networks
        worded = replace(plain["differences"], wording=self._wording, baseline=plain["baseline"])
        return plain | {"differences": worded}

    @property
    def slab(self) -> Prior:
        return Prior(self.options["comparison"]["difference_slab"])

    @property
    def subject(self) -> str:
        sizes = ", ".join(map("{} ({})".format, self.groups, self.counts.by_group))
        return f"Comparison of {len(self.variables)} variables between the groups {sizes}"

    @property
    def settings(self) -> Settings:
        resolved = copy.deepcopy(options.from_model(dict(self.options)))
        settings = {name: resolved.get(name, value) for name, value in super().settings.items()}
        # A fit that lacks this option numbered its groups as they first appeared.
        settings.setdefault("group_order", list(self.groups))
        return settings

    def group(self, number: int) -> Network:
        """One group's untested network. Its posterior has no chains to extend or to save."""
        if number not in self._by_group:
            data, kept = self.data, self.data.kept.copy()
            kept[data.kept] = rows = cast(Strata, data.strata).membership == number
            design = data.design.rows(rows)
            data = replace(data, values=data.values[rows], kept=kept, design=design, strata=None)
            core = _core.group(self.core, number, self.watcher())
            self._by_group[number] = Posterior(core, data, self.asked, self.withheld, self.cores)
        return replace(self._by_group[number].network, family=None)

    def each_group(self) -> Iterator[tuple[Level, Network]]:
        return ((label, self.group(number)) for number, label in enumerate(self.groups))

    @cached_property
    def _wording(self) -> Wording:
        scale = partial(difference_scale, ends=self.groups[::-1])
        largest = f"differences in {scale(self.qualified(STANDARDIZED))}"
        return Wording(
            weight="difference",
            edge="a difference",
            scale=scale,
            conclusions=_CONCLUSIONS,
            if_present="the groups differ",
            if_known=("to differ", "to be equal"),
            tallied="Weights",
            caveats=(
                "Equal means that no difference fits better than one of about the prior's scale, "
                f"{self.slab.constants['scale']:g}. Verdicts depend on that scale.",
            ),
            by_variable={MAIN: "main effects"} if self.tests_main_effects else {},
            strongest=f"The largest {largest}, with 95% credible intervals"
            if len(self.groups) == 2
            else "The pairs that most clearly differ between some groups",
            untested="No selection: every difference is estimated, and none is tested",
            several_weights="With more than two groups a pair has several differences. Draw those "
            "between two of them with plot.intervals(group=..., reference=...).",
            selection_option="difference_selection",
            design_effect_for=" for the differences",
        )

    @cached_property
    def _by_group(self) -> dict[int, Posterior]:
        return {}
