"""Networks whose weights change with some covariates, which are called moderators."""

from bgms.moderators.fit import ModeratedFit
from bgms.moderators.posterior import ModeratedPosterior

__all__ = ["ModeratedFit", "ModeratedPosterior"]
