"""A table for each kind of quantity of a temporal fit, with its diagnostics."""

import pandas as pd

from bgms.results import summary
from bgms.results.tables import Summary
from bgms.temporal import effects
from bgms.temporal.posterior import TemporalPosterior

_TITLES = {
    "temporal": "Standardised temporal weights, zeros included",
    "contemporaneous": "Contemporaneous partial correlations, zeros included",
    "between": "Between-person partial correlations, zeros included",
    "parameter": "Every parameter as it was sampled, in the units of the scores",
    "trend": "Trends",
    "covariate_effect": "Covariate effects",
    "indicator": "Edge inclusion",
    "edge_prior": "What the edge priors learned",
}


def tables(posterior: TemporalPosterior) -> Summary:
    networks = posterior.networks
    found = {name: summary.labelled(posterior, x.block, True) for name, x in networks.items()}
    blocks = {name: _by_entry(posterior, name) for name in posterior.schema.blocks}
    found["parameter"] = pd.concat(blocks, names=["block", "entry"])
    if posterior.options["trends"]:
        found["trend"] = effects.trends(posterior).set_index(["variable", "term"])
    selected = list(networks) if posterior.selects else []
    return summary.finished(
        posterior,
        found,
        selected,
        "edge_prior",
        _TITLES | posterior.change_titles,
        effects.covariate_effects,
    )


def _by_entry(posterior: TemporalPosterior, block: str) -> pd.DataFrame:
    """The estimates of a block, with one label for each, however many dimensions it has."""
    table = summary.labelled(posterior, block)
    labels = (x[::-1] if isinstance(x, tuple) else (x,) for x in table.index)
    return table.set_axis([", ".join(map(str, label)) for label in labels])
