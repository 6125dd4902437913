"""The posterior of a network with moderators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from bgms import _core
from bgms.data import Name
from bgms.data.findings import listing
from bgms.moderators import options
from bgms.moderators.moderator import Factor, Moderator
from bgms.posterior import Network, Posterior, Wording
from bgms.results.edges import STANDARDIZED
from bgms.results.methods import joined
from bgms.settings import Settings

# The code of each of some moderators, by the name that the crate has for it.
Point = list[tuple[str, float]]

_AVERAGE = Wording(
    title="average",
    strongest="The largest standardised weights of the average row, with 95% credible intervals",
    design_effect_for=" for the family of weights that has the lowest",
)
_CONCLUSIONS = {
    "present": "moderated",
    "negligible": "negligible change",
    "absent": "not moderated",
}


class WithModerators(Posterior):
    """The posterior of a model that takes moderators. Each that it has adds a network of changes.

    Those come last, and are the changes in the weights of the first network.
    """

    # How each of the other networks is spoken of, in their order.
    WORDINGS: ClassVar[tuple[Wording, ...]]

    @cached_property
    def moderators(self) -> list[Moderator]:
        if (described := self.options["moderation"]) is None:
            return []
        covariates = self.data.design.covariates
        codings = [moderator["coding"]["factors"] for moderator in described["moderators"]]
        return [
            Moderator(tuple(Factor(covariates[one["covariate"]], one) for one in coding), name)
            for coding, (name, *_) in zip(
                codings, self.schema.networks[-len(codings) :], strict=True
            )
        ]

    def moderator(self, names: Sequence[object]) -> Moderator:
        """The one that has these one or two columns, in any order."""
        if not self.moderators:
            raise ValueError("This fit has no moderators.")
        wanted = sorted(map(str, names))
        for moderator in self.moderators:
            if wanted in (sorted(moderator.columns), [moderator.name]):
                return moderator
        known = listing(moderator.name for moderator in self.moderators)
        raise ValueError(f"The moderators are {known}, not {' × '.join(map(str, names))!r}.")

    @property
    def averages(self) -> dict[str, Network]:
        """The networks that are no changes. They hold where all moderators are at their means."""
        found = [*super().networks.values()][: len(self.schema.networks) - len(self.moderators)]
        return {x.name: replace(x, wording=y) for x, y in zip(found, self.WORDINGS, strict=False)}

    @property
    def networks(self) -> dict[str, Network]:
        found, unworded = self.averages, super().networks
        first = next(iter(found.values()))
        for one in self.moderators:
            found[one.network] = replace(
                unworded[one.network], wording=_wording(one), baseline=first
            )
        return found

    @property
    def moderator_names(self) -> str:
        return joined([moderator.name for moderator in self.moderators])

    @property
    def change_titles(self) -> dict[str, str]:
        """The title of the table of each network of changes."""
        return {x.network: f"The {x.scale(STANDARDIZED)}" for x in self.moderators}

    @property
    def settings(self) -> Settings:
        if not self.moderators:
            return super().settings
        settings = super().settings | options.from_model(self.options["moderation"])
        # A saved fit has its products as lists.
        listed = (tuple(one) if isinstance(one, list) else one for one in settings["moderators"])
        return settings | {"moderators": list(listed)}

    def point(self, values: Mapping[Name, object]) -> Point:
        """The codes of the user's `values` of some moderators."""
        factors = (self.moderator([name]).factors[0] for name in values)
        return [(str(x.name), x.code(y)) for x, y in zip(factors, values.values(), strict=True)]

    def at(self, point: Point) -> Network:
        """The untested network at a `point`. Its posterior has nothing else that can be read."""
        with self.watcher() as watcher:
            core = _core.network_at(self.core, point, watcher)
        view = Posterior(core, self.data, self.asked, self.withheld, self.cores)
        return replace(view.network, family=None, wording=Wording(scale=self.WORDINGS[0].scale))


class ModeratedPosterior(WithModerators):
    """Its first network is that of the average row. Each moderator has one more, of changes."""

    KIND = "moderated"
    WORDINGS = (_AVERAGE,)

    @property
    def remarks(self) -> list[str]:
        names = self.moderator_names
        return [f"The weights may change with {names}; the edges are those of the average row"]


def _wording(moderator: Moderator) -> Wording:
    name, largest = moderator.name, f"The largest {moderator.scale(STANDARDIZED)}"
    return Wording(
        title=name,
        weight="change",
        edge="a change",
        scale=moderator.scale,
        conclusions=_CONCLUSIONS,
        if_present="the weight changes",
        tallied=f"Changes with {name}",
        strongest=f"The pairs that most clearly change with {name}"
        if moderator.has_contrasts
        else f"{largest.replace('change', 'changes', 1)}, with 95% credible intervals",
        several_weights=f"{name} has over two labels, so a pair has no one change to draw. "
        "plot.along() draws its weight at each label.",
    )
