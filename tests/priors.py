"""Priors that no constant of the data enters, under which simple references can be computed."""

import bgms

PLAIN = {
    "interaction_prior": bgms.normal_prior(),
    "threshold_prior": bgms.beta_prime_prior(),
    "means_prior": bgms.normal_prior(),
    "edge_prior": bgms.bernoulli_prior(),
    "margins": "gaussian",
}
