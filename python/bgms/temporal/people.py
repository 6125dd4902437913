"""How much people differ, and each person's own networks."""

import pandas as pd

from bgms import _core
from bgms.data import Level
from bgms.data.labels import as_level
from bgms.results.edges import ESTIMATES, STANDARDIZED, on_scale
from bgms.results.tables import Summary, format_table
from bgms.temporal.posterior import TemporalPosterior
from bgms.terminal import printable

_WITHIN = ("temporal", "contemporaneous")
_COLUMNS = [*ESTIMATES, "mcse", "ess", "rhat"]
# What tables call the quantities that are of a variable.
HEADINGS = {
    "between_share": "Share of variance between people",
    "log_spread": "SD over people of the log spread",
}
_TITLES = {
    "temporal": "The sd over people of each standardised temporal weight",
    "contemporaneous": "The sd over people of each contemporaneous partial correlation",
    "between_share": "The share of variance between people, against a typical person's own",
    "log_spread": "The sd over people of the log of each variable's spread",
}


def heterogeneity(posterior: TemporalPosterior) -> Summary:
    """The tables that the design has, by pair or by variable."""
    if posterior.design == "one-person":
        raise ValueError("This fit is of one person, so it cannot say how much people differ.")
    found, with_spread = _core.heterogeneity(posterior.core, posterior.watcher())
    tables = {name: pd.DataFrame(columns)[_COLUMNS] for name, columns in found.items()}
    tables = {name: table for name, table in tables.items() if len(table)}
    for name, table in tables.items():
        if name in _WITHIN:
            network = posterior.networks[name]
            average = network.estimates(standardized=True)["mean"]
            tables[name] = pd.DataFrame({**network.pairs.ends, "average": average}).join(table)
        else:
            names = posterior.names
            tables[name] = table.set_axis(names[with_spread] if name == "log_spread" else names)
    return Summary("How much people differ, with 95% credible intervals", tables, _TITLES)


class Person:
    """One person's own networks, as standardised weights. Treat them as that person's data.

    Each weight is pulled towards the average of all people, as in any multilevel model. No edge is
    tested, and none is exactly zero. In a matrix, `a` is the row and `b` is the column.

    Attributes
    ----------
    label
        The person.
    temporal, contemporaneous
        The posterior means: of a's effect on b a step later, and of the partial correlations.
    temporal_sd, contemporaneous_sd
        The posterior standard deviations.
    """

    def __init__(self, posterior: TemporalPosterior, label: Level) -> None:
        if posterior.design == "panel":
            raise ValueError(
                "In a panel, people share their networks: a few waves cannot show a person's own. "
                "See fit.temporal and fit.contemporaneous."
            )
        posterior.rows("A person's own network")
        number = _number(posterior.data.occasions.people, label)
        self.label, self._captions = posterior.data.occasions.people[number], posterior.captions
        self._pairs = {name: posterior.networks[name].pairs for name in _WITHIN}
        matrices = _matrices(posterior, number)
        for matrix in matrices:
            matrix.attrs["scale"] = STANDARDIZED
        self.temporal, self.temporal_sd, self.contemporaneous, self.contemporaneous_sd = matrices

    def edges(self) -> pd.DataFrame:
        """The `mean` and the `sd` of every pair `a`, `b` of each `network`."""
        tables = []
        for name, pairs in self._pairs.items():
            matrices = {"mean": getattr(self, name), "sd": getattr(self, f"{name}_sd")}
            moments = {k: x.to_numpy()[pairs.first, pairs.second] for k, x in matrices.items()}
            tables.append(pd.DataFrame({"network": name, **pairs.ends, **moments}))
        return self._captions.beside(on_scale(pd.concat(tables, ignore_index=True), STANDARDIZED))

    def __repr__(self) -> str:
        return (
            printable(f"The standardised weights of person {self.label!r}")
            + f"\n\nTemporal, from the row to the column (.temporal)\n{_shown(self.temporal)}"
            + f"\n\nContemporaneous (.contemporaneous)\n{_shown(self.contemporaneous)}"
        )


def _shown(matrix: pd.DataFrame) -> str:
    return format_table(matrix.rename(columns=lambda name: printable(str(name))))


def _number(people: tuple[Level, ...], label: object) -> int:
    """The place of a label or, failing that, of one that is written in the same way."""
    level = as_level(label)
    for labels, wanted in ((people, level), (tuple(map(str, people)), str(level))):
        if wanted in labels:
            return labels.index(wanted)
    raise ValueError(f"The fit has no rows of a person {label!r}; fit.people lists those it has.")


def _matrices(posterior: TemporalPosterior, number: int) -> list[pd.DataFrame]:
    """The mean and the sd of the temporal weights, and then of the contemporaneous ones."""
    if posterior.design == "one-person":
        networks = (posterior.networks[name] for name in _WITHIN)
        return [x.pairs.matrix(x.estimates(True)[k]) for x in networks for k in ("mean", "sd")]
    names = posterior.pairs.names
    return [pd.DataFrame(x, names, names) for x in _core.person_networks(posterior.core, number)]
