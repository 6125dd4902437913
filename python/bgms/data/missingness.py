"""Which rows are kept, and whether what is observed can support a network."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column
from bgms.data.findings import Finding, listing
from bgms.data.mentions import worded
from bgms.data.variables import Name
from bgms.messages import Message

_ENOUGH_TOGETHER = 5
_ENOUGH_ROWS = 20
_MOST_RESPONDENTS = 0.8


def are_too_few(kept: int, rows: int) -> bool:
    """Whether so few of the `rows` are `kept` that they cannot stand for the table."""
    return kept < max(2, min(rows / 10, _ENOUGH_ROWS))


def costly_columns(columns: Sequence[Column]) -> list[Finding]:
    """The columns that are not asked of the people who answered the bulk of the others.

    Each column goes with those that most of its respondents answered. The set with the most answers
    is kept. Random gaps are left to imputation.
    """
    seen = np.array([~column.sample.missing for column in columns], np.float32)
    together = seen @ seen.T
    goes_with = together >= _MOST_RESPONDENTS * together.diagonal()[:, None]
    best = int((together * goes_with).sum(axis=1).argmax())
    rows = f"the rows that have {listing([columns[best].name])}"
    shares = together[best] / max(together[best, best], 1)
    return [
        Finding(column.name, f"is missing in {1 - share:.0%} of {rows}", "")
        for column, share in zip(columns, shares, strict=True)
        if share < _MOST_RESPONDENTS
    ]


def losses(columns: Sequence[Column], kept: NDArray[np.bool_], *, imputes: bool) -> str:
    """What dropping incomplete rows costs, and how to avoid it. Covariates are never imputed."""
    counts = sorted(
        ((column.missing.sum(), column.name) for column in columns), key=lambda c: -c[0]
    )
    worst = ", ".join(f"{name!r} ({count})" for count, name in counts[:5] if count)
    return Message(
        f"Dropping incomplete rows leaves {kept.sum()} of {len(kept)}. ",
        worst and f"The most values are missing in {worst}. ",
        worded("Fill in such a covariate, or take it out of {covariates}.")
        if imputes
        else worded(
            "Keep incomplete rows with {impute}, or leave out such columns with {exclude}."
        ),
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
