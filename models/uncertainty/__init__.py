"""Calibrated probabilities and conformal sets, both learnt from held-out answers."""

from models.uncertainty.calibration import Calibration, Recalibrated
from models.uncertainty.conformal import Conformal

__all__ = ["Calibration", "Conformal", "Recalibrated"]
