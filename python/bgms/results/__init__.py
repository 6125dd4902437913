"""What a fit gives the user."""

from bgms.results.clusters import Clusters
from bgms.results.comparison import Comparison
from bgms.results.fit import Fit
from bgms.results.group_network import GroupNetwork
from bgms.results.summary import Summary

__all__ = ["Clusters", "Comparison", "Fit", "GroupNetwork", "Summary"]
