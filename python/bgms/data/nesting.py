"""Finds unordered variables that only regroup another column, as a region does with states."""

from collections.abc import Iterator, Sequence

import numpy as np

from bgms.data.columns import Column
from bgms.data.findings import Finding
from bgms.data.mentions import worded

# The rows of a label beyond its first could have broken the pattern. So many that did not are no
# chance, unless they are all at the commonest value of the other column.
_BEYOND_CHANCE = 30
_MOST_VALUES = 200

_REMEDY = worded(
    "Given the one, the other does not vary, so nothing can be learned of its edges. Leave one of "
    "them out with {exclude}, or take it out of {covariates}."
)


def regrouped(variables: Sequence[Column], covariates: Sequence[Column]) -> Iterator[Finding]:
    """The variables that follow from the labels of one other column, if either is unordered."""
    found = set()
    for coarse in reversed(variables):
        for fine in (*variables, *covariates):
            is_open = fine is not coarse and fine not in found
            if is_open and (coarse.nominal or fine.nominal) and _follows(coarse, fine):
                found.add(coarse)
                yield Finding(coarse.name, f"follows from {fine.name!r} in every row", _REMEDY)
                break


def _follows(coarse: Column, fine: Column) -> bool:
    if not len(coarse.distinct) <= len(fine.distinct) <= _MOST_VALUES:
        return False
    cells = fine.codes * len(coarse.distinct) + coarse.codes
    seen, counts = np.unique(cells[~np.isnan(cells)].astype(np.intp), return_counts=True)
    labels, values = np.divmod(seen, len(coarse.distinct))
    repeats = np.bincount(values, counts - 1, minlength=1)
    return len(set(labels)) == len(labels) and repeats.sum() - repeats.max() >= _BEYOND_CHANCE
