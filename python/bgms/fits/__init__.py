"""What users hold: thin fronts, each with one `Posterior` that a longer run can replace."""

from os import PathLike
from typing import Any

from bgms import storage
from bgms.fits.comparison import Comparison
from bgms.fits.network import Fit
from bgms.fits.shared import warn_of

__all__ = ["Comparison", "Fit", "load", "warn_of"]


def load(path: str | PathLike[str]) -> Any:
    """Open a fit that `fit.save` wrote, in this or any earlier version. No code in it is run.

    Raises
    ------
    ValueError
        If the file is not a saved fit, is damaged, or comes from a newer version of bgms.
    """
    posterior = storage.load(path)
    return Comparison(posterior) if posterior.groups else Fit(posterior)
