"""The options that predictions and simulations share."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from bgms._arguments import choice, whole
from bgms.data import Name
from bgms.data.findings import listing

Method: TypeAlias = Literal["posterior-mean", "posterior-sample"]

ALL_DRAWS = 2**31 - 1


def draws_of(method: Method, ndraws: int | None, default: int) -> int | None:
    """The most draws to use, or None for the posterior means."""
    if choice("method", method, "posterior-mean", "posterior-sample") == "posterior-sample":
        return default if ndraws is None else whole("ndraws", ndraws, 1)
    if ndraws is not None:
        raise ValueError('ndraws has no effect on posterior means. Add method="posterior-sample".')
    return None


def seed_or(seed: int | None, default: int) -> int:
    return default if seed is None else whole("seed", seed, most=2**64 - 1)


def simulation_settings(rows: int, iter: int | None, seed: int | None) -> tuple[int, int, int]:
    """The rows, the fewest sweeps and the seed, which is fresh unless it is given."""
    return rows, 0 if iter is None else whole("iter", iter, 1), seed_or(seed, secrets.randbits(32))


def listed(variables: Name | Iterable[Name], names: Sequence[Name]) -> list[Name]:
    """One or several of `names`, each once."""
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        variables = [variables]
    asked = list(dict.fromkeys(variables))
    if (unknown := [name for name in asked if name not in names]) or not asked:
        raise ValueError(f"The variables are {listing(names)}, not {listing(unknown) or 'none'}.")
    return asked
