"""A table for each kind of quantity, with Monte Carlo errors and convergence diagnostics."""

import pandas as pd

from bgms import _core
from bgms.posterior import Posterior
from bgms.results import continuous, design, differences, edges, text
from bgms.results.edges import STANDARDIZED, WEIGHT, scale_name
from bgms.results.tables import Summary

# These describe a quantity that is sometimes absent.
_PARTIAL = ["mean_included", "share_incl"]
_TITLES = {
    "main": "Main effects",
    "standardized": "Standardised weights, zeros included",
    "pairwise": "Edge weights, zeros included",
    "precision": "Precision matrix",
    "residual_variance": "Residual variances",
    "partial_correlation": "Partial correlations, zeros included",
    "indicator": "Edge inclusion",
    "edge_prior": "What the edge prior learned",
}


def of_network(posterior: Posterior) -> Summary:
    tables = _blocks(posterior, "")
    if continuous.DIAGONAL in posterior.schema.blocks:
        tables |= continuous.Continuous(posterior).tables()
    selected = ["standardized", "pairwise", "partial_correlation"] if posterior.selects else []
    return _finished(posterior, tables, selected, "edge_prior", _TITLES)


def of_comparison(posterior: Posterior) -> Summary:
    tables = _blocks(posterior, "baseline_")
    tables |= {f"{name}_diff": table for name, table in _blocks(posterior, "").items()}
    if "main_diff" in tables:
        marks = differences.prior_driven(posterior, posterior.groups) * (len(posterior.groups) - 1)
        tables["main_diff"] = tables["main_diff"].assign(prior_driven=marks)
    selected = ["standardized_diff", "pairwise_diff"] if posterior.selects else []
    selected += ["main_diff"] * ("main_indicator" in posterior.schema.families)
    titles = {
        "main": "Baseline main effects",
        "standardized": "Baseline standardised weights",
        "pairwise": "Baseline weights",
        "main_diff": f"Differences: {scale_name(posterior, 'main effects')}",
        "standardized_diff": f"Differences, zeros included: {scale_name(posterior, STANDARDIZED)}",
        "pairwise_diff": f"Differences, zeros included: {scale_name(posterior, WEIGHT)}",
        "indicator": "Whether the groups differ",
        "difference_prior": "What the prior of the differences learned",
    }
    return _finished(posterior, tables, selected, "difference_prior", titles)


def labelled(posterior: Posterior, block: str, standardized: bool = False) -> pd.DataFrame:
    """The estimates of a block, by their labels."""
    indexes = posterior.schema.indexes(block)[::-1]
    index = pd.MultiIndex.from_product(indexes) if len(indexes) > 1 else indexes[0]
    return posterior.estimates(block, standardized).set_axis(index)


def learned(posterior: Posterior) -> pd.DataFrame:
    """A summary of θ or of the number of occupied blocks; empty if the fit has neither."""
    names, columns = _core.hyperparameter_estimates(posterior.core)
    return pd.DataFrame(columns, index=pd.Index(names, name="parameter")).drop(columns=_PARTIAL)


def _blocks(posterior: Posterior, prefix: str) -> dict[str, pd.DataFrame]:
    sources = {"main": "main", "standardized": "pairwise", "pairwise": "pairwise"}
    return {
        name: labelled(posterior, prefix + block, name == "standardized")
        for name, block in sources.items()
        if prefix + block in posterior.schema.blocks
    }


def _finished(
    posterior: Posterior,
    tables: dict[str, pd.DataFrame],
    selected: list[str],
    prior: str,
    titles: dict[str, str],
) -> Summary:
    tables = {
        name: own if name in selected else own.drop(columns=_PARTIAL)
        for name, own in tables.items()
    }
    if posterior.data.design.covariates:
        effects = design.covariate_effects(posterior).drop(columns=["covariate", "level"])
        tables["covariate_effect"] = effects.set_index(list(effects.loc[:, :"term"]))
        titles = titles | {"covariate_effect": "Covariate effects, in the units of the data"}
    if posterior.selects:
        evidence = pd.concat(posterior.evidence(family=name) for name in posterior.schema.families)
        evidence = evidence.set_axis(edges.terms(posterior).index)
        tables["indicator"] = edges.with_conclusions(posterior, evidence)
    if len(table := learned(posterior)):
        tables[prior] = table
    return Summary(text.heading(posterior), tables, titles)
