"""The user's names for pairs."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms.data import Name, Variable
from bgms.data.findings import listing


class Pairs:
    """The pairs (1, 2), (1, 3), ..., (2, 3), ... of some variables.

    Pairs that are `ordered` lead from their first variable to their second, and include the
    self-loops: (1, 1), (1, 2), ..., (2, 1), ....
    """

    def __init__(self, variables: Sequence[Variable], ordered: bool = False) -> None:
        self.names, self.ordered = pd.Index([variable.name for variable in variables]), ordered
        self.dimension = "directed_edge" if ordered else "edge"
        square = np.ones((len(variables),) * 2, bool)
        self.first, self.second = np.nonzero(square if ordered else np.triu(square, 1))

    def __len__(self) -> int:
        return len(self.first)

    @property
    def ends(self) -> dict[str, pd.Index]:
        """The two variables of each pair, as the columns `a` and `b`."""
        return {"a": self.names[self.first], "b": self.names[self.second]}

    def number(self, a: Name, b: Name) -> int:
        """The place of the pair of two variables."""
        names = self.names.tolist()
        if unknown := [name for name in (a, b) if name not in names]:
            raise ValueError(f"The variables are {listing(names)}, not {listing(unknown)}.")
        if a == b and not self.ordered:
            raise ValueError(f"An edge joins two different variables, not {a!r} with itself.")
        places = [names.index(a), names.index(b)]
        first, second = places if self.ordered else sorted(places)
        return int(np.argmax((self.first == first) & (self.second == second)))

    def numbers(self, edges: Iterable[tuple[Name, Name]]) -> list[int]:
        """The places of the pairs that the user lists as `edges`, each once."""
        ends = list(edges)
        if not ends or any(isinstance(pair, str) or np.size(pair) != 2 for pair in ends):
            raise ValueError(f'edges must list pairs, as in [("a", "b")], not {edges!r}.')
        return list(dict.fromkeys(self.number(a, b) for a, b in ends))

    def label(self, a: object, b: object) -> str:
        """Such as "age – income" or "age → income", for a figure."""
        return f"{a} → {b}" if self.ordered else f"{a} – {b}"

    @cached_property
    def labels(self) -> pd.Index:
        """Such as "age – income" or "age -> income". Tables print these, and Windows-1252 has no
        arrow.
        """
        a, b = (names.tolist() for names in self.ends.values())
        labels = map("{} -> {}".format if self.ordered else self.label, a, b)
        return pd.Index(list(labels), name=self.dimension)

    @property
    def coords(self) -> dict[str, Any]:
        """The labels and the ends, as the coordinates of an xarray dimension."""
        ends = {end: (self.dimension, names.to_numpy()) for end, names in self.ends.items()}
        return {self.dimension: self.labels.to_numpy(), **ends}

    def matrix(self, values: ArrayLike, diagonal: ArrayLike = 0.0) -> pd.DataFrame:
        """The values with `a` down and `b` across: if unordered, mirrored in a `diagonal`."""
        matrix = np.empty((len(self.names),) * 2)
        np.fill_diagonal(matrix, diagonal)
        matrix[self.first, self.second] = values
        if not self.ordered:
            matrix[self.second, self.first] = values
        return pd.DataFrame(matrix, index=self.names, columns=self.names)
