"""Predictions, simulated data, and checks of a model against data."""

from bgms.results.predictive.calibration import Calibration
from bgms.results.predictive.check import PredictiveCheck
from bgms.results.predictive.methods import Predictive
from bgms.results.predictive.mrf import simulate_mrf

__all__ = ["Calibration", "Predictive", "PredictiveCheck", "simulate_mrf"]
