"""A table for each kind of quantity, with Monte Carlo errors and convergence diagnostics."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from bgms import _core
from bgms.posterior import Network, Posterior
from bgms.results import continuous, design, edges, text
from bgms.results.bayes_factors import EvidenceTable
from bgms.results.tables import Summary

# These describe a quantity that is sometimes absent.
_PARTIAL = ["mean_included", "share_incl"]
TITLES = {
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
    tables = parameter_tables(posterior.network, "main")
    if continuous.DIAGONAL in posterior.schema.blocks:
        tables |= continuous.Continuous(posterior).tables()
    selected = ["standardized", "pairwise", "partial_correlation"] if posterior.selects else []
    return finished(posterior, tables, selected, "edge_prior", TITLES)


def labelled(posterior: Posterior, block: str, standardized: bool = False) -> pd.DataFrame:
    """The estimates of a block, by their labels."""
    indexes = posterior.schema.indexes(block)[::-1]
    index = pd.MultiIndex.from_product(indexes) if len(indexes) > 1 else indexes[0]
    return posterior.estimates(block, standardized).set_axis(index)


def learned(posterior: Posterior) -> pd.DataFrame:
    """A summary of θ or of the number of occupied blocks; empty if the fit has neither."""
    names, columns = _core.hyperparameter_estimates(posterior.core)
    return pd.DataFrame(columns, index=pd.Index(names, name="parameter")).drop(columns=_PARTIAL)


def parameter_tables(network: Network, main: str) -> dict[str, pd.DataFrame]:
    """The tables of a network's weights, and of its block of `main` effects if that exists."""
    blocks = {"main": main, "standardized": network.block, "pairwise": network.block}
    return {
        name: labelled(network.posterior, block, name == "standardized")
        for name, block in blocks.items()
        if block in network.posterior.schema.blocks
    }


def finished(
    posterior: Posterior,
    tables: dict[str, pd.DataFrame],
    selected: list[str],
    prior: str,
    titles: dict[str, str],
    covariate_effects: Callable[[Any], pd.DataFrame] = design.covariate_effects,
) -> Summary:
    """Adds the covariates, the indicators and their `prior`. The `selected` tables have zeros."""
    tables = {
        name: table if name in selected else table.drop(columns=_PARTIAL, errors="ignore")
        for name, table in tables.items()
    }
    if posterior.data.design.covariates:
        effects = covariate_effects(posterior).drop(columns=["covariate", "level"])
        tables["covariate_effect"] = effects.set_index(list(effects.loc[:, :"term"]))
        titles = {"covariate_effect": "Covariate effects, in the units of the data"} | titles
    if posterior.selects:
        evidence = pd.concat(map(posterior.evidence, posterior.schema.families))
        evidence = EvidenceTable(evidence).set_axis(edges.labels(posterior))
        tables["indicator"] = edges.with_conclusions(posterior.network.wording, evidence)
    if len(table := learned(posterior)):
        tables[prior] = table
    return Summary(text.heading(posterior), tables, titles)
