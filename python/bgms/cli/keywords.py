"""The flags of the model and of the sampler, which follow from the signature of `bgm` or its kin.

A flag that is not given yields no keyword, so that every default is that of the function.
"""

import argparse
import inspect
import re
import typing
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import bgms
from bgms.cli.options import items
from bgms.fitting import CODING
from bgms.settings import SAMPLER, EdgeList, Settling, alternatives, annotations, is_by_column

# These have hand-written flags, or mean nothing in a shell.
_SET_APART = (*CODING, "data", "until_settled", "executor", "display_progress", "progress_callback")
_PARAGRAPH = re.compile(r"^(\w[\w, ]*)\n((?:    .*\n)+)", re.MULTILINE)


def add_flags(
    parser: argparse.ArgumentParser, function: Callable[..., object], apart: Sequence[str] = ()
) -> None:
    """A flag for each keyword of `function`, but for those that the caller handles `apart`."""
    about = "A PRIOR is a family, with any constants after a colon."
    model = parser.add_argument_group("model", about, argument_default=argparse.SUPPRESS)
    sampler = parser.add_argument_group("sampler", argument_default=argparse.SUPPRESS)
    meanings = _meanings(bgms.bgm) | _meanings(function)
    for name, hint in annotations(function).items():
        if name in (*_SET_APART, *apart, "return"):
            continue
        default = inspect.signature(function).parameters[name].default
        options, choices = _reading(alternatives(hint)[0], default)
        if is_by_column(hint):
            options = {"action": "append", "metavar": "[COLUMNS=]VALUE"}
        prefix = "no-" if default is True else ""
        meaning = " ".join(filter(None, [meanings.get(name), choices, _default(default)]))
        group = sampler if name in (*SAMPLER, "cores", "checkpoint") else model
        group.add_argument(
            f"--{prefix}{name.replace('_', '-')}",
            dest=name,
            help=meaning.replace("%", "%%"),
            **options,
        )
    add = sampler.add_argument
    add(
        "--until-settled",
        action="store_true",
        help="Go on until no verdict is open to Monte Carlo error.",
    )
    add(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help=f"For that. {_default(Settling.time_limit)}",
    )
    meaning = f"Of a log Bayes factor that settles a verdict. {_default(Settling.precision)}"
    add("--precision", type=float, metavar="SE", help=meaning)


def _meanings(function: Callable[..., object]) -> dict[str, str]:
    """The paragraph of each keyword in a docstring, less its sentences that are for Python."""

    def plain(text: str) -> str:
        sentences = re.split(r"(?<=\.) ", " ".join(text.split()))
        return " ".join(part for part in sentences if not re.search(r"`fit\.|\bdict\b", part))

    paragraphs = _PARAGRAPH.findall(f"{inspect.getdoc(function)}\n")
    return {
        name: plain(text).replace("`", "")
        for names, text in paragraphs
        for name in names.split(", ")
    }


def _reading(kind: Any, default: object) -> tuple[dict[str, Any], str]:
    """How argparse reads a value of this type, and a sentence on what it can be."""
    if kind is bool:
        action, note = ("store_false", "This flag answers no.") if default else ("store_true", "")
        return {"action": action}, note
    if kind in (int, float, str):
        metavar = {int: "N", float: "X", str: "FILE"}[kind]
        return {"type": Path if kind is str else kind, "metavar": metavar}, ""
    if kind == EdgeList:
        return {"type": _pair, "action": "append", "metavar": "A,B"}, "Repeat it for each pair."
    if typing.get_origin(kind) is Annotated:
        kinds = kind.__metadata__
        forms = ", ".join(f"{name}:{_constants(name)}" for name in kinds)
        return {"type": _prior_reader(kinds), "metavar": "PRIOR"}, f"One of {forms}."
    return {"choices": typing.get_args(kind)}, ""


def _default(value: object) -> str:
    if isinstance(value, bgms.Prior):
        value = f"{value.kind}:{','.join(map('{:g}'.format, value.constants.values()))}"
    if value is None or isinstance(value, bool | tuple):
        return ""
    return f"Default: {value:g}." if isinstance(value, float) else f"Default: {value}."


def _pair(text: str) -> list[str]:
    names = items(text)
    if len(names) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} must be two columns, as in a,b")
    return names


def _maker(kind: str) -> Callable[..., bgms.Prior]:
    name = f"{kind.removeprefix('standardized-').replace('-', '_')}_prior"
    return typing.cast(Callable[..., bgms.Prior], getattr(bgms, name))


def _constants(kind: str) -> str:
    parameters = inspect.signature(_maker(kind)).parameters.values()
    names = (constant.name for constant in parameters if constant.kind != constant.KEYWORD_ONLY)
    return ",".join(name.strip("_").upper() for name in names)


def _prior_reader(kinds: tuple[str, ...]) -> Callable[[str], bgms.Prior]:
    def read(text: str) -> bgms.Prior:
        kind, _, constants = text.partition(":")
        if kind not in kinds:
            raise argparse.ArgumentTypeError(
                f"{text!r} must be one of {', '.join(kinds)}, with any constants after a colon"
            )
        make, keywords = _maker(kind), {"standardized": True} if "standardized" in kind else {}
        try:
            return make(*map(float, constants.split(",") if constants else []), **keywords)
        except TypeError:
            raise argparse.ArgumentTypeError(f"{text!r} has too many constants") from None
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

    return read
