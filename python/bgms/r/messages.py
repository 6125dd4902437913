"""Spells the options and the code that a message mentions as R does."""

import json
import math
import re

from bgms.messages import Message, Option

_PHRASES = {
    "True or False": "TRUE or FALSE",
    "True, False or a bgms.Settling": "TRUE, FALSE or the result of py_bgms()$Settling()",
    "True, False or": "TRUE, FALSE or",
    "=True": " = TRUE",
    "=False": " = FALSE",
    "a dict by name": "a named list",
    "name=value or in a dict": "name = value",
    "with None where": "with NA where",
    'a dict such as {"mood": ["a", "b"]}': 'a list such as list(mood = c("a", "b"))',
    '{"mood": ["a", "b"], "sleep": ["c", "d"]}': 'list(mood = c("a", "b"), sleep = c("c", "d"))',
    '{"temporal": [("a", "b")]}': 'list(temporal = list(c("a", "b")))',
    '["age", ("arm", "time")]': 'list("age", c("arm", "time"))',
    '[("a", "b")]': 'list(c("a", "b"))',
    ", or of the command bgms codebook FILE,": "",
    " or the command bgms temporal": "",
    "bgms.codebook": "codebook",
    "bgms.bgm": "bgm",
}
_OF_THE_PACKAGE = re.compile(r"\bbgms\.(?=\w+\()")
# The names are listed, since R's own names have dots, and a column may be called fit.score.
_MEMBER = re.compile(
    r"(?:(?<=[ ()])|(?<=\bfit))\.(?=(?:edges|moderation|interaction|overall|people|temporal"
    r"|contemporaneous|group|predictability|save|data|exceeds)\b)"
)
_RESERVED = re.compile(
    r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|Na?[AN]"
)


def in_r(message: str) -> str:
    """The message in the terms of R."""
    parts = Message(message).parts
    text = "".join(_as_argument(part) if isinstance(part, Option) else part for part in parts)
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    return _MEMBER.sub("$", _OF_THE_PACKAGE.sub("py_bgms()$", text))


def _as_argument(option: Option) -> str:
    if option.keyword == "exclude":
        return "columns ="
    if not option.has_value:
        return option.python or (f"{option.keyword} =" if option.value is ... else option.keyword)
    value = _literal(option.value)
    if option.column is not None:
        value = f"list({_name(str(option.column))} = {value})"
    # Python is told to make a categorical of a covariate that holds dates.
    if option.keyword == "covariates" and option.python and isinstance(option.value, tuple):
        value = f"factor(data[[{_literal(option.value[0])}]])"
    other = "" if option.alternative is None else f" or {_literal(option.alternative)}"
    return f"{option.keyword} = {value}{other}"


def _name(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9._]*", name) and not _RESERVED.fullmatch(name)
    return name if is_plain else _literal(name)


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        # c() would turn the numbers among labels into text.
        is_mixed = len({isinstance(item, str) for item in value}) > 1
        return f"{'list' if is_mixed else 'c'}({', '.join(map(_literal, value))})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    if isinstance(value, float) and math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    if isinstance(value, bool):
        return str(value).upper()
    return "..." if value is ... else "NULL" if value is None else str(value)
