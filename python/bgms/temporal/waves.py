"""Finds the items and waves in the column names of a panel in wide form."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bgms.arguments import must
from bgms.data import Level, Name
from bgms.data.findings import listing
from bgms.data.frames import Frame, as_name
from bgms.data.labels import as_level, loose_key
from bgms.data.mentions import worded
from bgms.data.options import as_levels
from bgms.errors import DataError
from bgms.messages import Option

_FEWEST_WAVES = 3
_SEPARATORS = " _.-"
_BREAK = r"[ _.-]"
# The letters before a wave's number, as in "w3", "T1" and "wave_2".
_MARK = rf"(?:wave|time|week|month|year|visit|day|w|t){_BREAK}?"
_NUMBER = r"(?P<wave>\d+)"
# Ways to name a column, from the least ambiguous. A bare number may also be that of a question.
_MARKED = (
    rf"(?P<item>.+?)(?:{_BREAK}|(?<=\d)|(?<=(?-i:[a-z]))(?=(?-i:[A-Z]))){_MARK}{_NUMBER}",
    rf"{_MARK}{_NUMBER}{_BREAK}?(?P<item>[^\W\d].*)",
    rf"(?P<item>.*?\D|.+{_BREAK})(?P<wave>(?:19|20)\d\d)",
    rf"(?P<item>.+?){_BREAK}{_MARK}{_NUMBER}(?P<rest>{_BREAK}.+)",
)
_BARE = rf"(?P<item>\D+){_BREAK}{_NUMBER}"


@dataclass(frozen=True)
class Layout:
    """Each item's column at each wave at which it was asked, by the wave's place in `times`."""

    times: Sequence[float]
    items: Mapping[Name, Mapping[int, Name]]

    @property
    def item_of(self) -> dict[Name, Name]:
        return {name: item for item, columns in self.items.items() for name in columns.values()}


def recognised(names: Sequence[Name]) -> Layout | None:
    """The layout, if the names leave no doubt that they are two or more items at several waves."""
    for pattern in (*_MARKED, _BARE):
        found = {name: part for name in names if (part := _split(name, pattern))}
        numbers = sorted({int(wave) for _, wave in found.values()})
        places = {name: (item, numbers.index(int(wave))) for name, (item, wave) in found.items()}
        items = _by_item(places)
        sizes = Counter(map(len, items.values()))
        # Questionnaires differ in length, whereas most items of a panel are at every wave.
        is_panel = pattern != _BARE or sizes[len(numbers)] >= max(2, 0.6 * len(items))
        if len(items) >= 2 and len(numbers) >= _FEWEST_WAVES and is_panel:
            return _without_unused_waves(Layout(numbers, items))
    return None


def declared(frame: Frame, waves: Any) -> Layout:
    """The layout that ``waves=`` gives: by the labels of the waves, or by each item's columns."""
    if isinstance(waves, Mapping):
        return _listed(frame, waves)
    if isinstance(waves, str) or not isinstance(waves, Iterable):
        raise TypeError(must("waves", f"list the waves from first to last, not {waves!r}."))
    labels = as_levels(list(waves), Option("waves", ...))
    keys = [loose_key(label) for label in labels]
    layouts = []
    for pattern in _patterns(labels):
        found = {name: part for name in frame.names if (part := _split(name, pattern))}
        places = {name: (item, keys.index(loose_key(wave))) for name, (item, wave) in found.items()}
        layouts.append(_by_item(places))
    items = max(layouts, key=lambda items: sum(map(len, items.values())))
    seen = {wave for columns in items.values() for wave in columns}
    if absent := [label for wave, label in enumerate(labels) if wave not in seen]:
        raise DataError(
            worded(
                "{waves} has {}, but no item has a column for that wave and for another. A "
                "column's name must be an item's with the wave before or after it, as in {!r}. "
                "The columns are {}.",
                listing(absent),
                f"mood_{absent[0]}",
                listing(frame.names),
            )
        )
    return Layout(_times(labels), items)


def _patterns(labels: Sequence[Level]) -> list[str]:
    """Patterns for the labels after, before and inside the item, the likeliest first."""
    texts = sorted(map(str, labels), key=len, reverse=True)
    either = "|".join(f"0*{x}" if x.isdigit() else re.escape(x) for x in texts)
    wave = rf"(?<!\d(?=\d))(?P<wave>{either})(?!(?<=\d)\d)"
    marked = rf"{_MARK}{wave}"
    return [
        rf"(?P<item>.+?)(?:{_BREAK}|(?<=\d)){marked}",
        rf"{marked}(?P<item>.+)",
        rf"(?P<item>.+?){wave}",
        rf"{wave}(?P<item>.+)",
        rf"(?P<item>.+?){_BREAK}(?:{_MARK})?{wave}(?P<rest>{_BREAK}.+)",
    ]


def _split(name: Name, pattern: str) -> tuple[str, str] | None:
    """The item and the wave in a column's name."""
    if not (match := re.fullmatch(pattern, str(name), re.IGNORECASE)):
        return None
    item = match["item"].strip(_SEPARATORS) + match.groupdict().get("rest", "")
    return (item, match["wave"]) if item else None


def _by_item(places: Mapping[Name, tuple[str, int]]) -> dict[Name, dict[int, Name]]:
    """The columns of the items that are at two or more waves."""
    items: dict[Name, dict[int, Name]] = {}
    spellings: dict[str, str] = {}
    for name, (item, wave) in places.items():
        columns = items.setdefault(spellings.setdefault(item.casefold(), item), {})
        if columns.setdefault(wave, name) != name:
            pair = f"Columns {columns[wave]!r} and {name!r}"
            raise DataError(f"{pair} both seem to hold {item!r} at one wave. Rename one of them.")
    return {
        item: dict(sorted(columns.items())) for item, columns in items.items() if len(columns) > 1
    }


def _without_unused_waves(layout: Layout) -> Layout:
    used = sorted({wave for columns in layout.items.values() for wave in columns})
    items = {
        item: {used.index(wave): name for wave, name in columns.items()}
        for item, columns in layout.items.items()
    }
    return Layout([layout.times[wave] for wave in used], items)


def _times(labels: Sequence[Level]) -> list[float]:
    """Rising numbers are times, which may be unevenly spaced. Other labels are only in order."""
    numbers = [key for label in labels if not isinstance(key := loose_key(label), str)]
    is_timed = len(numbers) == len(labels) and numbers == sorted(numbers)
    return numbers if is_timed else list(range(1, len(labels) + 1))


def _listed(frame: Frame, waves: Mapping[Any, Any]) -> Layout:
    if not all(isinstance(x, Iterable) and not isinstance(x, str) for x in waves.values()):
        raise TypeError(must("waves", "list the columns of each item, from first to last."))
    lists = {as_name(item): list(columns) for item, columns in waves.items()}
    if len(lengths := set(map(len, lists.values()))) != 1:
        raise ValueError(
            must("waves", "list as many columns for each item, with None where it was not asked.")
        )
    items = {
        item: {wave: as_name(as_level(x)) for wave, x in enumerate(columns) if x not in (None, "")}
        for item, columns in lists.items()
    }
    names = [name for columns in items.values() for name in columns.values()]
    frame.require(names, Option("waves", ...))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(worded("{waves} lists {} more than once.", listing(repeated)))
    return Layout(range(1, lengths.pop() + 1), {item: x for item, x in items.items() if x})
