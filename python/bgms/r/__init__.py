"""Python's half of the R package in r/, which reaches all of bgms through `ask`.

reticulate carries only text, bytes, lists and dicts here. Its own conversion of tables would lose
value labels, and ties each of its versions to those of NumPy and pandas.
"""

import copy
import inspect
import warnings
from contextlib import nullcontext
from typing import Any

import bgms
from bgms.fits.run import Run
from bgms.jobs.failures import EXPECTED_ERRORS, message_of
from bgms.plots.canvas import offscreen
from bgms.r import extras
from bgms.r.arguments import from_r
from bgms.r.messages import in_r
from bgms.r.values import Handle, Parcel, to_r

__all__ = ["EXTRAS", "PACKAGE", "ask"]

PACKAGE, EXTRAS = Handle(bgms), Handle(extras)


def ask(handle: Handle, name: str | None, arguments: Parcel | None) -> Parcel:
    """Read an object's attribute of some `name`, and call that with any `arguments`.

    The reply has the `warnings`, and either a `value` or an `error`.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bgms.BgmsWarning)
        try:
            reply = {"value": to_r(_answer(handle.value, name, arguments))}
        except (Exception, KeyboardInterrupt) as error:
            reply = {"error": _condition(error)}
    conditions = (_condition(warning.message) for warning in caught)
    return reply | {"warnings": list({one["message"]: one for one in conditions}.values())}


def _answer(owner: Any, name: str | None, arguments: Parcel | None) -> object:
    # No function of R changes its argument, so `extend` and `settle` get a fit of their own.
    owner = copy.copy(owner) if isinstance(owner, Run) else owner
    found = owner if name is None else getattr(owner, name)
    if arguments is None:
        return found
    pairs = list(zip(arguments["names"], arguments["items"], strict=True))
    positional = [from_r(item) for keyword, item in pairs if not keyword]
    named = {keyword: from_r(item, keyword) for keyword, item in pairs if keyword}
    # R shows a figure on its own device, so pyplot is kept out of whatever draws one.
    draws = "Drawing" in str(inspect.signature(found).return_annotation)
    with offscreen() if draws else nullcontext():
        return found(*positional, **named)


def _condition(problem: BaseException | str) -> Parcel:
    """An error or a warning, with the names of its classes."""
    text = message_of(problem) if isinstance(problem, Exception | str) else "Interrupted."
    if not isinstance(problem, (*EXPECTED_ERRORS, TypeError, Warning, KeyboardInterrupt)):
        text = f"{type(problem).__name__}: {text}"
    return {
        "message": "\n".join([in_r(text), *getattr(problem, "__notes__", [])]),
        "classes": [kind.__name__ for kind in type(problem).__mro__],
    }
