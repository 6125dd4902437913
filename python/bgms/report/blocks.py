"""The parts of a page. All their text is plain, and the template escapes it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import pandas as pd
from markupsafe import Markup

from bgms.plots.canvas import Drawing, Origin
from bgms.results.bayes_factors import format_bf


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Items:
    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Lines of code. With a `summary`, they are folded away on screen, and not printed."""

    lines: Sequence[str]
    summary: str | None = None


@dataclass(frozen=True)
class Figure:
    """A figure is drawn only when the page is written, where a failure costs nothing else.

    Its `caption` follows that of the drawing. One with a `file` name also gets files from a job.
    One that is the `same_as` a figure that the job has anyway takes the drawing of that name.
    """

    draw: Callable[..., Drawing]
    caption: str = ""
    file: str | None = None
    same_as: str | None = None


@dataclass(frozen=True)
class Picture:
    """A figure that was drawn. One that `has_spots` points to the rows of tables.

    Its `label`, like a table's, is its number in the report, as in "Figure 2.".
    It has a `png` only if a Word document is to be written.
    """

    svg: Markup
    caption: str
    has_spots: bool
    png: bytes | None = None
    label: str = ""


@dataclass(frozen=True)
class Cells:
    """A column of a table. One with `values` sorts by them, and any other by its text."""

    heading: str
    texts: Sequence[str]
    values: Sequence[float] | None = None

    @classmethod
    def of_text(cls, heading: str, cells: Iterable[object]) -> Self:
        return cls(heading, list(map(str, cells)))

    @classmethod
    def of_numbers(cls, heading: str, cells: Iterable[float], decimals: int = 2) -> Self:
        values = list(cells)
        return cls(heading, [number(value, decimals) for value in values], values)

    @classmethod
    def of_intervals(
        cls, heading: str, lower: Iterable[float], upper: Iterable[float], decimals: int = 2
    ) -> Self:
        ends = list(zip(lower, upper, strict=True))
        return cls(heading, [interval(*end, decimals) for end in ends], [end[0] for end in ends])

    @classmethod
    def of_estimates(cls, heading: str, table: pd.DataFrame, decimals: int = 2) -> Self:
        """Each `mean`, with the interval from `lower` to `upper` in brackets."""
        texts = [
            ""
            if math.isnan(mean)
            else f"{number(mean, decimals)} ({interval(low, high, decimals)})"
            for mean, low, high in table[["mean", "lower", "upper"]].to_numpy()
        ]
        return cls(heading, texts, table["mean"].tolist())

    @classmethod
    def of_bayes_factors(cls, log_bf: Iterable[float]) -> Self:
        logs = list(log_bf)
        return cls("BF", ["" if math.isnan(log) else format_bf(log) for log in logs], logs)


@dataclass(frozen=True)
class Table:
    """`ids` name the rows that figures point to. One with `filters` can be searched, and narrowed
    to each of them, which is a text of the last column."""

    columns: Sequence[Cells]
    caption: str
    ids: Sequence[str] | None = None
    filters: Sequence[str] | None = None
    label: str = ""


Block: TypeAlias = Heading | Paragraph | Items | Code | Figure | Picture | Table
# A heading and its blocks.
Section: TypeAlias = tuple[str, Iterable[Block]]


def number(value: float, decimals: int = 2) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}".replace("-", "−")


def interval(lower: float, upper: float, decimals: int = 2) -> str:
    return "" if math.isnan(lower) else f"{number(lower, decimals)} to {number(upper, decimals)}"


def counted(count: int, one: str, several: str) -> str:
    """A phrase such as "1 pair is" or "2 pairs are"."""
    return f"{count} {one if count == 1 else several}"


def row_id(first: int, second: int, origin: Origin | None = None) -> str:
    """The id of the table row for the pair at these places or, with no origin, for a variable."""
    if origin is None:
        return f"row-{first}"
    if not origin.ordered:
        first, second = sorted([first, second])
    return f"row-{origin.network}-{first}-{second}"
