"""Finds the columns that were computed from others: sums, means and their roundings."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column

ALL_BUT_ROUNDING = 1e-4
"""A share of variance left unexplained that is too small for two measurements."""

_RIDGE = 1e-12
_LEAST_WEIGHT = 5e-3
_MOST_TOTALS = 50
# A mean of three items that is rounded to a whole number keeps about 0.9 of its variance.
_LEAST_EXPLAINED = 0.7
_MOST_ITEMS = 200
_SURPRISE = 15


def weighted_sums(
    correlation: NDArray[np.float64], active: NDArray[np.intp], tolerance: float = ALL_BUT_ROUNDING
) -> Iterator[tuple[int, list[int]]]:
    """Each of the `active` columns that others determine linearly, with those others.

    With P the inverse correlation matrix, regressing j on the rest leaves 1 / P_jj and has weights
    -P_jk / P_jj. A total varies more than any of its items, so it has the largest P_jj.
    """
    for _ in range(min(_MOST_TOTALS, len(active))):
        precision = np.abs(_inverse(correlation, active))
        j = precision.diagonal().argmax()
        if (unexplained := 1 / precision[j, j]) > tolerance:
            return
        least = max(_LEAST_WEIGHT, 2 * np.sqrt(unexplained))
        involved = active[precision[j] > least * precision[j, j]]
        yield int(active[j]), involved[involved != active[j]].tolist()
        active = np.delete(active, j)


def tolerance_in(rows: int, columns: int) -> float:
    """`ALL_BUT_ROUNDING` in a sample, which regression overfits.

    The share left in n rows is the true one times χ²/n, on ν = n − p degrees of freedom. Its log
    has a standard deviation of √(2/ν), of which this allows three.
    """
    freedom = rows - columns
    return float(ALL_BUT_ROUNDING * freedom / rows * np.exp(-3 * np.sqrt(2 / freedom)))


def rounded_scores(
    columns: Sequence[Column],
    correlation: NDArray[np.float64],
    active: NDArray[np.intp],
    among: int | None = None,
) -> Iterator[tuple[int, list[int]]]:
    """Each of the `active` columns that rises in step with a plain sum of others, with those.

    Rounding can leave more variance unexplained than real measurements do, so regression only
    proposes the items and their keys. The test is that the sum decides the score in every row.
    Scores disturb each other's regressions, so the short scales are tried alone first. If the
    columns were picked from `among` more, chance has had that many to choose from.
    """
    spread = spreads(columns)
    items = np.array([j for j in active if columns[j].is_scale], dtype=np.intp)
    found: set[int] = set()
    for pool in (items, active) if 0 < len(items) < len(active) else (active,):
        pool = np.setdiff1d(pool, list(found))
        precision = _inverse(correlation, pool)
        # Of a score and its items, the score is the best explained.
        fits = {j: _regress(j, pool, precision, correlation) for j in active if j not in found}
        for j in sorted(fits, key=lambda j: -fits[j][0]):
            explained, strength = fits[j]
            if explained < _LEAST_EXPLAINED or len(columns[j].distinct) < 3:
                continue
            order = np.argsort(-np.abs(strength))[:_MOST_ITEMS]
            order = order[~np.isin(pool[order], [j, *found])]
            parts, keys = pool[order], np.sign(strength[order])
            count = _best_count(correlation, j, parts, keys * spread[parts] / spread.max())
            total = sum(
                key * columns[k].values for key, k in zip(keys[:count], parts, strict=False)
            )
            search = count * np.log(len(pool) if among is None else among)
            if count and decides(np.asarray(total), columns[j].values, search):
                found.add(j)
                yield int(j), sorted(parts[:count].tolist())


def spreads(columns: Sequence[Column]) -> NDArray[np.float64]:
    """The standard deviations, computed so that no square overflows."""
    largest = np.array([np.abs(column.distinct).max() for column in columns])
    scaled = [
        np.nanstd(column.values / most) for column, most in zip(columns, largest, strict=True)
    ]
    return np.asarray(scaled * largest)


def _inverse(correlation: NDArray[np.float64], among: NDArray[np.intp]) -> NDArray[np.float64]:
    block = correlation[np.ix_(among, among)] + _RIDGE * np.eye(len(among))
    return np.linalg.inv(block).astype(np.float64)


def _regress(
    j: int, pool: NDArray[np.intp], precision: NDArray[np.float64], correlation: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64]]:
    """The share of j that the rest of the pool explains, and weights in proportion to their t."""
    if j in pool:
        row = precision[np.searchsorted(pool, j)]
        explained, weights = 1 - 1 / row[np.searchsorted(pool, j)], -row
    else:
        weights = np.einsum("kl,l->k", precision, correlation[j, pool])
        explained = (weights * correlation[j, pool]).sum()
    return float(explained), weights / np.sqrt(np.abs(precision.diagonal()))


def _best_count(
    correlation: NDArray[np.float64], j: int, parts: NDArray[np.intp], weights: NDArray[np.float64]
) -> int:
    """How many of the first `parts`, standardised and weighted, sum to the best match for j."""
    covariance = correlation[np.ix_(parts, parts)] * np.outer(weights, weights)
    variances = covariance.cumsum(axis=0).cumsum(axis=1).diagonal()
    match = np.cumsum(weights * correlation[j, parts]) / np.sqrt(np.maximum(variances, 1e-300))
    return int(match.argmax()) + 1 if len(parts) else 0


def decides(total: NDArray[np.float64], score: NDArray[np.float64], search: float) -> bool:
    """Whether the score never falls as the total rises, beyond what a `search` finds by chance.

    `search` is the log of the number of sums that could have been proposed. A total that lies on
    the boundary between two scores may be rounded either way.
    """
    both = ~np.isnan(total + score)
    _, step, counts = np.unique(score[both], return_inverse=True, return_counts=True)
    lowest, highest = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
    np.minimum.at(lowest, step, total[both])
    np.maximum.at(highest, step, total[both])
    if len(counts) < 3 or (highest[:-1] > lowest[1:] + 1e-9 * np.abs(lowest).max()).any():
        return False
    # Rows whose total is on a boundary prove nothing, and a coarse total puts most rows there.
    undecided = np.isin(total[both], highest[:-1][highest[:-1] >= lowest[1:]])
    entropy = -(counts * np.log(counts / counts.sum())).sum()
    return bool(undecided.mean() < 1 / 3 and entropy > 2 * (search + _SURPRISE))
