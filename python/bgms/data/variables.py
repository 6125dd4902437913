"""What coding follows and produces: a codebook's entries, the variables, and their codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Name: TypeAlias = str | int
Level: TypeAlias = str | int | float | bool
Kind: TypeAlias = Literal["ordinal", "blume-capel", "continuous", "unordered"]

TYPES = ("binary", "checkbox", "ordinal", "blume-capel", "continuous", "unordered")
ROLES = (
    *("variable", "covariate", "weight", "cluster", "group"),
    *("moderator", "person", "day", "time", "unused"),
)


@dataclass(frozen=True)
class Entry:
    """What a codebook and the keywords say of one column. `bgms.codebook` explains the cells.

    Attributes
    ----------
    listed, vouched
        Whether the user's codebook has the column, and whether that or a keyword says what it is.
    high_label
        The higher of a fitted variable's two labels, if their order was a guess.
    """

    role: str = "unused"
    type: str = ""
    levels: tuple[Level, ...] = ()
    missing_values: tuple[Level, ...] = ()
    label: str = ""
    question: str = ""
    scale: str = ""
    baseline: Level | None = None
    listed: bool = False
    vouched: bool = False
    high_label: Level | None = None


@dataclass(frozen=True)
class Variable:
    """One column of the data, and how its values are coded.

    Attributes
    ----------
    name
        The user's column label. The columns of an array are "V1", "V2", ...
    kind
        The model for the variable. A binary variable is an ordinal one with two levels.
    levels
        The user's value or label for code 0, 1, ...; empty if the variable is continuous.
    baseline
        The code of the baseline category of a Blume-Capel variable.
    """

    name: Name
    kind: Kind
    levels: tuple[Level, ...] = ()
    baseline: int | None = None

    @property
    def type(self) -> str:
        """The kind, or "binary" for an ordinal variable with two levels."""
        return "binary" if self.kind == "ordinal" and len(self.levels) == 2 else self.kind

    @property
    def coding(self) -> str:
        """The levels from low to high, such as "no < yes", or a list if they have no order."""
        order = (", " if self.kind == "unordered" else " < ").join(map(str, self.levels))
        if self.baseline is None:
            return order
        return f"{order} (baseline {self.levels[self.baseline]})"


@dataclass(frozen=True, eq=False)
class Design:
    """The covariates, weights and clusters of the rows that are used.

    Attributes
    ----------
    covariates, values
        How each covariate is coded, and its code or number in each row.
    weights, clusters
        Each row's weight as it was given, and the number of its cluster, if there are any.
    cluster_count
        The number of clusters, or 0.
    lacking, weightless
        The numbers of rows that were dropped for a missing covariate, and for a weight of zero.
    exposed
        The number that were dropped because the effects of the covariates would give them away.
    set_aside
        The number of further rows in the file, which were in none of the groups to compare.
    """

    covariates: tuple[Variable, ...] = ()
    values: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))
    weights: NDArray[np.float64] | None = None
    clusters: NDArray[np.intp] | None = None
    cluster_count: int = 0
    lacking: int = 0
    weightless: int = 0
    exposed: int = 0
    set_aside: int = 0

    @property
    def arrays(self) -> "dict[str, NDArray[np.float64] | NDArray[np.intp]]":
        """Those of `values`, `weights` and `clusters` that it has."""
        found = {"weights": self.weights, "clusters": self.clusters}
        found["values"] = self.values if self.covariates else None
        return {name: array for name, array in found.items() if array is not None}

    def for_core(self) -> dict[str, Any]:
        """The design as the crate reads it."""
        covariates = [
            {
                "name": str(covariate.name),
                "levels": list(map(str, covariate.levels)) if covariate.kind == "unordered" else [],
                "values": values.tolist(),
            }
            for covariate, values in zip(self.covariates, self.values.T, strict=True)
        ]
        others = {name: array.tolist() for name, array in self.arrays.items() if name != "values"}
        return {"covariates": covariates, **others}

    def rows(self, chosen: NDArray[Any] | slice) -> Self:
        parts: dict[str, Any] = {name: array[chosen] for name, array in self.arrays.items()}
        return replace(self, **parts)


@dataclass(frozen=True, eq=False)
class Strata:
    """Groups of rows that a model keeps apart.

    `membership` has each row's place among the `labels`, which may have come from a `column`.
    """

    labels: tuple[Level, ...]
    membership: NDArray[np.intp]
    column: Name | None = None

    def rows(self, chosen: NDArray[np.bool_] | slice) -> Self:
        return replace(self, membership=self.membership[chosen])

    @property
    def sizes(self) -> list[int]:
        return list(np.bincount(self.membership, minlength=len(self.labels)).tolist())

    def support(self, table: "CodedTable") -> list[list[int]]:
        """For each category of each variable, how often each stratum uses it."""
        return [
            self.rows(codes == code).sizes
            for variable, codes in zip(table.variables, table.values.T, strict=True)
            for code in range(len(variable.levels))
        ]


@dataclass(frozen=True, eq=False)
class CodedTable:
    """Validated observations, ready for a model.

    Attributes
    ----------
    variables
        One for each column of `values`.
    values
        Kept rows × variables: codes from 0 for discrete variables, the user's numbers for
        continuous ones, and NaN where a value is to be imputed.
    kept
        For each row given, whether it is in `values`.
    missing
        For each variable, the number of missing values among all the rows given.
    index
        The label of each row given, if the rows came as a pandas frame.
    design
        The covariates, weights and clusters.
    strata
        The stratum of each row of `values`, if the model has any.
    codebook
        The entry in effect for each column of the data, whether or not a codebook was passed.
    """

    variables: tuple[Variable, ...]
    values: NDArray[np.float64]
    kept: NDArray[np.bool_]
    missing: tuple[int, ...]
    index: pd.Index | None = None
    design: Design = field(default_factory=Design)
    strata: Strata | None = None
    codebook: Mapping[Name, Entry] = field(default_factory=dict)

    @property
    def names(self) -> list[Name]:
        return [variable.name for variable in self.variables]

    @property
    def row_labels(self) -> pd.Index:
        """The label of each row of `values`: that of the index, or else its position."""
        return pd.Index(np.flatnonzero(self.kept)) if self.index is None else self.index[self.kept]

    @property
    def arrays(self) -> list[NDArray[Any]]:
        """Everything that a model is told of the rows, as arrays with an entry for each."""
        membership = self.strata.membership if self.strata else np.empty(0)
        return [self.values, membership, *self.design.arrays.values()]

    def without_rows(self) -> Self:
        """The variables and their coding alone."""
        strata, design = self.strata and self.strata.rows(slice(0)), self.design.rows(slice(0))
        values, kept = self.values[:0], self.kept[:0]
        return replace(self, values=values, kept=kept, index=None, strata=strata, design=design)

    def describe(self) -> pd.DataFrame:
        """The type, the coding and the number of missing values of each variable."""
        return pd.DataFrame(
            {
                "type": [variable.type for variable in self.variables],
                "coding": [variable.coding for variable in self.variables],
                "missing": self.missing,
            },
            index=pd.Index(self.names, name="variable"),
        )
