"""What a fit gives the user."""

from bgms.results.fit import Fit
from bgms.results.summary import Summary

__all__ = ["Fit", "Summary"]
