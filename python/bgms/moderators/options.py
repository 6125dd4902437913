"""The keywords of `bgm` for moderators, and the crate's form of them."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self, TypeAlias

import pandas as pd

from bgms import _core
from bgms.arguments import must, positive
from bgms.data import CodedTable, Name
from bgms.data.codebook.reading import with_role
from bgms.data.frames import as_name
from bgms.messages import Message, Option
from bgms.priors import Prior, by_pair, cauchy_prior
from bgms.settings import Settings

Moderators: TypeAlias = Name | Iterable[Name | tuple[Name, Name]]

_DEFAULTS = _core.moderation_defaults()
_KEYWORDS = ("moderation_scale", "moderation_prior")
_FORM = must(
    "moderators", 'name columns, and pairs of them for products, as in ["age", ("arm", "time")].'
)


@dataclass(frozen=True)
class ModeratorList:
    """What ``moderators=`` asks for. Without any `columns`, the codebook decides."""

    columns: list[Name] | None
    products: list[tuple[Name, Name]]

    @classmethod
    def read(cls, given: Any) -> Self:
        """A product brings its two columns along, or it would take up what either does alone."""
        if given is None:
            return cls(None, [])
        columns, products = list[Name](), list[tuple[Name, Name]]()
        for entry in [given] if _is_name(given) else _listed(given):
            if _is_name(entry):
                columns.append(as_name(entry))
            elif len(pair := _listed(entry)) == 2 and all(map(_is_name, pair)):
                products.append((as_name(pair[0]), as_name(pair[1])))
                columns += products[-1]
            else:
                raise TypeError(_FORM)
        return cls(list(dict.fromkeys(columns)), products)

    def found_in(self, table: CodedTable) -> list[Name | tuple[Name, Name]]:
        """The moderators of a table that was coded with these `columns`; the products come last."""
        columns = with_role(table.codebook, "moderator")
        in_order = [one.name for one in table.design.covariates if one.name in columns]
        return [*in_order, *self.products]


def _is_name(value: object) -> bool:
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def _listed(value: object) -> list[object]:
    """The items of a sequence of names. A set has no order, and a series is a column's values."""
    is_other = isinstance(value, Set | Mapping | bytes | pd.Series) or hasattr(value, "columns")
    if is_other or not isinstance(value, Iterable):
        raise TypeError(_FORM)
    return list(value)


def to_model(
    options: Settings, moderators: list[Name | tuple[Name, Name]], names: list[Name]
) -> Settings:
    """The settings of the model, given the `options` that are not None."""
    model = {name: value for name, value in options.items() if name not in _KEYWORDS}
    if not moderators:
        if given := [name for name in _KEYWORDS if name in options]:
            problem = Message(Option(given[0]), " has no effect without ", Option("moderators"))
            raise ValueError(Message(problem, "."))
        return model
    moderation = dict(_DEFAULTS)
    moderation["moderators"] = [
        {"covariates": list(map(str, one if isinstance(one, tuple) else [one]))}
        for one in moderators
    ]
    if "moderation_scale" in options:
        scale = positive("moderation_scale", options["moderation_scale"])
        moderation["slab"] = cauchy_prior(scale, standardized=True)
    if "moderation_prior" in options:
        moderation["prior"] = by_pair("moderation_prior", options["moderation_prior"], names)
    return model | {"moderation": moderation}


def from_model(moderation: Settings) -> Settings:
    """The keywords that give the priors of this `moderation`."""
    scale = Prior(moderation["slab"]).constants["scale"]
    return {"moderation_scale": scale, "moderation_prior": Prior(moderation["prior"])}
