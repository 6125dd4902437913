"""How the verdicts depend on the scale of the slab.

`refits` knows the fits of `bgms.bgm`. The other modules serve any model that has indicators.
"""

from bgms.results.sensitivity.curves import ScaleFit, Study
from bgms.results.sensitivity.result import Sensitivity

__all__ = ["ScaleFit", "Sensitivity", "Study"]
