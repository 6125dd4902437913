"""A fit in plain text."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from bgms.results.summary import format_table

if TYPE_CHECKING:
    from bgms.results.fit import Fit

_METHODS = {"nuts": "NUTS", "adaptive-metropolis": "adaptive Metropolis", "gibbs": "Gibbs sampling"}
_EDGES_SHOWN = 10
_NAMES_SHOWN = 12


def heading(fit: "Fit") -> str:
    """The data, their coding, the run and its warnings."""
    settings, kept = fit.settings, fit.data.kept
    rows = f"{kept.sum()} rows" if kept.all() else f"{kept.sum()} of {len(kept)} rows"
    imputed = np.isnan(fit.data.values).sum()
    lines = [
        f"Network of {len(fit.data.variables)} variables, from {rows}"
        + (f" with {imputed} values imputed" if imputed else ""),
        *(f"  {line}" for line in _codings(fit)),
        f"{settings['chains']} × {settings['iter']} draws by {_METHODS[settings['update_method']]}"
        f", seed {settings['seed']}" + ("" if fit.warnings else "; all convergence checks passed"),
        *(f"Warning: {message}" for message in fit.warnings),
    ]
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="    ") for line in lines)


def overview(fit: "Fit") -> str:
    """The heading, the counts of verdicts and the strongest edges."""
    edges, columns = fit.edges(), ["a", "b", "mean", "lower", "upper"]
    if fit.settings["edge_selection"]:
        counts = edges["verdict"].value_counts(sort=False)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        fragile = edges["fragile"].sum()
        lead = f"Edges at a Bayes factor of 10: {tally}"
        lead += f" ({fragile} could change in a longer run)" if fragile else ""
        edges = edges[edges["verdict"] == "present"]
        columns += ["inclusion_probability", "log_bf"]
    else:
        lead = "No edge selection: every weight is estimated, and none is tested"
    parts = [heading(fit), lead]
    if len(edges):
        strongest = edges.loc[edges["mean"].abs().nlargest(_EDGES_SHOWN).index, columns]
        title = "The largest weights ω, with 95% intervals (all pairs are in .edges()):"
        parts.append(f"{title}\n{format_table(strongest, index=False)}")
    return "\n\n".join(parts)


def _codings(fit: "Fit") -> list[str]:
    """A line for each group of variables that share a type and a coding."""
    groups = defaultdict(list)
    for variable in fit.data.variables:
        groups[f"{variable.type} {variable.coding}".strip()].append(str(variable.name))
    return [
        f"{coding}: {', '.join(names[:_NAMES_SHOWN])}"
        + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")
        for coding, names in groups.items()
    ]
