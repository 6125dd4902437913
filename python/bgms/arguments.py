"""Checks of an argument's type. Its range is the core's to check."""

import math
import numbers
import secrets
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bgms.messages import Message, Option

T = TypeVar("T")


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(must(name, f"be True or False, not {value!r}."))
    return bool(value)


def real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(must(name, f"be a number, not {value!r}."))
    if not math.isfinite(value):
        raise ValueError(must(name, f"be finite, not {value!r}."))
    return float(value)


def positive(name: str, value: object) -> float:
    number = real(name, value)
    if number <= 0:
        raise ValueError(must(name, f"be above 0, not {value!r}."))
    return number


def whole(name: str, value: object, least: int = 0, most: int = 2**31 - 1) -> int:
    """A whole number, which may be written as a float such as 1e4."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(must(name, f"be a whole number, not {value!r}."))
    if not least <= int(value) <= most:
        raise ValueError(must(name, f"be between {least} and {most}, not {value!r}."))
    return int(value)


def seed_or(seed: object, default: int | None = None) -> int:
    """The seed that was given, or else the `default`, or else a fresh one."""
    if seed is None:
        return secrets.randbits(32) if default is None else default
    return whole("seed", seed, most=2**64 - 1)


def graph_indicators(name: str, adjacency: ArrayLike, p: int) -> NDArray[np.bool_]:
    """Whether each pair is joined, from a symmetric matrix whose diagonal is ignored."""
    matrix = np.asarray(adjacency)
    if matrix.shape != (p, p):
        raise ValueError(must(name, f"be a {p} × {p} matrix, not of shape {matrix.shape}."))
    upper, lower = (triangle[np.triu_indices(p, 1)] for triangle in (matrix, matrix.T))
    if not np.isin(upper, (0, 1)).all() or (upper != lower).any():
        raise ValueError(must(name, "be symmetric, and hold only 0 and 1."))
    return np.asarray(upper, bool)


def choice(name: str, value: object, *options: T) -> T:
    for option in options:
        if isinstance(value, type(option)) and value == option:
            return option
    raise ValueError(must(name, f"be one of {', '.join(map(repr, options))}, not {value!r}."))


def must(name: str, requirement: str) -> Message:
    """The message that the option `name` must meet a `requirement`."""
    return Message(Option(name), f" must {requirement}")
