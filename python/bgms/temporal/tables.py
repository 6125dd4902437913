"""The tables that only the report of a fit over time has."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from bgms.data import Name
from bgms.report.blocks import Cells, Table, row_id
from bgms.report.tables import estimates
from bgms.results import centrality
from bgms.results.centrality import Measure, Sum
from bgms.temporal import effects
from bgms.temporal.posterior import TemporalPosterior

_STRENGTHS: tuple[tuple[str, str, Measure], ...] = (
    ("Out-strength", "temporal", "out_strength"),
    ("In-strength", "temporal", "in_strength"),
    ("Contemporaneous strength", "contemporaneous", "strength"),
    ("Between-person strength", "between", "strength"),
)
_UNITS = "A normal score has a standard deviation of about 1 over all rows."


def strengths(posterior: TemporalPosterior) -> Table:
    """It has the rows that the nodes of figures point to."""
    columns, networks = [_variables(posterior, posterior.names)], posterior.networks
    for heading, name, measure in _STRENGTHS:
        if name in networks:
            table = centrality.summary(networks[name], Sum(measure, None, "standardized"))
            columns.append(Cells.of_estimates(heading, table))
    ids = [row_id(place, place) for place in range(len(posterior.names))]
    return Table(columns, "Posterior means, with 95% credible intervals.", ids)


def by_variable(posterior: TemporalPosterior, found: Mapping[str, pd.DataFrame]) -> Table:
    """Those tables of `people.heterogeneity` that have a row for each variable."""
    columns = [_variables(posterior, posterior.names)]
    columns.append(Cells.of_estimates("Share of variance between people", found["between_share"]))
    caption = "Posterior means, with 95% credible intervals."
    if "log_spread" in found:
        spreads = found["log_spread"].reindex(posterior.names)
        columns.append(Cells.of_estimates("SD over people of the log spread", spreads))
        caption += (
            " A person's spread is how much a variable moves around their usual level. At an SD of "
            "0.4, someone who is one SD up moves 1.5 times as much as the typical person."
        )
    return Table(columns, caption)


def trends(posterior: TemporalPosterior) -> Table:
    """A row for each variable, and a column for each term."""
    table = effects.trends(posterior)
    units = table.drop_duplicates("variable")
    columns = [_variables(posterior, units["variable"]), Cells.of_text("Units", units["units"])]
    for term, rows in table.groupby("term", sort=False):
        columns.append(Cells.of_estimates(str(term).capitalize(), rows, _decimals(rows)))
    return Table(
        columns,
        "Posterior means, with 95% credible intervals. A numbered column is the difference from "
        f"the average row. {_UNITS}",
    )


def covariate_effects(posterior: TemporalPosterior) -> Table:
    table = effects.covariate_effects(posterior)
    labels = {"term": "Covariate", "effect": "Within or between people", "units": "Units"}
    return Table(
        [
            _variables(posterior, table["variable"]),
            *(Cells.of_text(heading, table[name]) for name, heading in labels.items()),
            *estimates(table, "Effect", max(_decimals(table), 3)),
        ],
        "An effect is the change in a variable's mean for one unit of a covariate or, where a "
        f"level is named, for that level against the average. {_UNITS}",
    )


def _variables(posterior: TemporalPosterior, names: Iterable[Name]) -> Cells:
    return Cells.of_text("Variable", posterior.captions.of(names))


def _decimals(table: pd.DataFrame) -> int:
    """Enough for the narrowest interval to have two different ends."""
    narrowest = np.min((table["upper"] - table["lower"]).to_numpy(), initial=1)
    return int(np.clip(np.ceil(-np.log10(max(narrowest, 1e-6) / 2)), 2, 6))
