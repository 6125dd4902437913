"""Numbers that stand for no answer, such as 7 and 9 beside a scale of 0 to 3."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgms.data.columns import Column, is_short_scale

Scales: TypeAlias = Counter[tuple[float, ...]]
"""How many columns of a table have each set of values."""

# 7, 8 and 9; 66, 77, 888 and so on; 96 to 98 and 996 to 998; 99.9; their negatives; and -1 to -6.
_CUSTOMARY = re.compile(r"-?([789]|([6-9])\2+|9+[678]|9+\.9+)|-[1-6]")
_NINES = re.compile(r"-9+|99+")

_MOST_CODES = 5
_RARE = 0.05
_TAIL = 10
_FEW = 3

# Minus the log of the chance that real values lie as a code does. A customary code needs less.
_SURPRISE = 4.5
_SURPRISE_IF_NOT_CUSTOMARY = 9
_SURPRISE_OF_A_SIGN = 2


def stray_codes(column: Column, scales: Scales | None = None) -> NDArray[np.float64]:
    """The values that look like codes, given the `scales` of the table's columns."""
    values, counts = column.tally
    # A few answers between the points of a scale, as in a prorated score, do not make its steps.
    between = (values != np.rint(values)) & (values > values[0]) & (values < values[-1])
    if 0 < counts[between].sum() < 2 * _RARE * counts.sum() and (~between).sum() > 2:
        column = column.without(values[between].tolist())
        values, counts = column.tally
    scales = scales or scales_of([column])
    low = _negative_codes(column) or _set_apart(values, counts, scales)
    low *= bool(low) and _are_usual_below(values[:low], values[low:])
    high = _set_apart(values[low:][::-1], counts[low:][::-1], scales)
    stray = _heaped_nines(column)
    stray[:low] = stray[len(values) - high :] = True
    if stray.any() and _on_a_known_scale(values, values[~stray], scales):
        return values[:0]
    return values[stray]


def codes_among_weights(column: Column) -> NDArray[np.float64]:
    """The customary codes that stand apart above the weights. One digit may be a real weight."""
    codes = [value for value in stray_codes(column) if value >= 10 and _is_customary(value)]
    largest = column.distinct[~np.isin(column.distinct, codes)].max(initial=0)
    return np.array([code for code in codes if code > largest])


def scales_of(columns: Sequence[Column]) -> Scales:
    return Counter(tuple(column.distinct.tolist()) for column in columns if column.is_scale)


def skipped_pages(columns: Sequence[Column]) -> Iterator[tuple[list[Column], float, int]]:
    """Items that have one end value together or hardly at all: the items, the value and its rows.

    People who give an extreme answer to one item do not all give it to the next. A program that
    writes 0 for a page that was never seen does.
    """
    by_end: defaultdict[float, list[Column]] = defaultdict(list)
    for column in columns:
        if column.is_scale and len(column.distinct) > 2:
            for end in column.distinct[[0, -1]].tolist():
                by_end[end].append(column)
    for end, items in by_end.items():
        pages: defaultdict[bytes, list[Column]] = defaultdict(list)
        for item in items:
            pages[np.packbits(item.values == end).tobytes()].append(item)
        if rows := _rows_in_unison(items, end):
            yield items, end, rows
        else:
            yield from (
                (page, end, n) for page in pages.values() if (n := _rows_in_unison(page, end))
            )


def _rows_in_unison(items: Sequence[Column], value: float) -> int:
    """The rows that have the value throughout, if there are some and it is rare elsewhere."""
    if len(items) < 3 + (value > 0):
        return 0
    times = np.sum([item.values == value for item in items], axis=0)
    throughout = times == len(items)
    rows, elsewhere = int(throughout.sum()), times[~throughout]
    # Many people without any symptom are common, but so then are people who lack most of them.
    rare = elsewhere.sum() < rows * len(items) / 2 and (elsewhere > 1).sum() < rows / 4
    plausible = elsewhere.any() and rows > len(times) / 4
    return rows if rows * len(items) >= 12 and rows >= 3 and rare and not plausible else 0


