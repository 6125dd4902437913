"""Bayesian graphical models for ordinal, continuous and mixed data."""

from bgms import datasets
from bgms.data import read_table
from bgms.errors import BgmsWarning, DataError, DataWarning, SamplerWarning

__all__ = [
    "BgmsWarning",
    "DataError",
    "DataWarning",
    "SamplerWarning",
    "datasets",
    "read_table",
]
