"""What a fit gives the user."""

from bgms.results.clusters import Clusters
from bgms.results.fit import Fit
from bgms.results.summary import Summary

__all__ = ["Clusters", "Fit", "Summary"]
