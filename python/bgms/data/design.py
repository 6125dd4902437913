"""The columns that are no variables of the network: covariates, weights and clusters."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.arguments import must
from bgms.data.codebook.reading import with_role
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
from bgms.data.inference import prepare
from bgms.data.label_orders import usual_order
from bgms.data.labels import as_level, loose_key
from bgms.data.mentions import worded
from bgms.data.stray_codes import codes_among_weights
from bgms.data.suspects import find_suspects
from bgms.data.variables import Design, Entry, Kind, Level, Name, Variable
from bgms.errors import DataError
from bgms.messages import Option

_KEYWORDS = {
    "moderator": "moderators",
    "covariate": "covariates",
    "weight": "weights",
    "cluster": "cluster",
}


class DesignColumns:
    """The covariates, weights and clusters of all the rows of a table.

    Each role is `given` by its keyword or, if that is None, by the `codebook`. A moderator is a
    covariate too.

    Attributes
    ----------
    roles, columns
        The role of each by its name, and the columns of the table that they take.
    settles_clusters
        Whether the user has said which rows belong together, or that none do.
    copies
        A number for each row that its copies share, if these stand in for clusters.
    weightless
        Marks the rows of weight zero.
    """

    def __init__(self, frame: Frame, codebook: Mapping[Name, Entry], **given: object) -> None:
        self._frame, self._listed, self.columns = frame, set(codebook), list[Name]()
        self._series = {role: self._gather(value, role) for role, value in given.items()}
        for role in (role for role, value in given.items() if value is None):
            names = [name for name in with_role(codebook, role) if name not in self.columns]
            self._series[role] = self._named(names, role)
        self.roles = {name: role for role in reversed(given) for name in self._series[role]}
        self._series["covariate"] = self._series.get("moderator", {}) | self._series["covariate"]
        if len(weights := self._series["weight"]) > 1:
            raise DataError(worded("{weights} takes one column, not {}.", listing(weights)))
        self.settles_clusters = given["cluster"] is not None or bool(self._series["cluster"])
        self.copies: NDArray[np.intp] | None = None
        self.weightless = np.zeros(frame.rows, bool)
        self._typed: list[tuple[Column, Kind]] = []
        self._weight: Column | None = None
        self._clusters: list[Column] = []

    @property
    def covariates(self) -> list[Column]:
        return [column for column, _ in self._typed]

    @property
    def covariate_series(self) -> Mapping[Name, "pd.Series[Any]"]:
        """The covariates as they were given."""
        return self._series["covariate"]

    def option_of(self, name: Name) -> Option:
        """The keyword that gives a column its role."""
        return Option(_KEYWORDS[self.roles[name]], ...)

    def reserve(self, name: Name, role: str) -> None:
        """Keep a column for a role that the model gives it, such as "group"."""
        if name in self._series["covariate"]:
            option = self.option_of(name)
            raise DataError(
                worded("{} has {!r}, but that column holds the {}s.", option, name, role)
            )
        self.columns.append(name)
        self.roles.setdefault(name, role)

    def read(
        self, entries: Mapping[Name, Entry], shared: Sequence[Level], findings: Findings
    ) -> NDArray[np.bool_]:
        """Read the columns, and mark the rows that have every covariate and a weight.

        The `shared` codes for no answer were given for all columns at once.
        """
        for name, series in self._series["covariate"].items():
            with findings.collect():
                column = self._frame.column(name, entries[name], series)
                option = self.option_of(name)
                column, kind = _typed(_varying(column, option), series, entries[name], option)
                if self.roles[name] == "moderator" and not entries[name].levels:
                    column = _as_groups(column, series)
                self._typed.append((column, kind))
        questioned = [column for column in self.covariates if not entries[column.name].vouched]
        findings.refusals += find_suspects(questioned, self.covariates)
        for name, series in self._series["weight"].items():
            with findings.collect():
                # A weight of 0 drops its row, whatever 0 means in the other columns.
                codes = [code for code in entries[name].missing_values if code != 0]
                self._weight = finite_numbers(read_column(name, series).without(codes))
                self.weightless = self._weight.values == 0
                if self.weightless.all():
                    raise DataError(worded("{weights} must be positive, but all are 0."))
                if name in self._listed and (lacking := self._weight.missing.sum()):
                    self.weightless |= self._weight.missing
                    fault = f"has no weight in {lacking} of the rows"
                    findings.doubts.append(Finding(name, fault, "Such rows are dropped."))
        for name, series in self._series["cluster"].items():
            with findings.collect():
                column = read_column(name, times_as_labels(series))
                numbers = [code for code in shared if is_amid(code, column)]
                codes = [code for code in entries[name].missing_values if code not in numbers]
                self._clusters.append(column.without(codes))
        return ~(self._lacking() | self.weightless)

    def coded(self, kept: NDArray[np.bool_], findings: Findings) -> Design:
        """The design of the `kept` rows."""
        variables, values, weights = [], [], None
        for covariate, kind in self._typed:
            with findings.collect():
                option = self.option_of(covariate.name)
                column = _varying(covariate.rows(kept), option, " in the rows that are used")
                is_numeric = kind == "continuous"
                variables.append(Variable(column.name, kind, () if is_numeric else column.used))
                values.append(column.values if is_numeric else column.codes)
        with findings.collect():
            if (weight := self._weight) is not None:
                weights = _checked_weights(weight, kept, believed=weight.name in self._listed)
        clusters = None if self.copies is None else pd.factorize(self.copies[kept])[0]
        with findings.collect():
            if 0 < len(self._clusters) == len(self._series["cluster"]):
                clusters = self._cluster_numbers(kept, findings)
        return Design(
            covariates=tuple(variables),
            values=np.array(values).reshape(len(values), kept.sum()).T.copy(),
            weights=weights,
            clusters=clusters,
            cluster_count=0 if clusters is None else int(clusters.max()) + 1,
            lacking=int((self._lacking() & ~self.weightless).sum()),
            weightless=int(self.weightless.sum()),
        )

    def _cluster_numbers(self, kept: NDArray[np.bool_], findings: Findings) -> NDArray[np.intp]:
        """The number of each kept row's combination of labels. Labels keep their letter case."""
        is_unlabelled, codes = kept & np.all([x.missing for x in self._clusters], axis=0), []
        for column in self._clusters:
            name, missing = column.name, column.missing & kept
            if is_unlabelled.any() and name not in self._listed:
                remedy = "Every row needs a cluster: fill in such a row's label, or drop the row."
                raise Finding(name, column.lacks("cluster label", is_unlabelled), remedy)
            if (lacking := is_unlabelled if is_unlabelled.any() else missing).any():
                remedy = "To be safe, such rows count as one cluster if their other labels agree."
                findings.doubts.append(
                    Finding(name, column.lacks("cluster label", lacking), remedy)
                )
            labels: Any = self._series["cluster"][name][kept]
            if labels.dtype.kind not in "iuf":
                # Labels are numbered as objects, which keeps every digit of a long identifier.
                labels = np.frompyfunc(as_level, 1, 1)(labels.to_numpy(object))
            codes.append(np.where(missing[kept], -1, pd.factorize(labels)[0]))
        return np.unique(codes, axis=1, return_inverse=True)[1].ravel()

    def _lacking(self) -> NDArray[np.bool_]:
        missing = [np.zeros(self._frame.rows, bool), *(x.missing for x in self.covariates)]
        return np.asarray(np.any(missing, axis=0))

    def _gather(self, given: Any, role: str) -> dict[Name, "pd.Series[Any]"]:
        """The columns that an option names, or that it gives itself."""
        frame, keyword = self._frame, _KEYWORDS[role]
        unnamed = "covariate" if role == "covariate" else keyword
        if given is None or (given is False and role == "cluster"):
            return {}
        if role == "moderator" and not isinstance(given, Mapping):
            return self._named(given, role)
        if isinstance(given, str | int | np.integer) and not isinstance(given, bool):
            given = [given]
        if not isinstance(given, Iterable):
            raise TypeError(must(keyword, "name columns, or give a value for each row."))
        if isinstance(given, Mapping):
            sources = {as_name(name): values for name, values in given.items()}
        elif hasattr(given, "columns") or getattr(given, "ndim", 1) > 1:
            table = as_frame(given)
            label = f"{unnamed} {{}}".format if table.unnamed else as_name
            sources = {label(name): table.series(name) for name in table.names}
        elif _are_names(given, frame):
            return self._named(map(as_name, given), role)
        else:
            sources = {as_name(getattr(given, "name", None) or unnamed): given}
        gathered = {}
        for name, values in sources.items():
            column, series = frame.by_row(values, Option(keyword, ...))
            self.columns += [] if column is None else [column]
            # data["age"] // 10 is still named "age", but that column must keep its role.
            is_namesake = name != column and name in frame.names
            is_namesake &= role not in ("covariate", "moderator")
            gathered[f"{keyword}={name}" if is_namesake else name] = series
        return gathered

    def _named(self, names: Iterable[Name], role: str) -> dict[Name, "pd.Series[Any]"]:
        names, findings = self._frame.expand(names, Option(_KEYWORDS[role], ...)), Findings()
        self.columns += names
        with findings.collect():
            named = {name: self._frame.series(name) for name in names}
        findings.raise_refusals()
        return named


