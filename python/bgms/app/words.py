"""What the page calls roles, types and options, and the messages of a job in those words."""

from bgms.jobs.failures import message_of
from bgms.messages import Message, Option

ROLES = {
    "variable": "In the network",
    "unused": "Left out",
    "covariate": "Covariate",
    "group": "Group",
    "moderator": "Moderator",
    "person": "Person",
    "day": "Day",
    "time": "Time",
    "weight": "Survey weight",
    "cluster": "Cluster",
}
TYPES = {
    "": "Automatic",
    "binary": "Binary",
    "ordinal": "Ordinal",
    "continuous": "Continuous",
    "unordered": "Unordered",
    "checkbox": "Tick box",
}
# The label of the control that stands for each option.
CONTROLS = {
    "sheet": "Sheet",
    "encoding": "Encoding",
    "delimiter": "Separator",
    "decimal": "Decimal mark",
    "variable_type": "Type",
    "levels": "Order of answers",
    "missing_values": "No answer",
    "keep_groups": "Groups to compare",
    "group_names": "Names in the results",
    "na_action": "Missing answers",
    "iter": "Draws from each chain",
    "seed": "Seed",
    "evidence_threshold": "Bayes factor that counts as evidence",
    "negligible_size": "Negligible size",
    "width": "Width of the figures",
    "minimum": "Smallest line that is drawn",
    "cut": "Faint lines below",
}
IMPUTE, INDEPENDENT = "Keep the row, and impute", "All rows are independent"
SENSITIVITY = "Check whether the verdicts depend on the prior"
COPY = "Copy to the selected columns"

_ROLE_OF_OPTION = {
    "columns": "variable",
    "exclude": "unused",
    "covariates": "covariate",
    "moderators": "moderator",
    "weights": "weight",
    **{role: role for role in ("group", "cluster", "person", "day", "time")},
}
# Advice that would send the reader to Python or to the command.
_REWORDED = {
    "use bgms.bgm_temporal or the command bgms temporal": "choose the question “Over time”",
    "list those with the command's option --waves": "name its columns as in mood_w1 and mood_w2",
    "that read_table knows": "that bgms knows",
    ", or pass a data frame": "",
}


def spelled(problem: Exception | str) -> str:
    """An error or a warning, with each option that it mentions as the page's control for it."""
    parts = _parts(problem)
    text = "".join(_control(part) if isinstance(part, Option) else part for part in parts)
    for phrase, replacement in _REWORDED.items():
        text = text.replace(phrase, replacement)
    return text[:1].upper() + text[1:] if isinstance(parts[0], Option) else text


def role_at_fault(problem: Exception | str) -> str | None:
    """The role that a problem is about, as is "cluster must give at least 10 clusters"."""
    subject = _parts(problem)[0]
    role = _ROLE_OF_OPTION.get(subject.keyword) if isinstance(subject, Option) else None
    return None if role in ("variable", "unused") else role


def _parts(problem: Exception | str) -> tuple[str | Option, ...]:
    message = problem if isinstance(problem, str) else message_of(problem)
    return Message(message or type(problem).__name__).parts


def _control(option: Option) -> str:
    match option.keyword, option.value:
        case "cluster", False:
            return f"the setting “{INDEPENDENT}”"
        case "na_action", "impute":
            return f"the setting “{IMPUTE}”"
        case "variable_type", str(kind):
            kinds = (TYPES.get(x, x) for x in (kind, option.alternative) if x)
            return f"the type “{'” or “'.join(kinds)}”"
        case "levels" | "missing_values", codes if codes == (...,) and option.column is None:
            return f"“{COPY}”"
        case "levels" | "missing_values", _:
            return f"“{CONTROLS[option.keyword]}” under “Edit”"
        case keyword, _ if keyword in _ROLE_OF_OPTION:
            return f"the role “{ROLES[_ROLE_OF_OPTION[keyword]]}”"
        case keyword, str(value) if keyword in CONTROLS:
            return f"“{CONTROLS[keyword]}” set to “{value}”"
        case keyword, _ if keyword in CONTROLS:
            return f"“{CONTROLS[keyword]}”"
        case "codebook", _:
            return "the table of columns"
    return f"the command's option --{option.keyword.replace('_', '-')}"