def _negative_codes(column: Column) -> int:
    """How many negative values lie below what is otherwise a scale or a count from 0 or 1.

    A scale with negative points reaches about as far on both sides, and passes through 0.
    """
    values = column.distinct
    negative = int((values < 0).sum())
    if not 0 < negative < len(values) - 1 or not all(map(_is_customary, values[:negative])):
        return 0
    if column.is_scale and values[negative] > 0 and negative < len(values) / 2:
        return negative
    has_a_floor = is_short_scale(values[negative:]) or (column.values == 0).mean() > 2 * _RARE
    return negative if has_a_floor and values[-1] > -2 * values[0] else 0


def _are_usual_below(codes: NDArray[np.float64], rest: NDArray[np.float64]) -> bool:
    """Days and differences dip below 0 too, so most small negatives count only below a scale."""
    if codes[0] >= 0 or codes[0] <= -10:
        return True
    if not is_short_scale(rest):
        return bool(codes[-1] < 2 * rest[0] and not -7 < codes[0] < -3)
    if np.ptp(rest) < 1.25 * len(rest):
        return bool(rest[0] != 0 or len(codes) == 1 or codes[0] != -rest[-1])
    return bool(rest[0] >= 0 and (codes[0] <= -8 or codes[0] == -1))


def _set_apart(values: NDArray[np.float64], counts: NDArray[np.intp], scales: Scales) -> int:
    """How many values at the start are codes. The values run from one end of a column inwards."""
    for k in range(min(_MOST_CODES, len(values) - 1), 0, -1):
        codes, rest = values[:k], values[k:]
        if len(rest) == 1:
            is_apart = all(map(_is_customary, codes)) and abs(codes[0]) >= 9 and abs(rest[0]) <= 2
        elif is_short_scale(rest):
            items = sum(scales[tuple(sorted(points))] for points in (rest, values))
            is_apart = _lie_beside_a_scale(codes, rest, counts, is_shared=items > 2)
        else:
            is_apart = _lie_beside_a_measurement(codes, rest, counts)
        if is_apart:
            return k
    return 0


def _lie_beside_a_scale(
    codes: NDArray[np.float64], rest: NDArray[np.float64], counts: NDArray[np.intp], is_shared: bool
) -> bool:
    """Whether the `codes` lie beyond a gap that a scale or a thinning count would not leave."""
    code, uses, depth = codes[-1], counts[: len(codes)], np.abs(rest - rest[0])
    # Scales such as 1, 3, 5, 7 end in a customary digit, which is then just the next step.
    step = depth[1] if abs(code) < 10 else np.median(np.diff(depth))
    gap, span, is_even = abs(code - rest[0]) / step, depth[-1] / step, np.ptp(np.diff(depth)) == 0
    is_thin = uses.sum() <= _FEW and counts[len(codes)] <= max(_FEW, counts.sum() / 500)
    if gap < 2 or 0 < code < rest[0] or (0 < code < 10 and (is_thin or rest[0] < 0)):
        return False
    surprise = _surprise(gap, int(uses.sum()), depth / step, counts[len(codes) :])
    if (unusual := np.array([not _is_customary(value) for value in codes])).any():
        # Amounts such as 5, 10, 20, 40 widen their steps, so only an even scale has an end.
        is_rare = unusual.sum() <= 2 and (uses[unusual] < _RARE * counts.sum()).all()
        is_far = gap >= 3 + 2 * (len(rest) == 2) and (is_shared or gap >= span)
        return bool(is_even and is_rare and is_far and surprise > _SURPRISE_IF_NOT_CUSTOMARY)
    # An answer scale starts at 0 or 1 and uses its points, unlike cylinders, doses or rare events.
    is_regular = rest[-1] in (0, 1) and span == len(rest) - 1 == depth[-1]
    is_regular &= codes[0] >= 9 or gap > 3 or counts[len(codes)] > _RARE * counts.sum()
    is_regular |= gap > 3 and len(rest) > 0.75 * (span + 1)
    if 0 < code < 100 and not (is_shared or is_regular):
        return False
    return bool(gap >= max(span, 3) or surprise + _SURPRISE_OF_A_SIGN * (code < 0) > _SURPRISE)


