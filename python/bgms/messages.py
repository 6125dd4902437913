"""Messages that know which options they mention, which Python and the command spell differently."""

import re
from dataclasses import KW_ONLY, dataclass
from inspect import Parameter

__all__ = ["Message", "Option"]


@dataclass(frozen=True)
class Option:
    """A mention of an option of a function that fits, or of `read_table`.

    ===================================== ========================= =========================
    Mention                               Python                    The command
    ===================================== ========================= =========================
    ``Option("iter")``                    ``iter``                  ``--iter``
    ``Option("sheet", ...)``              ``sheet=``                ``--sheet``
    ``Option("na_action", "impute")``     ``na_action="impute"``    ``--na-action impute``
    ``Option("standardize", False)``      ``standardize=False``     ``--no-standardize``
    ``Option("levels", [...])``           ``levels=[...]``          ``--levels LOW,...,HIGH``
    ``Option("levels", [1, 0], "vote")``  ``levels={'vote': ...}``  ``--levels vote=1,0``
    ===================================== ========================= =========================

    Attributes
    ----------
    column
        The one column that the value is for.
    alternative
        Another value that would do.
    choices
        All the values that would do, if only the data tell them, as of the sheets of a workbook.
    python
        What Python users write, if that does not follow from the rest. Only the command has
        "exclude", so ``Option("exclude", python="columns=")`` is how to leave a column out.
    """

    keyword: str
    # None is a value that an option may have, so it cannot stand for the lack of one.
    value: object = Parameter.empty
    column: str | int | None = None
    _: KW_ONLY
    alternative: str | None = None
    choices: tuple[str, ...] = ()
    python: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.value, list):
            object.__setattr__(self, "value", tuple(self.value))

    @property
    def has_value(self) -> bool:
        return self.value is not Parameter.empty and self.value is not ...

    def __str__(self) -> str:
        if self.python is not None:
            return self.python
        if not self.has_value:
            return f"{self.keyword}=" if self.value is ... else self.keyword
        value = _literal(self.value)
        if self.column is not None:
            value = f"{{{self.column!r}: {value}}}"
        other = "" if self.alternative is None else f" or {_literal(self.alternative)}"
        return f"{self.keyword}={value}{other}"


class Message(str):
    """Text with mentions of options. As a string it is spelled for Python.

    Whatever makes a new string of it, as an f-string does, drops the mentions. To extend a message,
    make it a part of another.

    Attributes
    ----------
    parts
        The text and the options in order, with those of inner messages in their place.
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> "Message":
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(
            piece
            for part in parts
            for piece in (part.parts if isinstance(part, Message) else [part])
        )
        return message

    @classmethod
    def around(cls, text: str, keyword: str | None) -> "Message":
        """The text, with the first occurrence of `keyword` as a whole word made a mention."""
        if not keyword or not (found := re.search(rf"\b{re.escape(keyword)}\b", text)):
            return cls(text)
        return cls(text[: found.start()], Option(keyword), text[found.end() :])


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str) and '"' not in value:
        return f'"{repr(str(value))[1:-1]}"'
    return "..." if value is ... else repr(value)
