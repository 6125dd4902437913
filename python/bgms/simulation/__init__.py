"""Draws that need no data: from priors, and from a network that the user writes down."""

from bgms.simulation.blocks import sample_sbm_prior
from bgms.simulation.graphs import sample_graph_prior
from bgms.simulation.mrf import simulate_mrf
from bgms.simulation.precision import sample_ggm_prior
from bgms.simulation.study import power
from bgms.simulation.zratio import log_zratio

__all__ = [
    "log_zratio",
    "power",
    "sample_ggm_prior",
    "sample_graph_prior",
    "sample_sbm_prior",
    "simulate_mrf",
]
