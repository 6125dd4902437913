"""A fit in plain text."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from bgms.data import Variable
from bgms.messages import Message, Option
from bgms.posterior import VERDICTS, Network, Posterior, Wording
from bgms.results import design
from bgms.results import edges as tables
from bgms.results.continuous import censored, margins, wild_values
from bgms.results.tables import format_lines, format_table, format_title
from bgms.settings import Criteria

METHODS = {"nuts": "NUTS", "adaptive-metropolis": "adaptive Metropolis", "gibbs": "Gibbs sampling"}
_EDGES_SHOWN = 10
_NAMES_SHOWN = 12
# The options that the sampler's warnings mention.
_OPTIONS = {
    "iter": "number of draws",
    "warmup": "the warm-up",
    "target_accept": "the sampler's target acceptance rate",
    "nuts_max_depth": "the sampler's maximum tree depth",
}

ALL_PAIRS = " (all pairs are in .edges())"


def heading(posterior: Posterior, *, warnings: bool = True) -> str:
    """The data, their coding, the run and its warnings."""
    lines = [
        data_line(posterior),
        *(f"  {line}" for line in _codings(posterior)),
        *notes(posterior),
        *[tables.UNCORRECTED] * posterior.core.has_uncorrected_scale(),
        run_line(posterior),
        *(f"Warning: {message}" for message in posterior.warnings if warnings),
    ]
    return format_lines(lines)


def overview(posterior: Posterior) -> str:
    """The heading, the counts of verdicts and the strongest edges."""
    return f"{heading(posterior)}\n\n{findings(posterior.tested, Criteria(), ALL_PAIRS)}"


def findings(networks: Sequence[Network], criteria: Criteria, aside: str = "") -> str:
    """The counts of verdicts and the strongest edges, whose titles end with `aside`."""
    parts = ["\n".join(verdict_lines(networks, criteria))]
    for network in networks:
        if len(strongest := strongest_edges(network, criteria)):
            title = format_title(network.wording.strongest)
            parts.append(f"{title}{aside}:\n{format_table(strongest, index=False)}")
    return "\n\n".join(parts)


def data_line(posterior: Posterior) -> str:
    counts = posterior.counts
    rows = counts.used if counts.used == counts.given else f"{counts.used} of {counts.given}"
    imputed = f" with {counts.imputed} values imputed" if counts.imputed else ""
    return f"{posterior.subject}, from {rows} rows{imputed}"


def notes(posterior: Posterior) -> list[str]:
    """What was adjusted for, what that cost, any wild values, and any exact likelihood."""
    lines = list(posterior.remarks)
    if not posterior.network.signed.all():
        lines.append("Edges of unordered variables have a size but no sign; see .interaction(a, b)")
    if names := design.covariate_names(posterior):
        lines.append(f"Adjusted for {some(names)}")
    if sampling := design.sampling_design(posterior):
        lines.append(f"With {sampling}: {design.cost(posterior)}")
    if aside := design.set_aside(posterior):
        lines.append(aside)
    if dropped := design.dropped(posterior):
        lines.append(f"Of the rows that were dropped, {' and '.join(dropped)}")
    # The text is shared, so it counts the wild values of each variable and shows no row.
    counts = wild_values(posterior)["variable"].value_counts(sort=False)
    if named := [f"{count} in {name}" for name, count in counts.items()]:
        lines.append(f"Values far from all others, so check them: {some(named)}")
    return lines + list(filter(None, [exact_line(posterior)]))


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


def in_prose(warning: str) -> str:
    """A warning for a report, whose readers know no keyword."""
    parts = Message(warning).parts
    return "".join(_OPTIONS.get(x.keyword, str(x)) if isinstance(x, Option) else x for x in parts)


def verdict_lines(networks: Sequence[Network], criteria: Criteria = Criteria()) -> list[str]:
    """The counts of verdicts in each network, and then what those verdicts mean, said once."""
    tallies, remarks = [], []
    for network in networks:
        wording, threshold = network.wording, criteria.evidence_threshold
        if not network.selects:
            remarks.append(wording.untested)
            continue
        for subject, part in _tallied(network, criteria).items():
            tallies.append(f"{subject} at a Bayes factor of {threshold:g}: {_tally(part, wording)}")
            if (part["verdict"] == "negligible").any():
                bound = f"a standardised {wording.weight} within ±{criteria.negligible_size:g}"
                remarks.append(f"Negligible means {bound}, with 95% probability.")
        if small := tables.is_small(tables.table(network, criteria), criteria).sum():
            whose = f" ({network.title})" * (len(networks) > 1)
            subject = f"{wording.verdict('present').capitalize()} but small{whose}"
            remarks.append(f"{subject}: {small}, estimated within ±{criteria.negligible_size:g}.")
        remarks += wording.caveats
    return [*tallies, *dict.fromkeys(remarks)]


def _tallied(network: Network, criteria: Criteria) -> dict[str, pd.DataFrame]:
    """The evidence for the pairs, for any self-loops, and for each family by variable."""
    evidence, is_loop = network.evidence(criteria), network.pairs.first == network.pairs.second
    parts = {network.wording.tallied: evidence[~is_loop]}
    if is_loop.any():
        whose = "" if network.baseline is None else f" ({network.title})"
        parts[f"Self-loops{whose}"] = evidence[is_loop]
    for family, subject in network.wording.by_variable.items():
        parts[subject.capitalize()] = network.posterior.evidence(family, criteria)
    return parts


def _tally(evidence: pd.DataFrame, wording: Wording) -> str:
    counts, fragile = evidence["verdict"].value_counts(sort=False), evidence["fragile"].sum()
    if evidence["size_bound"].isna().all():
        counts = counts.drop("negligible")
    counts = counts[(counts > 0) | counts.index.isin(VERDICTS)]
    tally = ", ".join(f"{count} {wording.verdict(str(name))}" for name, count in counts.items())
    return tally + (f" ({fragile} within Monte Carlo error of a threshold)" if fragile else "")


def strongest_edges(network: Network, criteria: Criteria = Criteria()) -> pd.DataFrame:
    """The first few of the edges that are present. Self-loops would crowd out the others."""
    edges = tables.strongest_first(network, criteria)
    edges = edges[edges["a"] != edges["b"]]
    columns = ["a", "b"] + ["signed"] * ("signed" in edges)
    columns += ["mean", "lower", "upper"] * network.has_one_weight
    if network.selects:
        edges = edges[edges["verdict"].isin(["present", "forced"])]
        columns += ["inclusion_probability", "bf", "log_bf"]
    edges = edges.dropna(subset="mean" if network.has_one_weight else "log_bf")
    shown, captions = edges[columns].head(_EDGES_SHOWN), network.posterior.captions
    shown = shown.assign(a=captions.of(shown["a"]), b=captions.of(shown["b"]))
    return shown.rename_axis(columns=None)


def within_strata(posterior: Posterior) -> str:
    """Each stratum has its continuous variables standardised or ranked by itself."""
    return " within each group" * bool(posterior.data.strata)


def _codings(posterior: Posterior) -> list[str]:
    """A line for each group of variables that share a type and a coding."""
    groups = defaultdict(list)
    units = "standardised" if posterior.options.get("standardize", True) else "in their own units"
    within = within_strata(posterior)
    continuous, heaped = iter(margins(posterior)), set(censored(posterior))
    for variable in posterior.variables:
        if variable.kind == "continuous":
            margin = "as normal scores" if next(continuous) == "ranks" else units
            ends = ", censored at a floor or a ceiling" * (str(variable.name) in heaped)
            coding = f"({margin}{within}{ends})"
        else:
            coding = variable.coding if variable.kind != "unordered" else _labels(variable)
        groups[f"{variable.type} {coding}"].append(str(variable.name))
    return [f"{coding}: {some(names)}" for coding, names in groups.items()]


def _labels(variable: Variable) -> str:
    return f"({some(list(map(str, variable.levels)))})"


def some(items: list[str]) -> str:
    more = len(items) - _NAMES_SHOWN
    return ", ".join(items[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