def _are_names(given: Any, frame: Frame) -> bool:
    """Whether a sequence is meant as names, and not as a value for each row."""
    if len(given) == frame.rows:
        return not hasattr(given, "dtype") and len(set(given) & set(frame.names)) == len(given)
    return all(isinstance(entry, str) or entry in frame.names for entry in given) and (
        len(given) <= len(frame.names) + LONGEST_SCALE
    )


def _typed(
    column: Column, series: "pd.Series[Any]", entry: Entry, option: Option
) -> tuple[Column, Kind]:
    """Numbers are taken as they are, and labels in their order if they have one."""
    is_unordered = isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered
    if column.labels is not None and not (column.ordered or column.temporal):
        # Mostly numbers are numbers with typing errors, which `prepare` names.
        is_unordered |= 2 * text_cells(column).sum() >= (~column.missing).sum()
    is_free = not (entry.type or entry.levels) and len(column.distinct) > 2
    if entry.type == "unordered" or (is_unordered and is_free):
        if 2 * len(column.distinct) > (~column.missing).sum():
            fault = f"has {len(column.distinct)} levels, and looks like an identifier"
            remedy = worded("{} Rows that share one belong in {cluster}.", _take_out(option))
            raise Finding(column.name, fault, remedy)
        return column, "unordered"
    column, _ = prepare(column, entry)
    return column, "continuous" if column.labels is None and not column.boolean else "ordinal"


