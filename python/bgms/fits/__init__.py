"""What users hold: thin fronts, each with one `Posterior` that a longer run can replace."""

from bgms.fits.network import Fit
from bgms.fits.run import warn_of

__all__ = ["Fit", "warn_of"]
