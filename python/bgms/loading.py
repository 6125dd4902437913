"""Opening a saved fit, as the kind of fit that it was."""

from os import PathLike
from typing import Any

from bgms import storage
from bgms.compare import Comparison, ComparisonPosterior
from bgms.fits import Fit
from bgms.moderators import ModeratedFit, ModeratedPosterior
from bgms.posterior import Posterior
from bgms.temporal.fit import TemporalFit
from bgms.temporal.posterior import TemporalPosterior


def load(path: str | PathLike[str]) -> Any:
    """Open a fit that `fit.save` wrote, in this or any earlier version. No code in it is run.

    Raises
    ------
    ValueError
        If the file is not a saved fit, is damaged, or comes from a newer version of bgms.
    """
    saved = storage.load(path, [Posterior, ModeratedPosterior, TemporalPosterior])
    if isinstance(saved, ModeratedPosterior):
        return ModeratedFit(saved)
    if isinstance(saved, TemporalPosterior):
        return TemporalFit(saved)
    if "comparison" in saved.options:
        return Comparison(ComparisonPosterior(saved.core, saved.data, saved.asked, saved.withheld))
    return Fit(saved)
