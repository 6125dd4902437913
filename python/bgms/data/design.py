"""The columns that are no variables of the network: covariates, weights and clusters."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.coding import code_column
from bgms.data.columns import (
    LONGEST_SCALE,
    Column,
    finite_numbers,
    read_column,
    text_cells,
    times_as_labels,
)
from bgms.data.findings import Finding, Findings, listing
from bgms.data.frames import Frame, as_frame, as_name
from bgms.data.inference import prepare, read_as_asked
from bgms.data.labels import as_level, loose_key
from bgms.data.mentions import worded
from bgms.data.options import Request, missing_codes, requests
from bgms.data.stray_codes import codes_among_weights
from bgms.data.suspects import find_suspects, swallowed_answers
from bgms.data.variables import Design, Kind, Level, Name, Variable
from bgms.errors import DataError
from bgms.messages import Message, Option

_NOT_A_COVARIATE = worded("Take such a column out of {covariates}.")


class DesignColumns:
    """What `covariates`, `weights` and `cluster` give, for all the rows of a table.

    Attributes
    ----------
    names
        The columns of the table that they take.
    copies
        A number for each row that its copies share, if these stand in for clusters.
    """

    def __init__(self, frame: Frame, covariates: object, weights: object, cluster: object) -> None:
        self._frame, self.names = frame, list[Name]()
        self._covariates = self._gather(covariates, "covariates", "covariate")
        self.covariate_names = list(self._covariates)
        self._weights = self._gather(weights, "weights", "weights")
        self._clusters = self._gather(None if cluster is False else cluster, "cluster", "cluster")
        if len(self._weights) > 1:
            raise DataError(worded("{weights} takes one column, not {}.", len(self._weights)))
        self.copies: NDArray[np.intp] | None = None
        self._typed: list[tuple[Column, Kind]] = []
        self._weight: Column | None = None
        self._unlabelled: dict[Name, NDArray[np.bool_]] = {}

    @property
    def covariates(self) -> list[Column]:
        return [column for column, _ in self._typed]

    def read(self, options: Mapping[str, object], findings: Findings) -> NDArray[np.bool_]:
        """Read them under the coding `options`, and mark the rows that they leave usable."""
        by_name = {key: own if isinstance(own, Mapping) else None for key, own in options.items()}
        shared = {"missing_values": options["missing_values"], "baseline_category": None}
        asked = requests(self._frame, self.covariate_names, **by_name | shared)
        for name, series in self._covariates.items():
            with findings.collect():
                self._typed.append(
                    _typed(read_as_asked(name, series, asked[name]), series, asked[name])
                )
        questioned = [column for column in self.covariates if not asked[column.name].own]
        findings.refusals += find_suspects(questioned, self.covariates)
        if not isinstance(options["missing_values"], Mapping):
            findings.doubts += swallowed_answers(self.covariates)
        codes = missing_codes(
            self._frame, [*self._weights, *self._clusters], options["missing_values"]
        )
        for name, series in self._weights.items():
            with findings.collect():
                # A weight of 0 drops its row, whatever 0 means in the other columns.
                declared = [code for code in codes[name] if code != 0]
                self._weight = finite_numbers(read_column(name, series).without(declared))
        for name, series in self._clusters.items():
            with findings.collect():
                column = read_column(name, times_as_labels(series))
                is_named = isinstance(options["missing_values"], Mapping)
                declared = [code for code in codes[name] if is_named or not _is_amid(code, column)]
                self._unlabelled[name] = column.without(declared).missing
        return ~(self._lacking() | self._weightless())

    def coded(self, kept: NDArray[np.bool_], findings: Findings) -> Design:
        """The design of the `kept` rows."""
        variables, values, weights = [], [], None
        clusters = None if self.copies is None else pd.factorize(self.copies[kept])[0]
        for column, kind in self._typed:
            with findings.collect():
                variable, codes = _code(column, kind, kept, findings)
                variables.append(variable)
                values.append(codes)
        with findings.collect():
            weights = None if self._weight is None else _checked_weights(self._weight, kept)
        with findings.collect():
            if self._clusters and len(self._unlabelled) == len(self._clusters):
                clusters = _numbered(self._clusters, self._unlabelled, kept, findings)
        return Design(
            covariates=tuple(variables),
            values=np.array(values).reshape(len(values), kept.sum()).T.copy(),
            weights=weights,
            clusters=clusters,
            cluster_count=0 if clusters is None else int(clusters.max()) + 1,
            lacking=int((self._lacking() & ~self._weightless()).sum()),
            weightless=int(self._weightless().sum()),
        )

    def _lacking(self) -> NDArray[np.bool_]:
        missing = [np.zeros(self._frame.rows, bool), *(own.missing for own in self.covariates)]
        return np.asarray(np.any(missing, axis=0))

    def _weightless(self) -> NDArray[np.bool_]:
        values = np.ones(self._frame.rows) if self._weight is None else self._weight.values
        return np.asarray(values == 0)

    def _gather(self, given: Any, keyword: str, unnamed: str) -> dict[Name, "pd.Series[Any]"]:
        """The columns that an option names, or that it gives itself."""
        frame, option = self._frame, Option(keyword, ...)
        if given is None:
            return {}
        if isinstance(given, str | int | np.integer) and not isinstance(given, bool):
            given = [given]
        if not isinstance(given, Iterable):
            raise TypeError(
                Message(Option(keyword), " must name columns, or give a value for each row.")
            )
        if isinstance(given, Mapping):
            sources = {as_name(name): values for name, values in given.items()}
        elif hasattr(given, "columns") or getattr(given, "ndim", 1) > 1:
            table = as_frame(given)
            label = f"{unnamed} {{}}".format if table.unnamed else as_name
            sources = {label(name): table.series(name) for name in table.names}
        elif _are_names(given, frame):
            names = list(dict.fromkeys(map(as_name, given)))
            frame.require(names, option)
            self.names += names
            findings = Findings()
            with findings.collect():
                return {name: frame.series(name) for name in names}
            findings.raise_refusals()
        else:
            sources = {as_name(getattr(given, "name", None) or unnamed): given}
        found = {name: frame.by_row(values, option) for name, values in sources.items()}
        self.names += [column for column, _ in found.values() if column is not None]
        return {name: series for name, (_, series) in found.items()}


def _are_names(given: Any, frame: Frame) -> bool:
    """Whether a sequence is meant as names, and not as a value for each row."""
    if len(given) == frame.rows:
        return not hasattr(given, "dtype") and len(set(given) & set(frame.names)) == len(given)
    return all(isinstance(entry, str) or entry in frame.names for entry in given) and (
        len(given) <= len(frame.names) + LONGEST_SCALE
    )


def _typed(column: Column, series: "pd.Series[Any]", request: Request) -> tuple[Column, Kind]:
    """Numbers are taken as they are, and labels in their order if they have one."""
    if len(column.distinct) < 2:
        fault = "is constant" if len(column.distinct) else "has no values"
        raise Finding(column.name, fault, _NOT_A_COVARIATE)
    is_unordered = isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered
    if column.labels is not None and not (column.ordered or column.temporal):
        # Mostly numbers are numbers with typing errors, which `prepare` names.
        is_unordered |= 2 * text_cells(column).sum() >= (~column.missing).sum()
    is_free = request.type.value is None and not request.levels.own and len(column.distinct) > 2
    if request.type.value == "unordered" or (is_unordered and is_free):
        if 2 * len(column.distinct) > (~column.missing).sum():
            fault = f"has {len(column.distinct)} levels, and looks like an identifier"
            raise Finding(
                column.name,
                fault,
                worded("{} Rows that share one belong in {cluster}.", _NOT_A_COVARIATE),
            )
        return column, "unordered"
    column, _ = prepare(column, request)
    return column, "continuous" if column.labels is None and not column.boolean else "ordinal"


def _code(
    column: Column, kind: Kind, kept: NDArray[np.bool_], findings: Findings
) -> tuple[Variable, NDArray[np.float64]]:
    if len(column.rows(kept).distinct) < 2:
        raise Finding(column.name, "is constant in the rows that are used", _NOT_A_COVARIATE)
    # Ordered labels are numbered like any others, with no limit on their number.
    variable, codes = code_column(
        column, kept, "unordered" if kind == "ordinal" else kind, None, findings
    )
    return replace(variable, kind=kind), codes


def _is_amid(code: Level, column: Column) -> bool:
    """Whether a code for no answer, meant for all columns, is only the number of a cluster."""
    numbers, key = column.without([code]).as_numbers(), loose_key(code)
    if numbers is None or isinstance(key, str) or not len(numbers.distinct):
        return False
    return bool(numbers.distinct[0] - 1 <= key <= numbers.distinct[-1] + 1)


def _checked_weights(column: Column, kept: NDArray[np.bool_]) -> NDArray[np.float64]:
    remedy = "A weight must be a positive number, or 0 to drop its row."
    if (column.values < 0).any():
        raise Finding(
            column.name, f"has a negative weight: {column.cells(column.values < 0)}", remedy
        )
    if (missing := column.missing & kept).any():
        fault = (
            f"has no weight in {missing.sum()} of the rows, first in row {column.index[missing][0]}"
        )
        if column.removed:
            codes = listing(map(as_level, column.removed))
            fault = worded("{}, as {missing_values} declares {}", fault, codes)
        raise Finding(column.name, fault, remedy)
    if (is_code := np.isin(column.values, codes_among_weights(column)) & kept).any():
        raise Finding(
            column.name,
            f"has what looks like a code for no answer: {column.cells(is_code)}",
            "Give such a row its weight, or 0 to drop it. If the weight is real, halve all the "
            "weights, which changes no result.",
        )
    return column.values[kept]


def _numbered(
    columns: Mapping[Name, "pd.Series[Any]"],
    unlabelled: Mapping[Name, NDArray[np.bool_]],
    kept: NDArray[np.bool_],
    findings: Findings,
) -> NDArray[np.intp]:
    """The number of each kept row's combination of labels. Only spacing makes no difference."""
    missing = {name: rows & kept for name, rows in unlabelled.items()}
    is_unlabelled, codes = np.all(list(missing.values()), axis=0), []
    for name, series in columns.items():
        if (lacking := is_unlabelled if is_unlabelled.any() else missing[name]).any():
            first = series.index[lacking][0]
            fault = f"has no cluster label in {lacking.sum()} of the rows, first in row {first}"
            if is_unlabelled.any():
                raise Finding(
                    name,
                    fault,
                    "Every row needs a cluster: fill in such a row's label, or drop the row.",
                )
            remedy = "To be safe, such rows count as one cluster if their other labels agree."
            findings.add(Finding(name, fault, remedy), refuse=False)
        # Labels are numbered as objects, which keeps every digit of a long identifier.
        cells = series[kept]
        labels = (
            cells
            if cells.dtype.kind in "iuf"
            else np.frompyfunc(as_level, 1, 1)(cells.to_numpy(object))
        )
        codes.append(np.where(missing[name][kept], -1, pd.factorize(labels)[0]))
    return np.unique(codes, axis=1, return_inverse=True)[1].ravel()
