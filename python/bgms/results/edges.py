"""The weight and the evidence of every pair, on each scale."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import choice
from bgms.posterior import Network, Posterior, Wording
from bgms.results.bayes_factors import EvidenceTable
from bgms.settings import Criteria

Scale: TypeAlias = Literal["weight", "standardized", "log_odds", "partial_correlation"]
# The scales that every pair has.
Common: TypeAlias = Literal["weight", "standardized"]

WEIGHT, STANDARDIZED = "weight ω", "standardised weight"
UNCORRECTED = (
    "This fit was saved by version 0.1.0 without its rows, so its standardised weights are "
    "uncorrected: twice the weight times each variable's standard deviation given all the others. "
    "For skewed or strongly related items, that can be half the partial correlation."
)
ESTIMATES = ["mean", "sd", "lower", "upper"]
_NAMES = {
    "weight": WEIGHT,
    "standardized": STANDARDIZED,
    "log_odds": "log odds ratio",
    "partial_correlation": "partial correlation",
}
# Each has enough around its symbol to leave the Greek in a user's labels alone.
_IN_WORDS = {
    WEIGHT: "weight",
    "r = 2ω": "r = 2·weight",
    " Σ|ω|": " (sum of |weight|)",
    "influence Σω": "influence (sum of weights)",
    **{f" Σ{term}": f" (sum of {term})" for term in ("|r|", "|b|", "r", "b")},
    " − ": " - ",
}
_NEEDS = {
    "log_odds": "Log odds ratios need two discrete variables that are ordered",
    "partial_correlation": "Partial correlations need two continuous variables",
}


def with_conclusions(wording: Wording, table: pd.DataFrame) -> pd.DataFrame:
    """The table with its `verdict` in words beside it, if those are other words."""
    if wording.conclusions:
        words = table["verdict"].cat.rename_categories(wording.verdict)
        table.insert(list(table).index("verdict") + 1, "conclusion", words)
    return table


def without_symbols(scale: str) -> str:
    """The name of a scale in Windows-1252, which Western Windows prints to files and pipes."""
    for symbols, words in _IN_WORDS.items():
        scale = scale.replace(symbols, words)
    return scale


def on_scale(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    """The table, with its scale in ``attrs`` and in the corner where it prints."""
    table = table.rename_axis(columns=without_symbols(scale))
    table.attrs["scale"] = scale
    return table


def signs(edges: pd.DataFrame) -> NDArray[np.str_]:
    """For each row of a table of estimates: "positive", "negative" or "no sign"."""
    of_means = np.where(edges["mean"] < 0, "negative", "positive")
    return (
        np.where(edges["signed"].ne(False), of_means, "no sign") if "signed" in edges else of_means
    )


def is_small(edges: pd.DataFrame, criteria: Criteria) -> NDArray[np.bool_]:
    """Which rows are present, with a mean standardised weight within the negligible size."""
    if "mean" not in edges:
        return np.zeros(len(edges), bool)
    is_within = edges["mean"].abs() < criteria.negligible_size
    return np.asarray(is_within & (edges["verdict"] == "present"))


def is_standardized(scale: object) -> bool:
    """Whether `scale` is "standardized" rather than "weight". No other is accepted."""
    return choice("scale", scale, "weight", "standardized") == "standardized"


def pairs_with(network: Network, scale: str) -> NDArray[np.intp]:
    """The numbers of the pairs that have a scale."""
    discrete = np.array([variable.kind != "continuous" for variable in network.posterior.variables])
    members = {"log_odds": discrete, "partial_correlation": ~discrete}.get(scale, discrete | True)
    has_scale = members[network.pairs.first] & members[network.pairs.second]
    return np.flatnonzero(has_scale & (network.signed | (scale != "log_odds")))


def weights(network: Network, scale: Scale) -> pd.DataFrame:
    """The estimates of the pairs that have a scale, by number; of several weights, the first."""
    numbers = pairs_with(network, choice("scale", scale, *network.posterior.SCALES))
    if not len(numbers):
        raise ValueError(f"{_NEEDS[scale]}, which this fit lacks.")
    if scale == "log_odds":
        index = pd.RangeIndex(len(network.pairs)).take(numbers)
        return pd.DataFrame(_core.log_odds(network.posterior.core, network.name), index)
    return network.estimates(scale != "weight").iloc[numbers]


def matrix(network: Network, scale: Scale) -> pd.DataFrame:
    """The posterior means, with NaN for pairs that lack a scale. Several weights are stacked."""
    pairs = network.pairs
    if network.has_one_weight:
        means = pairs.matrix(weights(network, scale)["mean"].reindex(range(len(pairs))))
    else:
        layers = network.posterior.schema.indexes(network.block)[1]
        stacked = network.estimates(is_standardized(scale))["mean"].to_numpy()
        matrices = map(pairs.matrix, stacked.reshape(len(layers), -1))
        means = pd.concat(matrices, keys=layers, names=[layers.name, None])
    means.attrs["scale"] = network.scale_name(_NAMES[scale])
    return means


def verdicts(evidence: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    """The columns of `Posterior.evidence` that an edge table shows."""
    columns = ["inclusion_probability", "bf", "log_bf", "se_rb", "verdict", "fragile", "rough"]
    shown = EvidenceTable(evidence[columns]).rename(columns={"se_rb": "log_bf_mcse"})
    return with_conclusions(wording, shown)


def table(
    network: Network, criteria: Criteria = Criteria(), scale: Scale = "standardized"
) -> pd.DataFrame:
    """As `Fit.edges`, but with evidence only from indicators, and a weight only if it has one."""
    found = weights(network, scale)
    ends = {end: pd.Series(names) for end, names in network.pairs.ends.items()}
    evidence: Any = verdicts(network.evidence(criteria), network.wording) if network.family else {}
    columns = {**ends, **found[ESTIMATES], **evidence, **found[["ess", "rhat"]]}
    edges = (EvidenceTable if network.family else pd.DataFrame)(columns, index=found.index)
    if not (signed := network.signed).all():
        edges.insert(2, "signed", signed[found.index])
    if not network.has_one_weight:
        edges = edges.drop(columns=[*ESTIMATES, "ess", "rhat"])
    return on_scale(edges, network.scale_name(_NAMES[scale]))


def strongest_first(network: Network, criteria: Criteria) -> pd.DataFrame:
    """The standardised `table` by the size of the weight or, without one, by the evidence."""
    edges = table(network, criteria)
    sizes = edges["mean"].abs() if network.has_one_weight else edges["log_bf"]
    return edges.loc[sizes.sort_values(ascending=False, kind="stable").index]


def indicators(posterior: Posterior, criteria: Criteria = Criteria()) -> pd.DataFrame:
    """A row for every indicator, with its `network` if several are tested.

    One that is of a variable has that as both `a` and `b`.
    """
    tables, names, networks = {}, posterior.pairs.names, posterior.tested
    for network in networks:
        of_pairs, *of_variables = network.families
        tables[of_pairs] = table(network, criteria, "weight")
        for family in of_variables:
            found = verdicts(posterior.evidence(family, criteria), network.wording)
            tables[family] = found.assign(a=names, b=names)
        for family in network.families if len(networks) > 1 else ():
            tables[family].insert(0, "network", network.title)
    return pd.concat([tables[family] for family in posterior.schema.families], ignore_index=True)


def labels(posterior: Posterior) -> pd.Index:
    """The label of every indicator, such as "age – income".

    That of a variable also says what is tested, and that of one of several networks names it.
    """
    schema, networks = posterior.schema, posterior.tested
    asides = {network.family: network.title for network in networks if len(networks) > 1}
    for network in networks:
        asides.update(network.wording.by_variable.items())
    found = [
        f"{label} ({asides[family]})" if family in asides else label
        for family in schema.families
        for label in schema.indexes(family)[0]
    ]
    return pd.Index(found, name="edge")
