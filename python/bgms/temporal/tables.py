"""The tables that only the report of a fit over time has."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bgms.data import Name
from bgms.report.blocks import Cells, Table, row_id
from bgms.report.tables import estimates
from bgms.results.methods import joined
from bgms.temporal import centralities, effects, people
from bgms.temporal.posterior import TemporalPosterior

# No more columns fit across a printed page.
_MEANS_ACROSS = 8


def strengths(posterior: TemporalPosterior) -> Table:
    """It has the rows that the nodes of figures point to."""
    found = centralities.strengths(posterior)
    columns = [_variables(posterior, posterior.names)]
    columns += map(Cells.of_estimates, found, found.values())
    ids = [row_id(place, place) for place in range(len(posterior.names))]
    return Table(columns, "The strength of each variable, with 95% credible intervals.", ids)


def by_variable(posterior: TemporalPosterior, found: Mapping[str, pd.DataFrame]) -> Table:
    """Those tables of `people.heterogeneity` that have a row for each variable."""
    columns = [_variables(posterior, posterior.names)]
    columns.append(Cells.of_estimates(people.HEADINGS["between_share"], found["between_share"]))
    caption = (
        "How people differ, with 95% credible intervals. "
        "A share sets the variance of people's means "
        "against that within a typical person, in the model's scores, after trends and covariates."
    )
    if "log_spread" in found:
        spreads = found["log_spread"].reindex(posterior.names)
        columns.append(Cells.of_estimates(people.HEADINGS["log_spread"], spreads))
        caption += (
            " A person's spread is how much a variable moves around their usual level. At an SD of "
            "0.4, someone who is one SD up moves 1.5 times as much as the typical person."
        )
    return Table(columns, caption)


def trends(posterior: TemporalPosterior, table: pd.DataFrame) -> Iterator[Table]:
    """The table of `effects.trends`, with a row for each variable: first lines, then means."""
    names, units = _variables(posterior, table["variable"].unique()), _units(posterior, table)
    lines, means = [], []
    for term, rows in table.groupby("term", sort=False):
        if (heading := str(term).capitalize()).startswith("Per "):
            lines.append(Cells.of_estimates(f"Change {term}", rows, _decimals(rows)))
        else:
            cells = Cells.of_numbers(heading, rows["mean"])
            starred = zip(rows["lower"] * rows["upper"] > 0, cells.texts, strict=True)
            means.append(replace(cells, texts=["* " * star + text for star, text in starred]))
    if lines:
        yield Table([names, *lines], f"The trends, with 95% credible intervals. {units}")
    caption = (
        f"How each {posterior.step} differs from the average row, with a star if the 95% credible "
        f"interval excludes 0. {units}"
    )
    for start in range(0, len(means), _MEANS_ACROSS):
        yield Table([names, *means[start : start + _MEANS_ACROSS]], caption)


def covariate_effects(posterior: TemporalPosterior) -> Table:
    table = effects.covariate_effects(posterior)
    return Table(
        [
            _variables(posterior, table["variable"]),
            Cells.of_text("Covariate", table["term"]),
            Cells.of_text("Within or between people", table["effect"]),
            *estimates(table, "Effect", max(_decimals(table), 3)),
        ],
        "An effect is the change in a variable's mean for one unit or category of a covariate or, "
        f"where a level is named, for that level against the average. {_units(posterior, table)}",
    )


def _units(posterior: TemporalPosterior, effects: pd.DataFrame) -> str:
    """A sentence on the `units` of some effects."""
    as_given = effects.loc[effects["units"] == "data", "variable"].unique()
    scores = "normal scores, whose standard deviation over all rows is about 1"
    if len(as_given) == 0:
        return f"The units are {scores}."
    if len(as_given) == effects["variable"].nunique():
        return "The units are those of the data."
    names = joined(list(map(str, posterior.captions.of(as_given))))
    return f"The units are those of the data for {names}, and else {scores}."


def _variables(posterior: TemporalPosterior, names: Iterable[Name]) -> Cells:
    return Cells.of_text("Variable", posterior.captions.of(names))


def _decimals(table: pd.DataFrame) -> int:
    """Enough for the narrowest interval to have two different ends."""
    narrowest = np.min((table["upper"] - table["lower"]).to_numpy(), initial=1)
    return int(np.clip(np.ceil(-np.log10(max(narrowest, 1e-6) / 2)), 2, 6))
