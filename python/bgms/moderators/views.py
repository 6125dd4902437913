"""The parts of a moderated fit: the changes with one moderator, and the network at given values."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Literal

import pandas as pd

from bgms.arguments import choice, seed_or, whole
from bgms.checks.power import power_of, power_settings
from bgms.data import Name
from bgms.fits.edges import Edges
from bgms.fits.interactions import Interactions
from bgms.fits.run import Run
from bgms.fits.weights import Centralities
from bgms.moderators.along import weights_along
from bgms.moderators.moderator import Moderator
from bgms.moderators.overall import OverallModeration
from bgms.moderators.posterior import WithModerators
from bgms.posterior import Draws, Network
from bgms.results import draws, edges, notebook, text
from bgms.results.edges import Common, Scale
from bgms.settings import NEGLIGIBLE, POWER, THRESHOLD, Criteria
from bgms.terminal import printable

if TYPE_CHECKING:
    from bgms.moderators.plots import ModerationPlots, PlotsAt


class Moderation(Edges, Interactions):
    """The changes in the weights with one moderator, as `fit.moderation` returns them.

    Here an "edge" is a change in a weight. It is the change from one of the moderator's two values
    to the other or, for a number, from one standard deviation below its mean to one above. For a
    product, it is how much the change with one column depends on the other. The verdict "present"
    means that the weight changes, "absent" that it does not, and "negligible" that any change is
    small. The column `conclusion` says the same in those words.

    With three or more unordered labels, a pair has no single change. `edges` then has only the
    evidence, and `along` has the weight at each label. The verdict takes the sign between the two
    labels that differ most, and the size from the range over all labels. `communities` divides the
    average network. If you extend the fit, these results follow it.
    """

    def __init__(self, fit: Run, moderator: Moderator) -> None:
        self._fit, self._moderator = fit, moderator

    @property
    def posterior(self) -> WithModerators:  # type: ignore[override]
        return self._fit.posterior  # type: ignore[return-value]

    @property
    def _network(self) -> Network:
        return self.posterior.networks[self._moderator.network]

    @property
    def name(self) -> str:
        """The name of the moderator, such as "age" or "arm × time"."""
        return self._moderator.name

    def __repr__(self) -> str:
        return text.findings([self._network], Criteria(), text.ALL_PAIRS)

    def _repr_html_(self) -> str:
        return notebook.findings([self._network])

    def overall(
        self,
        evidence_threshold: float = THRESHOLD,
        *,
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> OverallModeration:
        """Whether this moderator changes any weight, and how many.

        It runs further chains, which take about as long as the fit's. `iter`, `cores` and
        `display_progress` are as in `bgms.bgm`, and the default `seed` is the fit's.
        """
        length, posterior = None if iter is None else whole("iter", iter, 1), self.posterior
        criteria, seed = Criteria(evidence_threshold), seed_or(seed, self.seed)
        with posterior.watcher(cores, display_progress):
            return OverallModeration(posterior, self._moderator, criteria, length, seed)

    def power(
        self,
        rows: int | Iterable[int],
        *,
        replicates: int = POWER["replicates"],
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        iter: int = POWER["iter"],
        seed: int | None = None,
        cores: int | None = None,
        executor: Executor | None = None,
        display_progress: bool = True,
    ) -> pd.DataFrame:
        """As `Fit.power`, for the verdicts on the changes with this moderator."""
        if self._network.pairs.ordered:
            raise ValueError(
                "power takes no moderators of networks over time. Fit them as covariates."
            )
        if self._moderator.has_contrasts:
            raise ValueError(
                f"{self.name} has over two labels, so a pair has no one change for power to find. "
                "Plan with a fit of the two labels that matter most."
            )
        criteria = Criteria(evidence_threshold, negligible_size)
        settings = power_settings(rows, replicates, iter, criteria, seed_or(seed, self.seed))
        with self.posterior.watcher(cores, display_progress):
            return power_of(self._network, settings, executor)

    def along(
        self,
        edges: Iterable[tuple[Name, Name]] | None = None,
        *,
        points: int = 5,
        scale: Common = "standardized",
    ) -> pd.DataFrame:
        """The weights of some `edges`, by default all, at each `value` of the moderator.

        Those are its labels, or so many `points` across the range of a number. Any other moderator
        is at its mean. A product also has a `second_value`: the labels of its other column, or
        about its mean ± 1 sd. ``attrs["moderators"]`` says which column is which.
        """
        pairs = self._network.pairs
        numbers = range(len(pairs)) if edges is None else pairs.numbers(edges)
        count = whole("points", points, 2, 1000)
        table = weights_along(self.posterior, self._moderator, numbers, count, scale)
        return self.posterior.captions.beside(table)

    def draws(self, name: Literal["standardized", "pairwise", "indicator"]) -> Draws:
        """Every draw of the changes ("standardized" or "pairwise"), or of their "indicator"."""
        choice("name", name, "standardized", "pairwise", "indicator")
        network = self._network
        array = str(network.family) if name == "indicator" else network.block
        return draws.of_array(self.posterior, array, name == "standardized").rename(name)

    @property
    def plot(self) -> "ModerationPlots":
        """``plot()`` draws the evidence for changes, and ``plot.along()`` changing weights."""
        from bgms.moderators.plots import ModerationPlots

        return ModerationPlots(self._network, self._moderator)


class NetworkAt(Centralities, Interactions):
    """The network of a row with given values of some moderators, and the means of the others.

    Each pair is standardised by one factor at all values, as groups are when they are compared.

    Attributes
    ----------
    values
        The value of each moderator that was given.
    """

    def __init__(self, moderated: WithModerators, values: Mapping[Name, object]) -> None:
        self._moderated, self.values = moderated, dict(values)
        self._view = moderated.at(moderated.point(values))
        self.posterior = self._view.posterior

    def __reduce__(self) -> tuple[type["NetworkAt"], tuple[object, ...]]:
        return type(self), (self._moderated, self.values)

    def __repr__(self) -> str:
        return printable(f"<The network at {self._where}>")

    @property
    def _network(self) -> Network:
        return self._view

    @property
    def _where(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.values.items())

    def edges(self, *, scale: Scale = "standardized") -> pd.DataFrame:
        """Each weight with its 95% interval. The fit and its moderators have the verdicts."""
        return self.posterior.captions.beside(edges.table(self._view, scale=scale))

    def draws(self, name: Literal["standardized", "pairwise"]) -> Draws:
        """Every draw of the "standardized" weights, or of ω ("pairwise")."""
        is_standardized = choice("name", name, "standardized", "pairwise") == "standardized"
        return draws.of_array(self.posterior, self._view.block, is_standardized).rename(name)

    @property
    def plot(self) -> "PlotsAt":
        """``plot()`` draws the pairs that are edges on average, or that are moderated."""
        from bgms.moderators.plots import PlotsAt

        return PlotsAt(self._view, self._moderated, self._where)
