"""The options that messages about data mention, and the templates that name them."""

from dataclasses import replace
from string import Formatter
from typing import LiteralString

from bgms.data.variables import Name
from bgms.messages import Message, Option

# A remedy is shared by several columns, so it learns its column only when it is reported.
_ITS_COLUMN = "NAME"

_KEYWORDS = (
    *("columns", "variable_type", "baseline_category", "levels", "missing_values", "na_action"),
    *("codebook", "covariates", "moderators", "weights", "cluster"),
    *("person", "day", "time", "waves"),
    *("sheet", "delimiter", "decimal"),
)
_MENTIONS = {
    **{keyword: Option(keyword, ...) for keyword in _KEYWORDS},
    "exclude": Option("exclude", python="columns="),
    "impute": Option("na_action", "impute"),
    "shared_levels": Option("levels", [...]),
    "its_levels": Option("levels", [...], _ITS_COLUMN),
    "shared_missing_values": Option("missing_values", [...]),
    "its_missing_values": Option("missing_values", [...], _ITS_COLUMN),
    "as_checkbox": Option("variable_type", "checkbox", _ITS_COLUMN),
    "as_ordinal": Option("variable_type", "ordinal", _ITS_COLUMN),
    "as_unordered": Option("variable_type", "unordered", _ITS_COLUMN),
    "as_continuous": Option("variable_type", "continuous", _ITS_COLUMN),
    "as_ordinal_or_continuous": Option(
        "variable_type", "ordinal", _ITS_COLUMN, alternative="continuous"
    ),
}


def worded(template: LiteralString, *values: object) -> Message:
    """As `str.format`, where a field with a name, such as ``{levels}``, mentions an option.

    The `values` fill ``{}`` and ``{!r}`` in order, and keep any mentions that they have. Nothing
    from the data belongs in the template, where its braces would be read as fields.
    """
    parts: list[str | Option] = []
    remaining = iter(values)
    for text, field, _, conversion in Formatter().parse(template):
        parts.append(text)
        if field is not None:
            value = _MENTIONS[field] if field else next(remaining)
            if conversion:
                value = repr(value)
            parts.append(value if isinstance(value, str | Option) else str(value))
    return Message(*parts)


def for_column(remedy: str, name: Name) -> Message:
    """The remedy, with this column in each mention that is for one column."""
    return Message(
        *(
            replace(part, column=name)
            if isinstance(part, Option) and part.column == _ITS_COLUMN
            else part
            for part in Message(remedy).parts
        )
    )
