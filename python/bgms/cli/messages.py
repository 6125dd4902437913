"""Rewords messages that name Python keywords, so that they name the matching flags."""

import ast
import re
import shlex

from bgms.cli.options import quote_item

# Options that are also ordinary words. They count only before "=", or in the places below.
_WORDS = (
    "columns|levels|sheet|delimiter|decimal|encoding|groups|group|chains|cores|seed|delta|margins"
)
_IDENTIFIERS = (
    "variable_type|baseline_category|missing_values|na_action|interaction_prior|threshold_prior"
    "|edge_prior|means_prior|precision_scale_prior|precision_graph_prior|pseudolikelihood_weight"
    "|difference_selection|difference_prior|difference_family|difference_scale"
    "|main_difference_selection|main_difference_scale"
    "|zratio_method|zratio_gauge_sweeps"
    "|update_method|target_accept|nuts_max_depth|evidence_threshold|negligible_size|iter|warmup"
)
_TEXT = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_VALUE = rf"{_TEXT}|\[[^\]]*\]"
_MENTION = re.compile(
    rf"""
      (?P<data>(?<!\w)(?:{_TEXT}))
    | data\.drop\(columns=(?P<dropped>\[(?:{_TEXT}|,\ )*\])\)
    | (?P<leave_out>(?<=with\ )columns=)
    | (?<![\w/.-])(?P<keyword>{_WORDS}|{_IDENTIFIERS})=
      (?: \{{(?P<column>{_TEXT}):\ (?P<own>{_VALUE})\}} | (?P<shared>{_VALUE}) )?
      (?: \ or\ "(?P<other>\w+)" )?
    | (?<![\w/.-])(?P<bare>(?:{_IDENTIFIERS})(?![\w/-]|\.\w) | ^(?:{_WORDS})(?=\ must))
    | (?:bgms\.)?(?P<family>\w+)_prior\((?:\w+=(?P<constant>[\d.]+))?\)
    """,
    re.VERBOSE,
)
_PLACEHOLDERS = {"levels": "LOW,...,HIGH", "missing_values": "CODES"}


def with_flags(message: str) -> str:
    """The message in the terms of the command line. What it quotes of the data stays as it is."""
    return _MENTION.sub(_reword, message)


def _reword(mention: re.Match[str]) -> str:
    if mention["data"]:
        return mention["data"]
    if mention["dropped"]:
        names = map(quote_item, ast.literal_eval(mention["dropped"]))
        return f"--exclude {shlex.quote(','.join(names))}"
    if mention["leave_out"]:
        return "--exclude"
    if mention["family"]:
        return ":".join(filter(None, [mention["family"].replace("_", "-"), mention["constant"]]))
    keyword = mention["keyword"] or mention["bare"]
    flag = "--group" if keyword == "groups" else f"--{keyword.replace('_', '-')}"
    value = mention["own"] or mention["shared"]
    if value is None:
        return flag
    if value == "[...]":
        value = _PLACEHOLDERS.get(keyword, "...")
    else:
        value = ",".join(re.findall(r"""['"]([^'"]*)['"]""", value))
    if mention["column"]:
        value = f"{quote_item(ast.literal_eval(mention['column']))}={value}"
    return f"{flag} {shlex.quote(value)}" + (
        f" (or {mention['other']})" if mention["other"] else ""
    )
