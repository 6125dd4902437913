"""A fit in plain text."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bgms.results.summary import format_table

if TYPE_CHECKING:
    from bgms.results.fit import Fit

METHODS = {"nuts": "NUTS", "adaptive-metropolis": "adaptive Metropolis", "gibbs": "Gibbs sampling"}
_EDGES_SHOWN = 10
_NAMES_SHOWN = 12

STRONGEST = "The largest weights ω, with 95% intervals (all pairs are in .edges()):"


def heading(fit: "Fit", *, warnings: bool = True) -> str:
    """The data, their coding, the run and its warnings."""
    lines = [
        data_line(fit),
        *(f"  {line}" for line in _codings(fit)),
        run_line(fit),
        *(f"Warning: {message}" for message in fit.warnings if warnings),
    ]
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="    ") for line in lines)


def overview(fit: "Fit") -> str:
    """The heading, the counts of verdicts and the strongest edges."""
    parts, strongest = [heading(fit), verdict_line(fit)], strongest_edges(fit)
    if len(strongest):
        parts.append(f"{STRONGEST}\n{format_table(strongest, index=False)}")
    return "\n\n".join(parts)


def data_line(fit: "Fit") -> str:
    kept, imputed = fit.data.kept, np.isnan(fit.data.values).sum()
    rows = f"{kept.sum()} rows" if kept.all() else f"{kept.sum()} of {len(kept)} rows"
    line = f"Network of {len(fit.data.variables)} variables, from {rows}"
    return line + (f" with {imputed} values imputed" if imputed else "")


def run_line(fit: "Fit") -> str:
    settings = fit.settings
    return (
        f"{settings['chains']} × {settings['iter']} draws by {METHODS[settings['update_method']]}"
        f", seed {settings['seed']}" + ("" if fit.warnings else "; all convergence checks passed")
    )


def verdict_line(fit: "Fit", threshold: float = 10) -> str:
    if not fit.settings["edge_selection"]:
        return "No edge selection: every weight is estimated, and none is tested"
    edges = fit.edges(threshold)
    counts, fragile = edges["verdict"].value_counts(sort=False), edges["fragile"].sum()
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    line = f"Edges at a Bayes factor of {threshold:g}: {tally}"
    return line + (f" ({fragile} could change in a longer run)" if fragile else "")


def strongest_edges(fit: "Fit", threshold: float = 10) -> pd.DataFrame:
    """The few largest weights among the edges that are present."""
    edges, columns = (
        fit.edges(threshold).rename_axis(columns=None),
        ["a", "b", "mean", "lower", "upper"],
    )
    if fit.settings["edge_selection"]:
        edges = edges[edges["verdict"] == "present"]
        columns += ["inclusion_probability", "log_bf"]
    return edges.loc[edges["mean"].abs().nlargest(_EDGES_SHOWN).index, columns]


def _codings(fit: "Fit") -> list[str]:
    """A line for each group of variables that share a type and a coding."""
    groups = defaultdict(list)
    units = "(standardised)" if fit.settings["standardize"] else "(in their own units)"
    for variable in fit.data.variables:
        coding = units if variable.kind == "continuous" else variable.coding
        groups[f"{variable.type} {coding}"].append(str(variable.name))
    return [
        f"{coding}: {', '.join(names[:_NAMES_SHOWN])}"
        + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")
        for coding, names in groups.items()
    ]
