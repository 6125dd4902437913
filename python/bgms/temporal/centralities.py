"""The strengths that the report and the tables of a fit over time list."""

import pandas as pd

from bgms.results import centrality
from bgms.results.centrality import Measure, Sum
from bgms.temporal.posterior import TemporalPosterior

_STRENGTHS: tuple[tuple[str, str, Measure], ...] = (
    ("Out-strength", "temporal", "out_strength"),
    ("In-strength", "temporal", "in_strength"),
    ("Contemporaneous strength", "contemporaneous", "strength"),
    ("Between-person strength", "between", "strength"),
)


def strengths(posterior: TemporalPosterior) -> dict[str, pd.DataFrame]:
    """By heading, for the networks that the fit has."""
    networks = posterior.networks
    return {
        heading: centrality.summary(networks[name], Sum(measure, None, "standardized"))
        for heading, name, measure in _STRENGTHS
        if name in networks
    }
