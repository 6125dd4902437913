"""From a user's table to a coded one: choose columns, type them, drop rows, code, check."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.data.arithmetic import find_arithmetic
from bgms.data.codebook.reading import in_one_network, read_codebook, with_role
from bgms.data.coding import code_column
from bgms.data.columns import Column
from bgms.data.copied_rows import find_copies, frequencies
from bgms.data.exposure import unexposed
from bgms.data.findings import listing
from bgms.data.follow_ups import follow_ups
from bgms.data.frames import Frame, as_frame
from bgms.data.inference import kind_in_groups
from bgms.data.mentions import worded
from bgms.data.missingness import are_too_few, losses, never_together
from bgms.data.screening import Screening
from bgms.data.selection import Selection, select_columns
from bgms.data.suspects import is_identifier, swallowed_answers
from bgms.data.variables import CodedTable, Entry, Level, Name, Strata, Variable
from bgms.data.wording import is_evident
from bgms.errors import DataWarning, warn
from bgms.messages import Option


def code_table(
    data: object,
    *,
    codebook: object = None,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level | Sequence[Level]] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
    covariates: object = None,
    weights: object = None,
    cluster: object = None,
    moderators: Sequence[Name] | None = None,
    strata: Strata | None = None,
) -> CodedTable:
    """Check a table and code its columns as `bgms.bgm` would, without fitting it.

    The arguments are as in `bgms.bgm`, except that `moderators` takes only columns and no products.
    `strata` is for comparisons: it divides the given rows into groups, and cannot be combined with
    moderators.

    Raises
    ------
    DataError
        With every kind of problem that the columns have.
    """
    if na_action not in ("listwise", "impute"):
        raise ValueError(worded('{na_action} must be "listwise" or "impute", not {!r}.', na_action))
    frame, roles = as_frame(data), {"covariate": covariates, "weight": weights, "cluster": cluster}
    selection = select_columns(
        frame,
        in_one_network(read_codebook(codebook, frame), frame),
        columns,
        {strata.column: "group"} if strata and strata.column is not None else {},
        roles if strata else {"moderator": moderators, **roles},
        variable_type=variable_type,
        baseline_category=baseline_category,
        levels=levels,
        missing_values=missing_values,
    )
    table = code_selection(selection, na_action, strata)
    _warn_of_unused_roles(frame, selection.book, selection.entries, has_groups=strata is not None)
    return replace(table, index=data.index if isinstance(data, pd.DataFrame) else None)


def code_selection(
    selection: Selection, na_action: Literal["listwise", "impute"], strata: Strata | None = None
) -> CodedTable:
    """Read, check and code the selected columns."""
    frame, book, names, design = selection.frame, selection.book, selection.names, selection.design
    entries, codes, findings = dict(selection.entries), selection.codes, selection.findings
    membership = strata.membership if strata else None
    in_design = design.read(entries, codes, findings)
    of_variables = {name: entries[name] for name in names}
    typed = Screening(frame, of_variables, findings, are_repeated=selection.are_repeated).variables
    if not typed:
        findings.raise_refusals()
    if membership is not None:
        typed = [(x, kind_in_groups(x, kind, entries[x.name], membership)) for x, kind in typed]
    usable = [column for column, _ in typed]
    findings.doubts += swallowed_answers([*usable, *design.covariates], codes)

    missing = np.array([column.missing for column in usable])
    kept = ~np.any(missing, axis=0) if na_action == "listwise" else ~np.all(missing, axis=0)
    kept &= in_design
    findings.refusals += never_together([column.name for column in usable], missing[:, in_design])
    imputes = na_action == "impute" and bool(design.covariates)
    lost = losses([*([] if imputes else usable), *design.covariates], kept, imputes=imputes)
    if are_too_few(kept.sum(), frame.rows - design.weightless.sum()):
        need = "At least 2 rows are needed." if kept.sum() < 2 else "Too few rows are left."
        findings.of_the_table.append(worded("{} {}", need, lost))
        findings.raise_refusals()

    unused = partial(frame.other_columns, {*entries, *design.columns})
    if not design.settles_clusters:
        counts = chain((x for x in usable if not entries[x.name].vouched), unused())
        if "weight" not in design.roles.values():
            findings.refusals += frequencies(usable, (x for x in counts if not is_identifier(x)))
        # A person is exposed however often their row was copied, so the copies are found first.
        if copies := find_copies(typed, kept, design.covariates, membership):
            copies.report(findings, refuse=not book)
            design.copies = copies.clusters
    coded_design, kept = unexposed(design, kept, missing, membership, findings)
    coded: dict[Column, tuple[Variable, NDArray[np.float64]]] = {}
    for column, kind in typed:
        with findings.collect():
            coded[column] = code_column(column, kept, kind, entries[column.name], findings)
    find_arithmetic(list(coded), design.covariates, unused, entries, kept, findings)
    if na_action == "listwise" and len(coded) < len(typed):
        # A gate is constant in the complete rows, and imputing is no remedy for that.
        findings.refusals += follow_ups(usable)
    findings.report()
    is_lossy = na_action == "listwise" or coded_design.lacking
    if is_lossy and 2 * kept.sum() < frame.rows - coded_design.weightless:
        warn(worded("Most rows are lost. {}", lost), DataWarning)
    variables, values = zip(*coded.values(), strict=True)
    for column, variable in zip(coded, variables, strict=True):
        entries[column.name] = _as_fitted(entries[column.name], column, variable)
    for name in (name for name in frame.names if name not in entries):
        entries[name] = replace(book.get(name) or frame.entry(name), role="unused")
    return CodedTable(
        variables=variables,
        values=np.array(values).T.copy(),
        kept=kept,
        missing=tuple(missing.sum(axis=1).tolist()),
        design=coded_design,
        strata=strata and strata.rows(kept),
        codebook={name: entry for name, entry in entries.items() if name in frame.positions},
    )


def _warn_of_unused_roles(
    frame: Frame, book: Mapping[Name, Entry], entries: Mapping[Name, Entry], *, has_groups: bool
) -> None:
    if (groups := with_role(book, "group")) and not has_groups and groups[0] not in entries:
        pooled = f"This fit pools the groups of {listing(groups)}, as it is one network."
        warn(f"{pooled} To adjust for them, give that column the role covariate.", DataWarning)
    if (weights := frame.weights) and not with_role(entries, "weight") and not book:
        fault = f"The file declares {listing(weights)} as its weight, but the fit is not weighted."
        warn(worded("{} Weight it with {}.", fault, Option("weights", weights[0])), DataWarning)


def _as_fitted(entry: Entry, column: Column, variable: Variable) -> Entry:
    """A variable's entry, with what was inferred."""
    is_text = column.labels is not None and entry.type != "checkbox"
    if is_text and variable.type == "binary" and not (entry.levels or is_evident(*variable.levels)):
        return replace(entry, type="binary", high_label=variable.levels[1])
    levels = entry.levels or (variable.levels if is_text else ())
    return replace(entry, type=entry.type or variable.type, levels=levels)
