"""A fit in plain text."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from bgms.posterior import VERDICTS, Posterior
from bgms.results import design
from bgms.results import edges as tables
from bgms.results.continuous import censored, margins, wild_values
from bgms.results.tables import format_table, format_title
from bgms.settings import Criteria
from bgms.terminal import printable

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
    edges="Weights",
    untested="No selection: every difference is estimated, and none is tested",
    switch="difference_selection",
)


def wording(posterior: Posterior) -> Wording:
    return DIFFERENCES if posterior.groups else EDGES


def heading(posterior: Posterior, *, warnings: bool = True) -> str:
    """The data, their coding, the run and its warnings."""
    lines = [
        data_line(posterior),
        *(f"  {line}" for line in _codings(posterior)),
        *design_lines(posterior),
        *wild_lines(posterior),
        *filter(None, [exact_line(posterior)]),
        *[tables.UNCORRECTED] * posterior.core.has_uncorrected_scale(),
        run_line(posterior),
        *(f"Warning: {message}" for message in posterior.warnings if warnings),
    ]
    return "\n".join(
        textwrap.fill(printable(line), 100, subsequent_indent="    ") for line in lines
    )


def overview(posterior: Posterior) -> str:
    """The heading, the counts of verdicts and the strongest edges."""
    return f"{heading(posterior)}\n\n{findings(posterior, Criteria(), ALL_PAIRS)}"


def findings(posterior: Posterior, criteria: Criteria, aside: str = "") -> str:
    """The counts of verdicts and the strongest edges, whose title ends with `aside`."""
    parts, strongest = (
        ["\n".join(verdict_lines(posterior, criteria))],
        strongest_edges(posterior, criteria),
    )
    if len(strongest):
        title = format_title(strongest.attrs["title"])
        parts.append(f"{title}{aside}:\n{format_table(strongest, index=False)}")
    return "\n\n".join(parts)


def data_line(posterior: Posterior) -> str:
    counts, order = posterior.counts, len(posterior.variables)
    subject = f"Network of {order} variables"
    if posterior.groups:
        sizes = ", ".join(map("{} ({})".format, posterior.groups, counts.by_group))
        subject = f"Comparison of {order} variables between the groups {sizes}"
    rows = counts.used if counts.used == counts.given else f"{counts.used} of {counts.given}"
    imputed = f" with {counts.imputed} values imputed" if counts.imputed else ""
    return f"{subject}, from {rows} rows{imputed}"


def design_lines(posterior: Posterior) -> list[str]:
    """What was adjusted for, and what that cost."""
    lines = []
    if names := design.covariate_names(posterior):
        lines.append(f"Adjusted for {_some(names)}")
    if sampling := design.sampling_design(posterior):
        lines.append(f"With {sampling}: {design.cost(posterior)}")
    if dropped := design.dropped(posterior):
        lines.append(f"Of the rows that were dropped, {' and '.join(dropped)}")
    return lines


def wild_lines(posterior: Posterior) -> list[str]:
    """A line that counts the wild values of each variable. It is shared, so it shows no row."""
    counts = wild_values(posterior)["variable"].value_counts(sort=False)
    named = [f"{count} in {name}" for name, count in counts.items()]
    return [f"Values far from all others, so check them: {_some(named)}"] if named else []


def exact_line(posterior: Posterior) -> str | None:
    """How the normaliser of the exact likelihood was found, if the fit needed one."""
    if (found := posterior.core.normalisation()) is None:
        return None
    start = "The likelihood was exact, with its normaliser"
    if found["method"] == "enumeration":
        return f"{start} summed over all {found['states']} states"
    return (
        f"{start} from an importance sample of {found['states']} states, which moved the "
        f"parameters by at most about {found['error']:.2f} of their posterior standard deviations"
    )


def run_line(posterior: Posterior) -> str:
    settings = posterior.options
    return (
        f"{settings['chains']} × {settings['iter']} draws by {METHODS[settings['update_method']]}"
        f", seed {settings['seed']}"
        + ("" if posterior.warnings else "; all convergence checks passed")
    )


def verdict_lines(posterior: Posterior, criteria: Criteria = Criteria()) -> list[str]:
    """A line for the pairs, and one for the main effects if their differences were tested."""
    if not posterior.selects:
        return [wording(posterior).untested]
    subjects = {
        "indicator": wording(posterior).edges,
        "main_indicator": "Main effects",
    }
    parts = {
        subjects[name]: posterior.evidence(criteria, name) for name in posterior.schema.families
    }
    lines = [
        f"{subject} at a Bayes factor of {criteria.evidence_threshold:g}: {_tally(posterior, part)}"
        for subject, part in parts.items()
    ]
    if any((part["verdict"] == "negligible").any() for part in parts.values()):
        what = "standardised weight" if wording(posterior) is EDGES else "standardised difference"
        lines.append(
            f"Negligible means a {what} within ±{criteria.negligible_size:g}, with 95% probability."
        )
    if wording(posterior) is DIFFERENCES:
        lines.append(
            "Equal means equal rather than different by something like the prior's scale of "
            f"{posterior.settings['difference_scale']:g}. Verdicts depend on that scale."
        )
    return lines


def _tally(posterior: Posterior, evidence: pd.DataFrame) -> str:
    counts, fragile = evidence["verdict"].value_counts(sort=False), evidence["fragile"].sum()
    if evidence["size_bound"].isna().all():
        counts = counts.drop("negligible")
    counts = counts[(counts > 0) | counts.index.isin(VERDICTS)]
    tally = ", ".join(
        f"{count} {tables.said(posterior, str(own))}" for own, count in counts.items()
    )
    return tally + (f" ({fragile} within Monte Carlo error of a threshold)" if fragile else "")


def strongest_edges(posterior: Posterior, criteria: Criteria = Criteria()) -> pd.DataFrame:
    """The few largest among the edges that are present, with a title in ``attrs``."""
    edges, columns = tables.table(posterior, criteria, "standardized"), ["a", "b"]
    if "mean" in edges:
        scale = edges.attrs["scale"]
        largest = (
            "standardised weights" if wording(posterior) is EDGES else f"differences in {scale}"
        )
        title, sizes = f"The largest {largest}, with 95% intervals", edges["mean"].abs()
        columns += ["mean", "lower", "upper"]
    else:
        title, sizes = "The pairs that most clearly differ between some groups", edges["log_bf"]
    if posterior.selects:
        sizes = sizes[edges["verdict"].isin(["present", "forced"])]
        columns += ["inclusion_probability", "bf", "log_bf"]
    rows = sizes.dropna().nlargest(_EDGES_SHOWN).index
    strongest = edges.loc[rows, columns].rename_axis(columns=None)
    strongest.attrs["title"] = title
    return strongest


def _codings(posterior: Posterior) -> list[str]:
    """A line for each group of variables that share a type and a coding."""
    groups = defaultdict(list)
    units = "standardised" if posterior.options["standardize"] else "in their own units"
    within = " within each group" * bool(posterior.groups)
    continuous, heaped = iter(margins(posterior)), set(censored(posterior))
    for variable in posterior.variables:
        if variable.kind == "continuous":
            margin = "as normal scores" if next(continuous) == "ranks" else units
            ends = ", censored at a floor or a ceiling" * (str(variable.name) in heaped)
            coding = f"({margin}{within}{ends})"
        else:
            coding = variable.coding
        groups[f"{variable.type} {coding}"].append(str(variable.name))
    return [f"{coding}: {_some(names)}" for coding, names in groups.items()]


def _some(items: list[str]) -> str:
    more = len(items) - _NAMES_SHOWN
    return ", ".join(items[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
