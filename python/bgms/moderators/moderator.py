"""A fitted moderator in the user's names, labels and units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bgms.arguments import real
from bgms.data import Level, Name, Variable
from bgms.data.findings import listing
from bgms.data.labels import as_level, key_for


@dataclass(frozen=True)
class Factor:
    """A covariate that is a moderator, or one half of a product. `coding` is the crate's."""

    covariate: Variable
    coding: Mapping[str, Any]

    @property
    def name(self) -> Name:
        return self.covariate.name

    @property
    def is_categorical(self) -> bool:
        """Whether it has two values or unordered labels, with nothing between them."""
        return bool(self.coding["labels"])

    @property
    def has_contrasts(self) -> bool:
        return bool(self.coding["labels"] > 2)

    @property
    def ends(self) -> list[float]:
        """The codes between which a change is stated: its two values, or the mean ± 1 sd."""
        if self.is_categorical:
            return list(self.coding["inner_range"])
        centre, step = self.coding["units"]["centre"], self.coding["units"]["scale"]
        return [centre - step / 2, centre + step / 2]

    @property
    def step(self) -> str:
        """A phrase such as "age from 31.2 to 65.9" or "arm from placebo to drug"."""
        if self.has_contrasts:
            return f"{self.name} from one label to another"
        if self.covariate.levels and not self.is_categorical:
            return f"{self.name} from 1 sd below its mean to 1 sd above"
        low, high = map(self.value if self.is_categorical else self._rounded, self.ends)
        return f"{self.name} from {low} to {high}"

    def code(self, value: object) -> float:
        """The number that stands for a `value` in the coded data."""
        if not (levels := self.covariate.levels):
            return real(str(self.name), value)
        key = key_for(levels)
        codes = {key(level): code for code, level in enumerate(levels)}
        if value is None or (code := codes.get(key(as_level(value)))) is None:
            raise ValueError(f"{self.name!r} has the labels {listing(levels)}, not {value!r}.")
        return code

    def value(self, code: float) -> Level:
        return self.covariate.levels[int(code)] if self.covariate.levels else as_level(code)

    def grid(self, most: int) -> list[float]:
        """The codes of all its labels, or `most` numbers that are spread evenly over the data.

        The few most extreme rows are left out, since a figure would give their values away.
        """
        low, high = self.coding["inner_range"]
        if self.covariate.levels:
            return list(range(int(low), int(high) + 1))
        return list(np.linspace(low, high, 2 if self.is_categorical else most).tolist())

    def typical(self) -> list[float]:
        """The codes of its categories, or else round ones near the mean ± 1 sd, within the data."""
        if self.is_categorical:
            return self.grid(2)
        near = [round(end) if self.covariate.levels else self._rounded(end) for end in self.ends]
        return list(dict.fromkeys(np.clip(near, *self.coding["inner_range"]).tolist()))

    def _rounded(self, number: float) -> Any:
        """To a hundredth of a step or so, whatever the units and the origin are."""
        digits = 2 - int(np.ceil(np.log10(self.coding["units"]["scale"])))
        return as_level(round(number, digits + 1))


@dataclass(frozen=True)
class Moderator:
    """One covariate or the product of two, and the name of the `network` of its changes."""

    factors: tuple[Factor, ...]
    network: str

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def columns(self) -> list[str]:
        """The names of its covariates, as the crate has them."""
        return [str(factor.name) for factor in self.factors]

    @property
    def step(self) -> str:
        """What a change is stated for. That of a product is a difference of two differences."""
        steps = [factor.step for factor in self.factors]
        return steps[0] if len(steps) == 1 else " × ".join(f"({step})" for step in steps)

    @property
    def has_contrasts(self) -> bool:
        """Whether a pair has several changes: one less than it has unordered labels."""
        return any(factor.has_contrasts for factor in self.factors)

    def scale(self, scale: str) -> str:
        """The name of a change on a `scale`."""
        if self.has_contrasts:
            return f"contrasts of the {scale} by {self.name}"
        return f"change in {scale}, {self.step}"
