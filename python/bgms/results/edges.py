"""The weight and the evidence of every pair, on each scale."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from bgms.arguments import choice
from bgms.data import Level
from bgms.posterior import Posterior, term_label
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
_NAMES = dict(
    zip(
        get_args(Scale),
        [WEIGHT, STANDARDIZED, "log odds ratio", "partial correlation"],
        strict=True,
    )
)
_NEEDS = {
    "log_odds": "Log odds ratios need two discrete variables",
    "partial_correlation": "Partial correlations need two continuous variables",
}

# What a verdict means in a comparison.
CONCLUSIONS = {
    "present": "different",
    "negligible": "negligible difference",
    "absent": "equal",
    "forced": "forced to differ",
    "forbidden": "forced to be equal",
}


def said(posterior: Posterior, verdict: str) -> str:
    """A verdict in the words that suit a fit."""
    return CONCLUSIONS.get(verdict, verdict) if posterior.groups else verdict


def with_conclusions(posterior: Posterior, table: pd.DataFrame) -> pd.DataFrame:
    """In a comparison, the table with its `verdict` in words beside it."""
    if posterior.groups:
        words = table["verdict"].cat.rename_categories(lambda own: said(posterior, own))
        table.insert(list(table).index("verdict") + 1, "conclusion", words)
    return table


def on_scale(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    """The table, with its scale in ``attrs`` and in the corner where it prints."""
    table = table.rename_axis(columns=scale)
    table.attrs["scale"] = scale
    return table


def is_standardized(scale: object) -> bool:
    """Which of the two scales that every pair has is asked for."""
    return choice("scale", scale, "weight", "standardized") == "standardized"


def group_name(label: Level) -> str:
    """A number alone would read as a quantity."""
    return label if isinstance(label, str) else f"group {label}"


def qualified(posterior: Posterior, scale: str) -> str:
    """The name of a scale, with a mark if the fit lacks the rows that standardising needs."""
    is_marked = "standardised" in scale and posterior.core.has_uncorrected_scale()
    return f"{scale} (uncorrected: r = 2ω·s·s)" if is_marked else scale


def scale_name(posterior: Posterior, scale: str, ends: Iterable[Level] | None = None) -> str:
    """What a quantity is called: in a comparison, as a contrast or between the given `ends`."""
    scale = qualified(posterior, scale)
    if not posterior.groups:
        return scale
    if ends is None and len(posterior.groups) > 2:
        return f"contrasts of the {scale}"
    group, reference = map(group_name, posterior.groups[::-1] if ends is None else ends)
    return f"{scale}, {group} − {reference}"


def pairs_with(posterior: Posterior, scale: str) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """The numbers of the pairs that have a scale."""
    discrete = np.array([variable.kind != "continuous" for variable in posterior.variables])
    members = {"log_odds": discrete, "partial_correlation": ~discrete}.get(scale, discrete | True)
    return np.flatnonzero(members[posterior.pairs.first] & members[posterior.pairs.second])


def weights(posterior: Posterior, scale: Scale) -> pd.DataFrame:
    """The estimates of the pairs that have a scale, by number; of several contrasts, the first."""
    numbers = pairs_with(posterior, choice("scale", scale, *get_args(Scale)))
    if not len(numbers):
        raise ValueError(f"{_NEEDS[scale]}, which this fit lacks.")
    standardized = scale in ("standardized", "partial_correlation")
    table = posterior.estimates("pairwise", standardized).iloc[numbers]
    return table.assign(**(2 * table[ESTIMATES])) if scale == "log_odds" else table


def matrix(posterior: Posterior, scale: Scale) -> pd.DataFrame:
    """The posterior means, with NaN for the pairs that lack a scale. Contrasts are stacked."""
    pairs = posterior.pairs
    if posterior.schema.blocks["pairwise"].ndim == 1:
        means = pairs.matrix(weights(posterior, scale)["mean"].reindex(range(len(pairs))))
    else:
        contrasts = posterior.schema.indexes("pairwise")[1]
        stacked = posterior.estimates("pairwise", is_standardized(scale))["mean"].to_numpy()
        matrices = map(pairs.matrix, stacked.reshape(len(contrasts), -1))
        means = pd.concat(matrices, keys=contrasts, names=["contrast", None])
    means.attrs["scale"] = scale_name(posterior, _NAMES[scale])
    return means


def verdicts(posterior: Posterior, criteria: Criteria, family: str = "indicator") -> pd.DataFrame:
    columns = ["inclusion_probability", "bf", "log_bf", "se_rb", "verdict", "fragile", "rough"]
    table = posterior.evidence(criteria, family)[columns].rename(columns={"se_rb": "log_bf_mcse"})
    return with_conclusions(posterior, table)


def table(
    posterior: Posterior, criteria: Criteria = Criteria(), scale: Scale = "standardized"
) -> pd.DataFrame:
    """As `Fit.edges`. A pair with several contrasts has no one weight."""
    own = weights(posterior, scale)
    ends = {end: pd.Series(names) for end, names in posterior.pairs.ends.items()}
    columns = {**ends, **own[ESTIMATES], **verdicts(posterior, criteria), **own[["ess", "rhat"]]}
    edges = pd.DataFrame(columns, index=own.index)
    if posterior.schema.blocks["pairwise"].ndim > 1:
        edges = edges.drop(columns=[*ESTIMATES, "ess", "rhat"])
    return on_scale(edges, scale_name(posterior, _NAMES[scale]))


def indicators(posterior: Posterior, criteria: Criteria = Criteria()) -> pd.DataFrame:
    """A row for every indicator: the pairs, and then any variable as both `a` and `b`."""
    edges, (_, *others) = table(posterior, criteria, "weight"), posterior.schema.families
    if not others:
        return edges
    names = posterior.pairs.names
    own = (verdicts(posterior, criteria, family).assign(a=names, b=names) for family in others)
    return pd.concat([edges, *own], ignore_index=True)


def terms(posterior: Posterior) -> pd.DataFrame:
    """The `a` and `b` of every indicator, by its label."""
    ends = indicators(posterior)[["a", "b"]]
    labels = pd.Index(map(term_label, ends["a"], ends["b"]), name="edge")
    return pd.DataFrame({end: ends[end].array for end in ends}, labels)
