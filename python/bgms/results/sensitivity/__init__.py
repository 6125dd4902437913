"""How the verdicts depend on the scale of the slab.

`refits` knows networks and comparisons. The other modules serve any model that has indicators.
"""

from bgms.results.sensitivity.curves import ScaleFit, Study
from bgms.results.sensitivity.result import Sensitivity

__all__ = ["ScaleFit", "Sensitivity", "Study"]
