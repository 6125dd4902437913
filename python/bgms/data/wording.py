"""What the words of a label say: whether it is an answer, and which of two is the high one."""

import re
from collections.abc import Sequence

from bgms.data.labels import loose_key, split_code
from bgms.data.variables import Level

# These are matched against the start of a label's words, so "Refused to answer" needs no entry.
_NO_ANSWER = re.compile(
    r"(i |i'm |i am |i'd |i would |would |respondent |item |question )?("
    r"(don'?t|do not|doesn'?t|does not|didn'?t|did not|can'?t|cannot|can not|unable to) "
    r"(know|remember|recall|say|tell|choose|decide|judge|rate|answer|respond|apply|understand)"
    r"|(prefers?|rather|choose|chose|don'?t want|do not want|don'?t wish|do not wish|declined?) "
    r"(not )?(to )?(not )?(say|answer|respond|disclose|state|tell)"
    r"|not (applicable|answered|asked|ascertained|available|stated|reported|recorded|known"
    r"|relevant|specified|provided|in universe)"
    r"|no (answer|response|reply|data|information)|non ?response|inap|refus(ed|al)"
    r"|(refuse|declined|(system |user )?missing( data| values?)?|(valid |legitimate )?skip(ped)?"
    r"|unknown|unanswered|invalid|dk( na| ref| refused)?|niu|n ?a|nan|null)$"
    r"|.* n a$"
    r"|weiss nicht|keine angabe|verweigert|weet (ik )?niet|geen antwoord|niet van toepassing"
    r"|(je )?ne sai[st] pas|sans réponse|no sabe|no contesta|no sé|não sabe|non so$)"
)
_HESITATION = re.compile(r"(i'm |i am )?(not sure|unsure|uncertain|undecided|no opinion|no idea)\b")

_YES = {
    "yes",
    "ja",
    "oui",
    "si",
    "sí",
    "sì",
    "sim",
    "tak",
    "evet",
    "kyllä",
    "ano",
    "igen",
    "da",
} | {"да", "是", "はい", "예"}
_NEGATIONS = (
    {"no", "not", "non", "none", "never", "without", "cannot", "nothing"}
    | {"nee", "niet", "geen", "nein", "nicht", "kein", "keine", "nie", "nei", "nej", "ei"}
    | {"pas", "sans", "sin", "não", "hayır", "ne", "nem", "нет", "не", "否", "いいえ", "아니요"}
)
_NEGATING_PREFIXES = ("un", "non", "in", "im", "il", "ir", "dis", "a", "nicht")
_LOW = (
    {"false", "absent", "absence", "negative", "neg", "wrong", "fail", "failed", "off"}
    | {"control", "controls", "healthy", "normal", "low", "lower", "below", "under", "less"}
    | {"free", "few", "rarely", "seldom", "mild", "poor", "bad", "benign", "disabled"}
    | {"fewer", "<", "≤", "-", "✗", "✘", "☐"}
)
_HIGH = (
    {"true", "present", "presence", "positive", "pos", "correct", "agree", "checked", "selected"}
    | {"case", "high", "higher", "above", "over", "more", "often", "many", "severe", "good"}
    | {"mentioned", "quoted", "ticked", "gewählt", ">", "≥", "+", "✓", "✔", "☑"}
)

# Runs of letters, signs that stand for words, and a final plus or minus as in "HIV-".
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?|[<>≤≥✗✘☐✓✔☑]|[+-]$")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")


def non_answers(labels: Sequence[Level], *, ordered: bool) -> list[Level]:
    """The labels of one variable that stand for no answer.

    A label is an answer after all if others grade the same word, as "Very sure" does for "Not
    sure". So is a hesitation in the very middle of an ordered scale, where it is the neutral point.
    "Other" is an answer, but no step of a scale.
    """
    if len(labels) == 2 and (is_evident(*labels) or is_evident(*labels[::-1])):
        return []
    texts = {label: " ".join(_words(label)) for label in labels}
    refusals = [x for x in labels if _NO_ANSWER.match(texts[x]) or split_code(x) is not None]
    scale = [label for label in labels if label not in refusals]
    middle = scale[len(scale) // 2] if ordered and len(scale) % 2 else None
    found = refusals + [x for x in scale if _HESITATION.match(texts[x]) and x != middle]
    if ordered and len(scale) > 2:
        found += [label for label in scale if texts[label] == "other"]
    others = [word for label in labels if label not in found for word in _words(label)]

    def is_graded(label: Level) -> bool:
        if split_code(label) is not None or len(words := _words(label)) < 2:
            return False
        stem = words[-1].removesuffix("y")[:5]
        return len(stem) > 3 and any(word.startswith(stem) for word in others)

    return [label for label in labels if label in found and not is_graded(label)]


def low_then_high(first: Level, second: Level) -> tuple[Level, Level]:
    """Two labels with the one that denies first, or as given if their words do not tell."""
    x, y = loose_key(first), loose_key(second)
    if isinstance(x, float) and isinstance(y, float):
        return (second, first) if x > y else (first, second)
    a, b = _words(first), _words(second)
    return (second, first) if _height(a, b) > _height(b, a) else (first, second)


def is_evident(low: Level, high: Level) -> bool:
    """Whether the order of two labels is more than a guess: the low one denies the other."""
    a, b = _words(low), _words(high)
    is_denial = [word for word in a if word not in _NEGATIONS] == b != a
    is_denial |= bool(b) and a == [f"un{word}" for word in b]
    return is_denial or is_yes_and_no(high, low)


def is_yes_and_no(first: Level, second: Level) -> bool:
    """Whether the labels are a bare yes and its denial, in that order."""
    a, b = _words(first), _words(second)
    return len(a) == len(b) == 1 and a[0] in _YES and b[0] in _NEGATIONS


def _height(words: list[str], others: list[str]) -> tuple[bool, bool, int]:
    """Ranks a label beside another: by an opening yes, then by negation, then by other words."""
    denials = {prefix + word for word in others if len(word) > 2 for prefix in _NEGATING_PREFIXES}
    denials |= {f"{word}less" for word in others}
    negated = (
        words == ["n"]
        or (words, others) == (["f"], ["t"])
        or any(word in _NEGATIONS or word in denials or word.endswith("n't") for word in words)
    )
    leaning = len(_HIGH.intersection(words)) - len(_LOW.intersection(words))
    return bool(_YES.intersection(words[:1])), not negated, -leaning if negated else leaning


def _words(label: Level) -> list[str]:
    key = loose_key(_CAMEL_HUMP.sub(" ", label)) if isinstance(label, str) else None
    return _WORD.findall(key.replace("−", "-")) if isinstance(key, str) else []
