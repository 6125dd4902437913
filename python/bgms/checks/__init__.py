"""Checks of a fit, whose results can draw themselves."""

from bgms.checks.calibration import Calibration
from bgms.checks.predictive import PredictiveCheck
from bgms.checks.sensitivity import Sensitivity

__all__ = ["Calibration", "PredictiveCheck", "Sensitivity"]
