"""Cells that list the ticks of a question with several answers, as "1,3" does."""

import re
from collections.abc import Iterable

from bgms.data.mentions import worded
from bgms.messages import Option

SPLIT_TICKS = worded(
    "If a cell lists several ticks, split the column into a binary one for each option, or leave "
    "it out with {exclude}."
)

_OPTION = re.compile(r"[1-9]|[12]\d", re.ASCII)
_QUARTERS = (["25"], ["5"], ["75"])
_ENOUGH_ROWS = 30


def are_lists_of_ticks(cells: Iterable[str], separator: str, rows: int) -> bool:
    """Whether the distinct cells of a column are better read as lists than as decimal numbers.

    A list names no option twice. Its options are also ticked alone, or come in ascending order.
    The digits after a decimal mark have no reason to do either, unless they are halves.
    """
    split = [cell.strip().split(separator) for cell in cells]
    lists = [parts for parts in split if len(parts) > 1]
    options = {part for parts in lists for part in parts}
    if (
        all(parts[1:] in _QUARTERS for parts in lists)
        or not all(map(_OPTION.fullmatch, options))
        or any(len(set(parts)) < len(parts) for parts in lists)
    ):
        return False
    alone = options.intersection(parts[0] for parts in split if len(parts) == 1)
    ascending = all(parts == sorted(parts, key=int) for parts in lists)
    varied = rows >= _ENOUGH_ROWS and len(lists) > 2 and len({parts[0] for parts in lists}) > 1
    return 3 * len(alone) >= 2 * len(options) or (ascending and varied)


def advice_on_ticks(labels: Iterable[object]) -> str:
    """What to add to a remedy, if some of the labels of a refused column may be lists."""
    texts = [label for label in labels if isinstance(label, str)]
    if any(re.fullmatch(r"\d+,\d+", text) for text in texts):
        return worded(
            " {} If the comma is a decimal mark, read the file with {}.",
            SPLIT_TICKS,
            Option("decimal", ","),
        )
    several = re.compile(r"\w ?[,;|] ?\w|^\d+([ /+&]\d+)+$")
    return worded(" {}", SPLIT_TICKS) if any(map(several.search, texts)) else ""
