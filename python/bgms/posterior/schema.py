"""A model's description of itself, in the user's names."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data import Variable
from bgms.posterior.labels import Pairs


class Schema:
    """The named arrays of a model: its `blocks` of parameters, and its `families` of indicators.

    Attributes
    ----------
    blocks, families
        By name, the slots or the numbers of the indicators, in the shape of the array.
    networks
        The name, the block and the family of each.
    unsigned
        By network, the numbers of the pairs whose edges have no sign.
    pairs
        The unordered pairs of the variables.
    selects
        Whether any indicator is free.
    """

    def __init__(self, plan: _core.Plan, variables: Sequence[Variable]) -> None:
        described, self._variables, self.pairs = plan.schema(), variables, Pairs(variables)
        self.selects = None in described["held"]
        self.networks = list(map(itemgetter("name", "block", "family"), described["networks"]))
        self.unsigned: dict[str, list[int]] = {
            network["name"]: network["unsigned"] for network in described["networks"]
        }
        self._pairs = {"pairs": self.pairs, "ordered-pairs": Pairs(variables, ordered=True)}
        self.blocks: dict[str, NDArray[np.intp]] = {}
        self.families: dict[str, NDArray[np.intp]] = {}
        self._dimensions: dict[str, list[Any]] = {}
        for block in described["blocks"]:
            self._dimensions[block["name"]] = block["dimensions"]
            shape = [
                len(self._pairs[axis] if isinstance(axis, str) else axis["listed"][1])
                for axis in block["dimensions"]
            ]
            self.blocks[block["name"]] = np.array(block["slots"], np.intp).reshape(shape)
        for family in described["families"]:
            self._dimensions[family["name"]] = [family["dimension"]]
            self.families[family["name"]] = np.arange(*family["indicators"].values())

    def indexes(self, name: str) -> list[pd.Index]:
        """The labels along each dimension of a block or a family."""
        return [self._index(dimension) for dimension in self._dimensions[name]]

    def pairs_of(self, block: str) -> Pairs:
        return self._pairs[self._dimensions[block][0]]

    def coords(self, index: pd.Index) -> dict[str, Any]:
        """The xarray coordinates of one of the `indexes`. Those of pairs include their ends."""
        of_pairs = (pairs for pairs in self._pairs.values() if pairs.dimension == index.name)
        found = (pairs.coords for pairs in of_pairs if pairs.labels is index)
        return next(found, {str(index.name): index.to_numpy()})

    def categories(self, name: str) -> list[tuple[int, int] | None]:
        """The variable and the code, if any, of each place along the first dimension."""
        return [label.get("category") for label in self._dimensions[name][0]["listed"][1]]

    def _index(self, dimension: Any) -> pd.Index:
        if isinstance(dimension, str):
            return self._pairs[dimension].labels
        name, labels = dimension["listed"]
        return pd.Index([self._label(*item) for tag in labels for item in tag.items()], name=name)

    def _label(self, kind: str, value: Any) -> object:
        """A label such as "mood (often)" for a threshold, or "mood (linear)"."""
        if kind in ("number", "text"):
            return value
        if kind == "node":
            return self._variables[value].name
        variable, detail = self._variables[value[0]], value[1]
        return f"{variable.name} ({variable.levels[detail] if kind == 'category' else detail})"
