"""Which rows are kept, and whether what is observed can support a network."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column, complete_rows
from bgms.data.findings import Finding, listing
from bgms.data.mentions import worded
from bgms.data.variables import Name
from bgms.messages import Message

_ENOUGH_TOGETHER = 5
_ENOUGH_ROWS = 20


def are_too_few(kept: int, rows: int) -> bool:
    """Whether so few of the `rows` are `kept` that they cannot stand for the table."""
    return kept < max(2, min(rows / 10, _ENOUGH_ROWS))


def costly_columns(columns: Sequence[Column]) -> list[Finding]:
    """The columns for whose sake most of the rows that answered the others would be dropped."""
    answers = np.array([(~column.missing).sum() for column in columns])
    usual, complete = np.median(answers), complete_rows(columns).sum()
    is_costly = answers < usual / 2
    # Random gaps in many items are a matter for imputation, but survey forms exclude each other.
    if not is_costly.any() and are_too_few(complete, len(columns[0].values)):
        seen = ~columns[int(answers.argmax())].missing
        is_costly = np.array([(seen & column.missing).sum() > seen.sum() / 4 for column in columns])
    return [
        Finding(column.name, f"has a value in only {count} of {len(column.values)} rows", "")
        for column, count in compress(zip(columns, answers, strict=True), is_costly)
    ]


def losses(columns: Sequence[Column], kept: NDArray[np.bool_]) -> str:
    """What dropping incomplete rows costs, and how to avoid it."""
    counts = sorted(
        ((column.missing.sum(), column.name) for column in columns), key=lambda c: -c[0]
    )
    worst = ", ".join(f"{name!r} ({count})" for count, name in counts[:5] if count)
    return Message(
        f"Dropping incomplete rows leaves {kept.sum()} of {len(kept)}. ",
        worst and f"The most values are missing in {worst}. ",
        worded("Keep incomplete rows with {impute}, or leave out such columns with {exclude}."),
    )


def never_together(
    names: Sequence[Name], missing: NDArray[np.bool_], where: str = ""
) -> Iterator[Finding]:
    """The columns that hardly share a row with an earlier one. `missing` is columns × rows.

    Imputation would fill each from the other, and then find the edge that it had put there.
    """
    seen, rows = (~missing).sum(axis=1), missing.shape[1]
    for j in range(1, len(names)):
        # Two columns share at least the rows by which their counts exceed the table.
        others = np.flatnonzero(seen[:j] + seen[j] - rows < _ENOUGH_TOGETHER)
        together = (~(missing[others] | missing[j])).sum(axis=1)
        apart = together < np.minimum(_ENOUGH_TOGETHER, np.minimum(seen[others], seen[j]) / 10)
        if apart.any():
            yield Finding(
                names[j],
                f"is {'hardly ever' if together[apart].any() else 'never'} observed in the same "
                f"row as {listing(names[k] for k in others[apart])}{where}",
                worded(
                    "The data say nothing about the edge of such a pair, and imputation would "
                    "invent one. Leave one of the two out with {exclude}, or fit each survey form "
                    "alone."
                ),
            )
