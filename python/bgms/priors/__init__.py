"""Priors on parameters and on the graph."""

from bgms.priors.base import Prior
from bgms.priors.edge import bernoulli_prior, encode_edge_prior
from bgms.priors.parameter import (
    beta_prime_prior,
    cauchy_prior,
    encode_parameter_prior,
    normal_prior,
)

__all__ = [
    "Prior",
    "bernoulli_prior",
    "beta_prime_prior",
    "cauchy_prior",
    "encode_edge_prior",
    "encode_parameter_prior",
    "normal_prior",
]
