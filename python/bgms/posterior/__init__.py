"""A posterior as a value. Every result is a function of it, or of one of its networks."""

from bgms.posterior.labels import Pairs
from bgms.posterior.network import Network, Wording
from bgms.posterior.schema import Schema
from bgms.posterior.value import VERDICTS, Draws, Posterior, RowCounts

__all__ = ["VERDICTS", "Draws", "Network", "Pairs", "Posterior", "RowCounts", "Schema", "Wording"]
