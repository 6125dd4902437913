"""Fitting text into the room that there is. Lengths are in points."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from bgms.terminal import escape_controls

# Journals ask for at least 7 points.
SMALL, NORMAL, LARGE = 7.0, 8.0, 9.0

# Keywords for any text that holds a user's words, so that "$x$" is not typeset as a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

# The name of a variable, or the two of a pair.
Label: TypeAlias = tuple[object, ...]


class Arrow(tuple[object, ...]):
    """The label of a pair that leads from its first name to its second."""


_MOST_LETTERS, _FEWEST_LETTERS = 60, 6
# On a screen, hinting widens small type.
_HINTING = 1.05


def one_line(text: str) -> str:
    """No font has the control characters, and an SVG file may not hold them."""
    return escape_controls(" ".join(text.split()))


def two_decimals(number: float) -> str:
    return f"{number:z.2f}".replace("-", "−")


def shorten(names: Iterable[object], most: int = _MOST_LETTERS) -> list[str]:
    """Each name on one line. A long one loses its middle, unless that is what tells it apart."""
    texts = [one_line(str(name)) for name in names]
    short = [_without_middle(text, most) for text in texts]
    uses = Counter(short)
    return [cut if uses[cut] == 1 else text for cut, text in zip(short, texts, strict=True)]


def cut_to(labels: Sequence[Label], room: float, size: float = SMALL) -> list[str]:
    """Each label on one line that fits. Names that become alike are told apart by a number."""
    texts = {name: one_line(str(name)) for label in labels for name in label}
    most = min(max(map(len, texts.values()), default=0), _MOST_LETTERS)
    while True:
        short = {name: _without_middle(text, most) for name, text in texts.items()}
        uses = Counter(short.values())
        for number, (name, cut) in enumerate(short.items(), 1):
            short[name] = cut if uses[cut] == 1 or cut == texts[name] else f"{cut} #{number}"
        lines = [_link(label).join(short[name] for name in label) for label in labels]
        if (excess := widest(lines, size) / room) <= 1 or most <= _FEWEST_LETTERS:
            return lines
        most = max(min(int(most / excess), most - 1), _FEWEST_LETTERS)


def wrap(name: str, letters: int) -> str:
    """Break a name into lines at spaces, after underscores, or where a capital starts a word."""
    lines = [""]
    for word in re.split(r"(?<=[ _/-])|(?<=[a-z]{2})(?=[A-Z][a-z])", name):
        if lines[-1] and len((lines[-1] + word).rstrip()) > letters:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def wrap_to(text: str, room: float, size: float) -> str:
    """A phrase in lines that fit. A word that is too long for any loses its middle."""
    lines: list[str] = []
    for word in _words(text, room, size):
        if lines and text_size(f"{lines[-1]} {word}", size)[0] <= room:
            lines[-1] += f" {word}"
        else:
            lines += cut_to([(word,)], room, size)
    return "\n".join(lines)


def text_size(text: str, size: float) -> tuple[float, float]:
    """The width and the height of some lines of text."""
    font, lines = FontProperties(size=size), text.split("\n")
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return _HINTING * max(widths), 1.2 * size * len(lines)


def widest(texts: Iterable[str], size: float = SMALL) -> float:
    return max((text_size(text, size)[0] for text in set(texts)), default=0.0)


def _link(label: Label) -> str:
    return " → " if isinstance(label, Arrow) else " – "


def _words(text: str, room: float, size: float) -> Iterator[str]:
    """A subtraction such as "b − a" counts as one word if it fits on a line."""
    for part in re.split(r"(?<!−) (?!−)", one_line(text)):
        yield from part.split(" ") if text_size(part, size)[0] > room else [part]


def _without_middle(text: str, most: int) -> str:
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}"
