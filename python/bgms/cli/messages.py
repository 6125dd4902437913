"""Spells the options that a message mentions as the command's flags."""

from bgms.cli.options import quote_item
from bgms.messages import Message, Option
from bgms.terminal import quoted

_PLACEHOLDERS = {"levels": "LOW,...,HIGH", "missing_values": "CODES"}
# Advice that has a way for Python beside that for the command.
_ONLY_THE_COMMAND = {
    "bgms.codebook(data), or of the command ": "",
    "bgms.bgm_temporal or the command ": "",
    " a dict by name": " as COLUMNS=CODES",
    ", or pass a data frame": "",
    "that read_table knows": "that bgms knows",
    "see .interaction(a, b)": "see interactions.csv",
}


def with_flags(message: str) -> str:
    """The message in the terms of the command line."""
    parts = Message(message).parts
    text = "".join(_as_flag(part) if isinstance(part, Option) else part for part in parts)
    for phrase, replacement in _ONLY_THE_COMMAND.items():
        text = text.replace(phrase, replacement)
    return text


def _as_flag(option: Option) -> str:
    name = "group" if option.keyword == "groups" else option.keyword.replace("_", "-")
    if option.value is False:
        return f"--no-{name}"
    if option.value is True or not option.has_value:
        return f"--{name}"
    value = _typed_value(option)
    if option.column is not None:
        value = f"{quote_item(str(option.column))}={value}"
    other = "" if option.alternative is None else f" (or {option.alternative})"
    return f"--{name} {quoted(value)}{other}"


def _typed_value(option: Option) -> str:
    if not isinstance(option.value, tuple):
        return str(option.value)
    if option.value == (...,):
        return _PLACEHOLDERS.get(option.keyword, "...")
    return ",".join(quote_item(str(item)) for item in option.value)
