"""The posterior of a network with moderators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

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
    strongest="The largest standardised weights of the average row, with 95% intervals",
    design_effect_for=" for the family of weights that has the lowest",
)
_CONCLUSIONS = {
    "present": "moderated",
    "negligible": "negligible change",
    "absent": "not moderated",
}


class ModeratedPosterior(Posterior):
    """Its first network is that of the average row. Each moderator has one more, of changes."""

    KIND = "moderated"
    CONTINUOUS_EFFECT_PRIORS = "Normal(0, scale 2) priors"

    @cached_property
    def moderators(self) -> list[Moderator]:
        covariates, described = self.data.design.covariates, self.options["moderation"]
        codings = (moderator["coding"]["factors"] for moderator in described["moderators"])
        return [
            Moderator(tuple(Factor(covariates[one["covariate"]], one) for one in coding), name)
            for coding, (name, *_) in zip(codings, self.schema.networks[1:], strict=True)
        ]

    def moderator(self, names: Sequence[object]) -> Moderator:
        """The one that has these one or two columns, in any order."""
        wanted = sorted(map(str, names))
        for moderator in self.moderators:
            if wanted in (sorted(moderator.columns), [moderator.name]):
                return moderator
        known = listing(moderator.name for moderator in self.moderators)
        raise ValueError(f"The moderators are {known}, not {' × '.join(map(str, names))!r}.")

    @property
    def networks(self) -> dict[str, Network]:
        average, *changes = super().networks.values()
        found = [replace(average, wording=_AVERAGE)]
        for moderator, network in zip(self.moderators, changes, strict=True):
            found.append(replace(network, wording=_wording(moderator), baseline=found[0]))
        return {network.name: network for network in found}

    @property
    def remarks(self) -> list[str]:
        names = joined([moderator.name for moderator in self.moderators])
        return [f"The weights may change with {names}; the edges are those of the average row"]

    @property
    def settings(self) -> Settings:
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
        return replace(view.network, family=None)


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
        else f"{largest.replace('change', 'changes', 1)}, with 95% intervals",
        several_weights=f"{name} has over two labels, so a pair has no one change to draw. "
        "plot.along() draws its weight at each label.",
    )
