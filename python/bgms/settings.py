"""Options as they pass to the crate and back. The crate has their defaults, and checks ranges."""

import functools
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias, TypeGuard

from bgms import _core
from bgms.arguments import choice, flag, must, positive, real, whole
from bgms.priors import Prior, require_kind

Settings: TypeAlias = dict[str, Any]

EdgeList: TypeAlias = Sequence[tuple[str | int, str | int]]
Margin: TypeAlias = Literal["auto", "gaussian", "ranks"]
Shape: TypeAlias = Literal["auto", "linear"]
GraphPrior: TypeAlias = Literal["hierarchical", "joint"]
ZRatioMethod: TypeAlias = Literal["calibrated", "surface", "additive"]
Likelihood: TypeAlias = Literal["pseudo", "exact"]
ExactMethod: TypeAlias = Literal["auto", "enumeration", "importance"]
UpdateMethod: TypeAlias = Literal["auto", "nuts", "adaptive-metropolis", "gibbs"]


def with_priors(settings: Settings) -> Settings:
    """Settings from the crate, with each prior as a `Prior`."""

    def revived(name: str, value: object) -> object:
        is_prior = name.endswith(("_prior", "_slab")) and isinstance(value, dict)
        return Prior(typing.cast(Settings, value)) if is_prior else value

    return {name: revived(name, value) for name, value in settings.items()}


_DEFAULTS = _core.defaults()
MODEL = with_priors(_DEFAULTS["model"])
SAMPLER, SENSITIVITY = _DEFAULTS["sampler"], _DEFAULTS["sensitivity"]
COMMUNITIES, POWER = _DEFAULTS["communities"], _DEFAULTS["power"]
THRESHOLD: float = SENSITIVITY["criteria"]["evidence_threshold"]
NEGLIGIBLE: float = SENSITIVITY["criteria"]["negligible_size"]


def checked(function: Callable[..., object], options: Mapping[str, object]) -> Settings:
    """`options` as the types that `function` annotates them with."""
    hints = annotations(function)
    return {name: _checked(name, value, hints[name]) for name, value in options.items()}


@functools.cache
def annotations(function: Callable[..., object]) -> dict[str, Any]:
    return typing.get_type_hints(function, include_extras=True)


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or else the one type."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def is_by_column(annotation: Any) -> bool:
    """Whether an option can be a dict, with a value for each of some columns."""
    origins: list[object] = [typing.get_origin(member) for member in alternatives(annotation)]
    return Mapping in origins


def _checked(name: str, value: object, annotation: Any) -> object:
    kind, *others = alternatives(annotation)
    if value is None and type(None) in others:
        return None
    if isinstance(value, Mapping) and is_by_column(annotation):
        return {str(column): _checked(name, entry, kind) for column, entry in value.items()}
    if typing.get_origin(kind) is Annotated:
        return require_kind(name, value, kind.__metadata__)
    if kind == EdgeList:
        return as_pairs(name, value)
    if kind is int:
        return whole(name, value, most=2**64 - 1 if name == "seed" else 2**31 - 1)
    if kind in (bool, float):
        return flag(name, value) if kind is bool else real(name, value)
    return choice(name, value, *typing.get_args(kind))


def as_pairs(name: str, value: object) -> list[tuple[str, ...]]:
    """`value` as a list of pairs of names. The crate takes every name as text."""

    def is_list(item: object) -> TypeGuard[Iterable[object]]:
        return isinstance(item, Iterable) and not isinstance(item, str | Mapping)

    given = value if is_list(value) else [] if value is None else [value]
    pairs = [tuple(map(str, item if is_list(item) else ())) for item in given]
    if any(len(pair) != 2 for pair in pairs):
        raise TypeError(must(name, f'list pairs of names, as in [("a", "b")], not {value!r}.'))
    return pairs


def divided(options: Settings) -> tuple[Settings, Settings]:
    """Split `options` into the model's and the sampler's. None is left to the crate's default."""
    given = {name: value for name, value in options.items() if value is not None}
    sampler = {name: given.pop(name) for name in SAMPLER if name in given}
    return given, sampler


@dataclass(frozen=True)
class Criteria:
    """The arguments of `Fit.edges` that decide the verdicts."""

    evidence_threshold: float = THRESHOLD
    negligible_size: float = NEGLIGIBLE

    def __post_init__(self) -> None:
        threshold, size = self.evidence_threshold, self.negligible_size
        if real("evidence_threshold", threshold) <= 1:
            raise ValueError(must("evidence_threshold", f"be above 1, not {threshold!r}."))
        if not 0 <= real("negligible_size", size) < 1:
            raise ValueError(must("negligible_size", f"be at least 0 and below 1, not {size!r}."))


@dataclass(frozen=True, kw_only=True)
class Settling:
    """How precise the verdicts must be before `until_settled` or `Fit.settle` stops sampling.

    A fit is settled when its chains have converged, and every verdict is either too clear for Monte
    Carlo error to change it, or rests on log odds that are known to within `precision`.

    Attributes
    ----------
    precision
        The Monte Carlo error of a log Bayes factor that is small enough for a verdict near the
        threshold. The default gives the Bayes factor to about ±10%.
    time_limit
        The seconds allowed. If any time is left, the first extra round of sampling runs in full.
        Later rounds are shortened or skipped so as to end in time.
    evidence_threshold, negligible_size
        As in `Fit.edges`.
    """

    precision: float = _DEFAULTS["settling"][0]
    time_limit: float = _DEFAULTS["settling"][1]
    evidence_threshold: float = THRESHOLD
    negligible_size: float = NEGLIGIBLE

    def __post_init__(self) -> None:
        positive("precision", self.precision)
        if real("time_limit", self.time_limit) < 0:
            raise ValueError(must("time_limit", f"not be negative, not {self.time_limit!r}."))
        Criteria(self.evidence_threshold, self.negligible_size)

    @property
    def criteria(self) -> Criteria:
        return Criteria(self.evidence_threshold, self.negligible_size)


def as_settling(until_settled: object) -> Settling | None:
    """The `Settling` that a value of `until_settled` stands for, or None for False."""
    if isinstance(until_settled, Settling):
        return until_settled
    if isinstance(until_settled, bool):
        return Settling() if until_settled else None
    raise TypeError(f"until_settled must be True, False or a bgms.Settling, not {until_settled!r}.")


@dataclass(frozen=True)
class Emphasis:
    """The sizes below which the lines of a network are not drawn, and are thin and faint."""

    minimum: float = 0
    cut: float | None = None

    def __post_init__(self) -> None:
        for name, size in (("minimum", self.minimum), ("cut", 0 if self.cut is None else self.cut)):
            if real(name, size) < 0:
                raise ValueError(must(name, f"be 0 or more, not {size!r}."))
