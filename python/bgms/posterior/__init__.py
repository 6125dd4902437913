"""A posterior as a value. Every result is a function of its public face."""

from bgms.posterior.labels import Pairs, term_label
from bgms.posterior.schema import Schema
from bgms.posterior.value import VERDICTS, Posterior, RowCounts

__all__ = ["VERDICTS", "Pairs", "Posterior", "RowCounts", "Schema", "term_label"]