def _lie_beside_a_measurement(
    codes: NDArray[np.float64], rest: NDArray[np.float64], counts: NDArray[np.intp]
) -> bool:
    """Whether the `codes` lie beyond a gap that the tail of many values does not explain."""
    code, uses, depth = codes[-1], counts[: len(codes)], np.abs(rest - rest[0])
    gap = abs(code - rest[0])
    if codes.tolist() == [0] and len(rest) >= _TAIL:
        # A blood pressure of 0 is a gap in the records, but many people work 0 hours.
        low, high = np.quantile(np.repeat(depth, counts[1:]), [0.1, 0.9])
        return bool(gap > high - low and 1 < uses[0] < 2 * _RARE * counts.sum())
    if not all(map(_is_customary, codes)):
        return False
    step, is_signed = np.median(np.diff(depth)), code < 0 <= rest[0]
    # A measurement passes through 8 or 88 like any other number, and its tail is often ragged.
    is_heap = uses.sum() >= 5 and gap >= 7 * max(step, 1)
    is_far = is_heap or gap >= (3 * step if is_signed else depth[-1] / 2)
    if (
        not is_far
        or (0 < code < rest[0] and not is_heap)
        or (0 < code < 10 and (uses.sum() <= _FEW or len(rest) < _TAIL))
    ):
        return False
    surprise = _surprise(gap / step, int(uses.sum()), depth / step, counts[len(codes) :])
    is_surprising = surprise + _SURPRISE_OF_A_SIGN * is_signed > _SURPRISE
    return bool(gap >= depth[-1] or (is_surprising and (is_signed or uses.sum() > 1)))


def _surprise(
    gap: float, beyond: int, depth: NDArray[np.float64], counts: NDArray[np.intp]
) -> float:
    """Minus the log of the chance that a thinning tail leaves this gap, with values `beyond` it.

    Lengths are in steps. If the m outermost values of an exponential tail exceed the next by s on
    average, one more lies x further out with chance (1 + x / ms)^-m. Each further value beyond the
    gap might at least as well have fallen on any step within it. Ties are spread over their step,
    so that a well-used end of a scale has a small s.
    """
    ends = np.cumsum(counts)
    ranks = np.arange(min(_TAIL + 1, ends[-1]))
    at = np.searchsorted(ends, ranks, side="right")
    places = depth[at] + (ranks - (ends - counts)[at]) / counts[at]
    excess = (places.max() - places).sum()
    return float((len(ranks) - 1) * np.log1p((gap - 1) / excess) + (beyond - 1) * np.log(gap + 0.5))


def _heaped_nines(column: Column) -> NDArray[np.bool_]:
    """Marks 99, -9 and the like amid a measurement, if far commoner than the values around."""
    values, counts = column.tally
    heaped = np.zeros(len(values), dtype=np.bool_)
    if not column.is_scale and len(values) > 2:
        for j in np.flatnonzero((counts > 10) & (np.abs(values) % 10 == 9)):
            if _NINES.fullmatch(f"{values[j]:.15g}"):
                around = np.r_[counts[max(j - 5, 0) : j], counts[j + 1 : j + 6]]
                heaped[j] = counts[j] > 3 * around.max() + 5
    return heaped


def _on_a_known_scale(
    values: NDArray[np.float64], rest: NDArray[np.float64], scales: Scales
) -> bool:
    """Whether the values lie on a scale that is symmetric about 0, or that other items fill."""
    for scale, items in scales.items():
        if len(scale) > 2 and set(values) <= set(scale):
            steps = np.diff(scale)
            symmetric = scale == tuple(-point for point in reversed(scale))
            if symmetric and steps.max() <= 2 * steps.min():
                return True
            fills_a_gap = len(scale) == len(values) + 1 and (steps == 1).all()
            if fills_a_gap and scale[0] >= 0 and items > max(scales[tuple(rest.tolist())], 1):
                return True
    return False


def _is_customary(value: float) -> bool:
    return _CUSTOMARY.fullmatch(f"{value:.15g}") is not None
