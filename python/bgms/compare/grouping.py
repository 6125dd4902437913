"""The groups that the rows of a table belong to, and how each group uses the categories."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import must
from bgms.data import CodedTable, Entry, Level, Name, Strata
from bgms.data.codebook.reading import read_codebook, with_role
from bgms.data.columns import plainest, read_column
from bgms.data.findings import LEAVE_OUT, Finding, Findings, listing
from bgms.data.frames import Frame, as_frame, as_name
from bgms.data.label_orders import usual_order
from bgms.data.labels import Key, loose_key
from bgms.data.mentions import worded
from bgms.data.missingness import never_together
from bgms.data.options import as_levels, overridden
from bgms.errors import DataError
from bgms.messages import Message, Option

MOST_GROUPS = 20


def group_name(label: Level) -> str:
    """A number alone would read as a quantity."""
    return label if isinstance(label, str) else f"group {label}"


def category_support(
    table: CodedTable, groups: tuple[Level, ...], counts: list[list[int]]
) -> pd.DataFrame:
    """The `counts` of `Strata.support`, by variable and category."""
    labels = [(variable.name, level) for variable in table.variables for level in variable.levels]
    names = [pd.Index([label[part] for label in labels], dtype=object) for part in (0, 1)]
    index = pd.MultiIndex.from_arrays(names, names=["variable", "category"])
    return pd.DataFrame(counts, index, pd.Index(groups, name="group"))


def read_grouping(
    data: object,
    group: object,
    *,
    levels: object,
    missing_values: object,
    group_order: object = None,
    codebook: object = None,
) -> Strata:
    """The groups of all rows.

    Their order is `group_order`, or else that which `levels` gives under their column's name, or
    else `usual_order`. So it never depends on the order of the rows.
    """
    frame, findings = as_frame(data), Findings()
    book = read_codebook(codebook, frame)
    with findings.collect():
        name, labels = _labels(frame, group_column(book) if group is None else group)
        order: tuple[Level, ...] = ()
        no_answer: tuple[Level, ...] = ()
        if name is not None:
            by_name = levels if isinstance(levels, Mapping) else None
            entries = overridden(
                frame, book, {name: "group"}, levels=by_name, missing_values=missing_values
            )
            order, no_answer = entries[name].levels, entries[name].missing_values
        option = Option("levels" if group_order is None else "group_order", ...)
        order = order if group_order is None else as_levels(group_order, option)
        numbered = _number("group" if name is None else name, labels, order, option, no_answer)
    findings.raise_refusals()
    return Strata(*numbered, name)


def group_column(codebook: Mapping[Name, Entry]) -> Name:
    if len(named := with_role(codebook, "group")) != 1:
        problem = Message("Name the column of groups with ", Option("group", ...))
        raise ValueError(worded("{}, or give one column that role in {codebook}.", problem))
    return named[0]


def _labels(frame: Frame, group: Any) -> tuple[Name | None, "pd.Series[Any]"]:
    """The column that holds the labels, if one does, and the labels."""
    if isinstance(group, str | int | np.integer) and not isinstance(group, bool):
        frame.require([as_name(group)], Option("group", ...))
        return as_name(group), frame.series(as_name(group))
    if np.ndim(group) != 1:
        raise TypeError(must("group", "name a column, or give a label for each row."))
    return frame.by_row(group, Option("group", ...))


def _number(
    name: Name,
    labels: "pd.Series[Any]",
    order: tuple[Level, ...],
    option: Option,
    no_answer: Iterable[Level],
) -> tuple[tuple[Level, ...], NDArray[np.intp]]:
    _refuse_equal_numbers(name, labels)
    column = plainest(read_column(name, labels, order).without(tuple(no_answer)))
    if column.missing.any():
        raise Finding(
            name,
            column.lacks("group", column.missing),
            worded(
                "Every row needs a group: fill in such a row's label, or drop the row. A label "
                'such as "NA" counts as a group once all groups are listed with {its_levels}.'
            ),
        )
    found = column.used
    if not 2 <= len(found) <= MOST_GROUPS:
        remedy = f"A comparison takes 2 to {MOST_GROUPS} groups. Name another column with "
        raise Finding(
            name,
            f"has {len(found)} distinct label{'s' * (len(found) != 1)}: {listing(found)}",
            Message(remedy, Option("group", ...), "."),
        )
    if not order:
        places = usual_order(found, labels.dtype)
        membership = np.argsort(places)[np.searchsorted(column.distinct, column.values)]
        return tuple(found[place] for place in places), membership
    positions, unknown = column.positions_in(order)
    if unknown:
        remedy = worded("Add such a group to {}, or correct its label.", option)
        raise Finding(
            name, worded("has {}, which {} does not list", listing(unknown), option), remedy
        )
    used, membership = np.unique(positions, return_inverse=True)
    return tuple(order[int(position)] for position in used), membership


def _refuse_equal_numbers(name: Name, labels: "pd.Series[Any]") -> None:
    """Codes such as "296.2" and "296.20" may be two diagnoses, but would be read as one number."""
    texts = {label.strip() for label in labels if isinstance(label, str)}
    numbers: Counter[Key] = Counter(
        key for key in map(loose_key, texts) if not isinstance(key, str)
    )
    if alike := sorted(text for text in texts if numbers[loose_key(text)] > 1):
        raise Finding(
            name,
            f"writes one number in several ways: {listing(alike)}",
            "Write the labels of one group alike, and add a letter to those of different groups.",
        )


def check_groups(table: CodedTable, grouping: Strata) -> None:
    """Refuse what cannot be compared, and warn of what the priors will have to decide."""
    sizes = zip(grouping.labels, grouping.sizes, strict=True)
    if small := [label for label, size in sizes if size < _core.MIN_GROUP_ROWS]:
        lost = "" if table.kept.all() else worded(" Keep incomplete rows with {impute}.")
        raise DataError(
            worded(
                "Each group needs at least {} usable rows, and {} {} fewer. So few say next to "
                "nothing about a network, and their results would give their answers away. Drop "
                "such a group's rows with {}, or merge it with another.{}",
                _core.MIN_GROUP_ROWS,
                listing(small),
                "has" if len(small) == 1 else "have",
                Option("keep_groups", python="a filter on the table"),
                lost,
            )
        )
    findings = Findings()
    for variable, codes in zip(table.variables, table.values.T, strict=True):
        used = {
            label: len(np.unique(codes[(grouping.membership == number) & ~np.isnan(codes)]))
            for number, label in enumerate(grouping.labels)
        }
        with findings.collect():
            if empty := [label for label, categories in used.items() if categories == 0]:
                raise Finding(variable.name, f"has no values in group {listing(empty)}", LEAVE_OUT)
            if constant := [label for label, categories in used.items() if categories == 1]:
                fault = f"is constant in group {listing(constant)}"
                if variable.kind == "continuous":
                    raise Finding(variable.name, fault, LEAVE_OUT)
                remedy = worded(
                    "A group says almost nothing about the edges of a variable that is constant "
                    "in it, so the prior decides their differences. If the variable only repeats "
                    "the groups, leave it out with {exclude}."
                )
                findings.add(Finding(variable.name, fault, remedy), refuse=False)
    names = [variable.name for variable in table.variables]
    for number, label in enumerate(grouping.labels):
        missing = np.isnan(table.values[grouping.membership == number].T)
        findings.refusals += never_together(names, missing, f" in group {label!r}")
    findings.report()
    _warn_of_unused_categories(table, grouping)


def _warn_of_unused_categories(table: CodedTable, grouping: Strata) -> None:
    """A Blume-Capel variable has no threshold for a category, so it may leave some empty."""
    support = category_support(table, grouping.labels, grouping.support(table))
    findings = Findings()
    remedy = (
        "The threshold of a category that a group never uses, or every threshold if it is the "
        "lowest, is decided by the prior. Their differences are marked prior_driven, and the table "
        "category_support has the counts."
    )
    for variable in (x for x in table.variables if x.kind in ("ordinal", "unordered")):
        for label, counts in support.loc[[variable.name]].items():
            if unused := [variable.levels[code] for code in np.flatnonzero(counts == 0)]:
                fault = f"is never {listing(unused)} in group {label!r}"
                findings.add(Finding(variable.name, fault, remedy), refuse=False)
    findings.report()
