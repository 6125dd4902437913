"""Finds totals among so many columns that each is some combination of the others.

A regression on all columns then proves nothing. So a search proposes a few items for each column,
and only a match that is too close for that search to have found by chance counts.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import LONGEST_SCALE, Column
from bgms.data.totals import decides, rounded_scores, spreads, weighted_sums

_EXACT = 1e-10
"""A share of variance left unexplained that is only the rounding of floats."""

_SPARE_ROWS = 5
_FIRST_STEPS = 4
_MOST_STEPS = 60
_MOST_TARGETS = 100
_MOST_POOLS = 20
_LEAST_MATCH = 0.9
# The runs of columns that are tried, for all candidate totals together.
_MOST_RUNS = 20_000_000


def totals_among_many(
    columns: Sequence[Column],
    rows: NDArray[np.bool_],
    correlation: NDArray[np.float64],
    active: NDArray[np.intp],
) -> Iterator[tuple[int, list[int]]]:
    """Each of the `active` columns that is a total of others, with those.

    `correlation` is that of the `rows`, in which a missing value counts as the mean.
    """
    table = np.array([column.values[rows] for column in columns]).T
    distinct_rows = len({row.tobytes() for row in table})
    values = np.array([len(column.distinct) for column in columns])
    is_score = values > 3
    found: set[int] = set()

    def candidates() -> Iterator[tuple[int, list[int]]]:
        if distinct_rows >= len(active) + _SPARE_ROWS:
            yield from weighted_sums(correlation, active, _EXACT)
        yield from _sums_of_runs(columns, correlation, active, active[is_score[active]])
        others = np.setdiff1d(active, list(found))
        for pool in _pools(correlation, others, others[is_score[others]], distinct_rows):
            if found.isdisjoint(pool):
                yield from weighted_sums(correlation, pool, _EXACT)
                within = correlation[np.ix_(pool, pool)], np.arange(len(pool))
                for j, parts in rounded_scores([columns[k] for k in pool], *within, len(active)):
                    yield int(pool[j]), pool[parts].tolist()

    for j, parts in candidates():
        # In few rows, an item can match a sum of items much like it. A total has more values.
        is_finer = values[j] > min(values[parts].max(initial=0) + 1, LONGEST_SCALE)
        if is_finer and found.isdisjoint([j, *parts]):
            found.add(j)
            yield j, parts


def _sums_of_runs(
    columns: Sequence[Column],
    correlation: NDArray[np.float64],
    active: NDArray[np.intp],
    targets: NDArray[np.intp],
) -> Iterator[tuple[int, list[int]]]:
    """The `targets` that rise in step with the sum of adjacent columns, however many those are.

    Cumulative sums give the variance of every run a:b, and its covariance with a target. A total
    has more values than its items and correlates with them all, which says what to try first.
    """
    spread = spreads([columns[k] for k in active])
    spread /= spread.max()
    covariance = correlation[np.ix_(active, active)] * np.outer(spread, spread)
    corners = np.pad(covariance.cumsum(axis=0).cumsum(axis=1), (1, 0))
    variances = corners.diagonal()[:, None] + corners.diagonal() - 2 * corners
    scale = np.triu(np.maximum(variances, 1e-12) ** -0.5, k=2)
    values = [-len(columns[j].distinct) for j in targets]
    likeliest = targets[np.lexsort([-np.square(correlation[targets]).sum(axis=1), values])]
    for j in likeliest[: _MOST_RUNS // len(active) ** 2].tolist():
        sums = np.pad(np.cumsum(correlation[j, active] * spread), (1, 0))
        match, place = (sums - sums[:, None]) * scale, np.searchsorted(active, j)
        match[: place + 1, place + 1 :] = 0
        start, stop = divmod(int(match.argmax()), len(match))
        if match[start, stop] >= _LEAST_MATCH:
            total = np.sum([columns[k].values for k in active[start:stop]], axis=0)
            if decides(total, columns[j].values, 2 * np.log(len(active))):
                yield j, active[start:stop].tolist()


def _pools(
    correlation: NDArray[np.float64], active: NDArray[np.intp], targets: NDArray[np.intp], rows: int
) -> Iterator[NDArray[np.intp]]:
    """The best explained `targets`, each with the few columns that explain it.

    With n rows and p columns, k of them that leave a share u gain (n − k)/2 · log(1/u) − k log p
    over chance, in log likelihood.
    """
    if not len(targets) or (steps := min(rows // 2, len(active) - 1, _MOST_STEPS)) < 2:
        return
    among, places = correlation[np.ix_(active, active)], np.searchsorted(active, targets)
    if len(places) > _MOST_TARGETS:
        parts = np.array_split(places, len(places) // _MOST_TARGETS)
        left = np.concatenate([_forward(among, part, _FIRST_STEPS)[1][:, -1] for part in parts])
        places = places[np.argsort(left)[:_MOST_TARGETS]]
    chosen, left = _forward(among, places, steps)
    sizes = np.arange(1, steps + 1)
    gain = -(rows - sizes) / 2 * np.log(left) - sizes * np.log(len(active))
    for k in np.argsort(-gain.max(axis=1))[:_MOST_POOLS]:
        if gain[k, best := gain[k].argmax()] > 0 and left[k, best] < 1 - _LEAST_MATCH**2:
            yield active[np.unique([places[k], *chosen[k, : best + 1]])]


def _forward(
    correlation: NDArray[np.float64], targets: NDArray[np.intp], steps: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Forward selection: for each target and step, the column added and the share then left.

    Each step adds a row to a Cholesky factor, which takes the chosen column out of all the others.
    """
    each = np.arange(len(targets))
    factor = np.zeros((len(targets), steps, len(correlation)))
    covariances, variances = correlation[targets], np.ones((len(targets), len(correlation)))
    chosen, left = np.zeros((len(targets), steps), np.intp), np.zeros((len(targets), steps))
    for step in range(steps):
        usable = np.where(variances > _EXACT, variances, np.inf)
        gains = covariances**2 / usable
        gains[each, targets] = -1
        chosen[:, step] = best = gains.argmax(axis=1)
        explained = np.einsum("ts,tsp->tp", factor[each, :step, best], factor[:, :step])
        factor[:, step] = row = (correlation[best] - explained) / np.sqrt(usable[each, best, None])
        covariances -= row * row[each, targets, None]
        variances -= row**2
        left[:, step] = np.maximum(variances[each, targets], _EXACT)
    return chosen, left
