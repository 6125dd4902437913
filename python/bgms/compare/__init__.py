"""The comparison of groups: all that it adds to the general layers, which know nothing of it."""

from bgms.compare.comparison import Comparison
from bgms.compare.fitting import bgm_compare
from bgms.compare.posterior import ComparisonPosterior

__all__ = ["Comparison", "ComparisonPosterior", "bgm_compare"]
