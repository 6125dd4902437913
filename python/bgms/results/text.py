"""A fit in plain text."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bgms._terminal import printable
from bgms.results.criteria import Criteria
from bgms.results.margins import margins, wild_values
from bgms.results.summary import format_table, format_title

if TYPE_CHECKING:
    from bgms.results.shared import Results

METHODS = {"nuts": "NUTS", "adaptive-metropolis": "adaptive Metropolis", "gibbs": "Gibbs sampling"}
_EDGES_SHOWN = 10
_NAMES_SHOWN = 12

ALL_PAIRS = " (all pairs are in .edges())"


@dataclass(frozen=True)
class Wording:
    """How a kind of fit speaks of its indicators."""

    edges: str
    untested: str
    switch: str


EDGES = Wording(
    edges="Edges",
    untested="No edge selection: every weight is estimated, and none is tested",
    switch="edge_selection",
)
DIFFERENCES = Wording(
    edges="Differences in weights",
    untested="No selection: every difference is estimated, and none is tested",
    switch="difference_selection",
)


def heading(fit: "Results", *, warnings: bool = True) -> str:
    """The data, their coding, the run and its warnings."""
    lines = [
        data_line(fit),
        *(f"  {line}" for line in _codings(fit)),
        *wild_lines(fit),
        run_line(fit),
        *(f"Warning: {message}" for message in fit.warnings if warnings),
    ]
    return "\n".join(
        textwrap.fill(printable(line), 100, subsequent_indent="    ") for line in lines
    )


def overview(fit: "Results") -> str:
    """The heading, the counts of verdicts and the strongest edges."""
    return f"{heading(fit)}\n\n{findings(fit, Criteria(), ALL_PAIRS)}"


def findings(fit: "Results", criteria: Criteria, aside: str = "") -> str:
    """The counts of verdicts and the strongest edges, whose title ends with `aside`."""
    parts, strongest = ["\n".join(verdict_lines(fit, criteria))], strongest_edges(fit, criteria)
    if len(strongest):
        title = format_title(strongest.attrs["title"])
        parts.append(f"{title}{aside}:\n{format_table(strongest, index=False)}")
    return "\n\n".join(parts)


def data_line(fit: "Results") -> str:
    kept, imputed = fit.data.kept, np.isnan(fit.data.values).sum()
    rows = f"{kept.sum()} rows" if kept.all() else f"{kept.sum()} of {len(kept)} rows"
    line = f"{fit._subject()}, from {rows}"
    return line + (f" with {imputed} values imputed" if imputed else "")


def wild_lines(fit: "Results") -> list[str]:
    """A line that names the wild values by row, if there are any."""
    wild = wild_values(fit)
    named = [
        f"{name} = {value:g} in row {row}" for row, name, value in wild.itertuples(index=False)
    ]
    return [f"Far from all other values, so check them: {_some(named)}"] if named else []


def run_line(fit: "Results") -> str:
    settings = fit.settings
    return (
        f"{settings['chains']} × {settings['iter']} draws by {METHODS[settings['update_method']]}"
        f", seed {settings['seed']}" + ("" if fit.warnings else "; all convergence checks passed")
    )


def verdict_lines(fit: "Results", criteria: Criteria = Criteria()) -> list[str]:
    """A line for the pairs, and one for the main effects if their differences were tested."""
    if not fit._selects:
        return [fit._wording.untested]
    evidence, pairs = fit._all_evidence(criteria), len(fit._pairs)
    parts = {fit._wording.edges: evidence[:pairs], "Differences in main effects": evidence[pairs:]}
    lines = [
        f"{subject} at a Bayes factor of {criteria.evidence_threshold:g}: {_tally(part)}"
        for subject, part in parts.items()
        if len(part)
    ]
    if (evidence["verdict"] == "negligible").any():
        what = "standardised weight" if fit._wording is EDGES else "standardised difference"
        lines.append(
            f"Negligible means a {what} within ±{criteria.negligible_size:g}, with 95% probability."
        )
    if fit._wording is DIFFERENCES:
        lines.append(
            "Absent means equal, rather than different by something like the prior's scale of "
            f"{fit.settings['difference_scale']:g}. Verdicts depend on that scale."
        )
    return lines


def _tally(evidence: pd.DataFrame) -> str:
    counts, fragile = evidence["verdict"].value_counts(sort=False), evidence["fragile"].sum()
    if evidence["size_bound"].isna().all():
        counts = counts.drop("negligible")
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    return tally + (f" ({fragile} within Monte Carlo error of a threshold)" if fragile else "")


def strongest_edges(fit: "Results", criteria: Criteria = Criteria()) -> pd.DataFrame:
    """The few largest among the edges that are present, with a title in ``attrs``."""
    edges, columns = fit.edges(**vars(criteria), scale="standardized"), ["a", "b"]
    if "mean" in edges:
        scale = edges.attrs["scale"]
        largest = "standardised weights" if fit._wording is EDGES else f"differences in {scale}"
        title, sizes = f"The largest {largest}, with 95% intervals", edges["mean"].abs()
        columns += ["mean", "lower", "upper"]
    else:
        title, sizes = "The pairs that most clearly differ between some groups", edges["log_bf"]
    if fit._selects:
        sizes = sizes[edges["verdict"] == "present"]
        columns += ["inclusion_probability", "log_bf"]
    rows = sizes.dropna().nlargest(_EDGES_SHOWN).index
    strongest = edges.loc[rows, columns].rename_axis(columns=None)
    strongest.attrs["title"] = title
    return strongest


def _codings(fit: "Results") -> list[str]:
    """A line for each group of variables that share a type and a coding."""
    groups = defaultdict(list)
    units = "(standardised)" if fit.settings["standardize"] else "(in their own units)"
    continuous = iter(margins(fit))
    for variable in fit.data.variables:
        if variable.kind == "continuous":
            coding = "(as normal scores)" if next(continuous) == "ranks" else units
        else:
            coding = variable.coding
        groups[f"{variable.type} {coding}"].append(str(variable.name))
    return [f"{coding}: {_some(names)}" for coding, names in groups.items()]


def _some(items: list[str]) -> str:
    more = len(items) - _NAMES_SHOWN
    return ", ".join(items[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
