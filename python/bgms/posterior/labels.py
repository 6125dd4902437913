"""The user's names for pairs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms.data import Variable


class Pairs:
    """The pairs (1, 2), (1, 3), ..., (2, 3), ... of some variables."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.names = pd.Index([variable.name for variable in variables])
        self.first, self.second = np.triu_indices(len(variables), 1)

    def __len__(self) -> int:
        return len(self.first)

    @property
    def ends(self) -> dict[str, pd.Index]:
        """The two variables of each pair, as the columns `a` and `b`."""
        return {"a": self.names[self.first], "b": self.names[self.second]}

    @cached_property
    def labels(self) -> pd.Index:
        """A label such as "age – income" for each pair."""
        names = list(map(str, self.names))
        ends = zip(self.first.tolist(), self.second.tolist(), strict=True)
        return pd.Index([f"{names[a]} – {names[b]}" for a, b in ends], name="edge")

    @property
    def coords(self) -> dict[str, Any]:
        """The labels and the ends, as the coordinates of an xarray dimension "edge"."""
        ends = {end: ("edge", names.to_numpy()) for end, names in self.ends.items()}
        return {"edge": self.labels.to_numpy(), **ends}

    def matrix(self, values: ArrayLike, diagonal: ArrayLike = 0.0) -> pd.DataFrame:
        """The symmetric matrix with a value for each pair."""
        matrix = np.empty((len(self.names),) * 2)
        matrix[self.first, self.second] = matrix[self.second, self.first] = values
        np.fill_diagonal(matrix, diagonal)
        return pd.DataFrame(matrix, index=self.names, columns=self.names)


def term_label(a: object, b: object) -> str:
    """The label of an indicator: that of a pair or, in a comparison, of one variable."""
    return f"{a} (main effects)" if a == b else f"{a} – {b}"
