"""Priors on parameters and on the graph."""

from bgms.priors.base import Prior
from bgms.priors.blocks import sample_sbm_prior
from bgms.priors.edge import bernoulli_prior, beta_bernoulli_prior, encode_edge_prior, sbm_prior
from bgms.priors.parameter import (
    beta_prime_prior,
    cauchy_prior,
    encode_parameter_prior,
    normal_prior,
    pseudo_row_prior,
)
from bgms.priors.precision import (
    GRAPH_PRIORS,
    encode_precision_prior,
    exponential_prior,
    gamma_prior,
)

__all__ = [
    "GRAPH_PRIORS",
    "Prior",
    "bernoulli_prior",
    "beta_bernoulli_prior",
    "beta_prime_prior",
    "cauchy_prior",
    "encode_edge_prior",
    "encode_parameter_prior",
    "encode_precision_prior",
    "exponential_prior",
    "gamma_prior",
    "normal_prior",
    "pseudo_row_prior",
    "sample_sbm_prior",
    "sbm_prior",
]
