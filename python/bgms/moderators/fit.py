"""A fitted network whose weights change with moderators."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from bgms.checks import Sensitivity
from bgms.data import Name
from bgms.fits import Fit
from bgms.fits.run import Run
from bgms.moderators import methods
from bgms.moderators.overall import OverallModeration
from bgms.moderators.posterior import ModeratedPosterior, WithModerators
from bgms.moderators.views import Moderation, NetworkAt
from bgms.posterior import Draws
from bgms.results import draws, summary, text
from bgms.results.groups import Groups
from bgms.results.tables import Summary
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria, Emphasis

# With several networks, the names of these draws begin with that of their network.
_OF_A_NETWORK = ("standardized", "theta", "allocation")


class Moderated(Run):
    """What a fit of any model that takes moderators has."""

    posterior: WithModerators
    _moderation: ClassVar[type[Moderation]] = Moderation
    _at: ClassVar[type[NetworkAt]] = NetworkAt

    @property
    def moderators(self) -> list[str]:
        """The name of each moderator, such as "age" or "arm × time"."""
        return [moderator.name for moderator in self.posterior.moderators]

    def moderation(self, *names: Name | Sequence[Name]) -> Moderation:
        """The changes in the weights with one moderator, or with the product of two."""
        columns = [x for one in names for x in (one if isinstance(one, list | tuple) else [one])]
        return self._moderation(self, self.posterior.moderator(columns))

    def at(self, values: Mapping[Any, object] | None = None, /, **named: object) -> NetworkAt:
        """The network at these values of some moderators, as in ``at(age=70, arm="drug")``.

        The other moderators are at their means. For a name with spaces, pass a dict. A value
        outside the range of the data is refused.
        """
        if not isinstance(values, Mapping | None) or not (given := {**(values or {}), **named}):
            raise TypeError("at needs the value of some moderator, as name=value or in a dict.")
        return self._at(self.posterior, given)


class ModeratedFit(Moderated, Fit):
    """A network with moderators, as `bgms.bgm` returns it.

    Its edges, centralities and plots describe an average person. `moderation` has the changes in
    the weights, and `at` has the network at other values of the moderators. Each row is predicted
    and simulated from the network at its own values.
    """

    posterior: ModeratedPosterior
    _paragraph = staticmethod(methods.paragraph)  # type: ignore[assignment]

    def __repr__(self) -> str:
        found = text.findings(self.posterior.tested, Criteria())
        hint = "All pairs are in .edges(), and their changes in .moderation(name).edges()."
        return f"{text.heading(self.posterior)}\n\n{found}\n\n{hint}"

    def report(
        self,
        path: str | PathLike[str],
        *,
        title: str | None = None,
        groups: Groups | None = None,
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        minimum: float = 0,
        cut: float | None = None,
        checks: bool = True,
        sensitivity: Sensitivity | None = None,
        power: pd.DataFrame | None = None,
        overall: Sequence[OverallModeration] | bool = True,
        reading: Sequence[str] = (),
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Path:
        """Write the report, as `Fit.report` does. It opens with each moderator's `overall` test.

        Each of those tests takes as long as the fit. Pass a list of their results if you already
        have them, or False to leave them out.
        """
        from bgms.moderators.report import compose
        from bgms.report import ReportOptions, write_page

        criteria = Criteria(evidence_threshold, negligible_size)
        options = ReportOptions(
            title,
            groups,
            criteria,
            checks,
            sensitivity,
            reading,
            power,
            emphasis=Emphasis(minimum, cut),
        )
        with self.posterior.watcher(cores, display_progress):
            return write_page(compose(self.posterior, options, overall), path)

    def summary(self) -> Summary:
        """As `Fit.summary`. The standardised changes are in "moderation_1" and so on."""
        posterior, titles = self.posterior, dict(summary.TITLES)
        tables = summary.parameter_tables(posterior.network, "main")
        for moderator in posterior.moderators:
            tables[moderator.network] = summary.labelled(posterior, moderator.network, True)
        titles |= posterior.change_titles
        selected = [name for name in tables if name != "main" and posterior.selects]
        return summary.finished(posterior, tables, selected, "edge_prior", titles)

    def draws(self, name: str) -> Draws:
        """As `Fit.draws`, for the average network. `Moderation.draws` has those of the changes.

        Continuous variables have "log_sd" in place of a precision matrix. "spread_effect" is what
        the moderators do to that, and to the spread of discrete variables.
        """
        in_fit = f"{self.posterior.network.name}_{name}" if name in _OF_A_NETWORK else name
        if name in draws.LACKING and in_fit not in draws.varying(self.posterior):
            raise ValueError(draws.LACKING[name])
        return super().draws(in_fit).rename(name)