def _as_groups(column: Column, series: "pd.Series[Any]") -> Column:
    """Labels without a declared order get that of groups, so that "placebo" precedes "drug"."""
    if column.labels is None or column.ordered:
        return column
    return column.relabelled([column.used[k] for k in usual_order(column.used, series.dtype)])


def _varying(covariate: Column, option: Option, where: str = "") -> Column:
    if len(covariate.distinct) < 2:
        fault = "is constant" if len(covariate.distinct) else "has no values"
        raise Finding(covariate.name, fault + where, _take_out(option))
    return covariate


def _take_out(option: Option) -> str:
    return worded("Take such a column out of {}.", option)


def is_amid(code: Level, column: Column) -> bool:
    """Whether a code for no answer, meant for all columns, only numbers a cluster or prompt."""
    numbers, key = column.without([code]).as_numbers(), loose_key(code)
    if numbers is None or isinstance(key, str) or not len(numbers.distinct):
        return False
    return bool(numbers.distinct[0] - 1 <= key <= numbers.distinct[-1] + 1)


def _checked_weights(
    column: Column, kept: NDArray[np.bool_], *, believed: bool
) -> NDArray[np.float64]:
    remedy = "A weight must be a positive number, or 0 to drop its row."
    if (negative := column.values < 0).any():
        raise Finding(column.name, f"has a negative weight: {column.cells(negative)}", remedy)
    if (missing := column.missing & kept).any():
        fault = column.lacks("weight", missing)
        if column.removed:
            codes = listing(map(as_level, column.removed))
            fault = worded("{}, as {missing_values} declares {}", fault, codes)
        raise Finding(column.name, fault, remedy)
    is_code = kept & np.isin(column.values, [] if believed else codes_among_weights(column))
    if is_code.any():
        raise Finding(
            column.name,
            f"has what looks like a code for no answer: {column.cells(is_code)}",
            "Give such a row its weight, or 0 to drop it. If the weight is real, halve all the "
            "weights, which changes no result.",
        )
    return column.values[kept]
