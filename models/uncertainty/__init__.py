"""Calibrated probabilities and conformal sets, both learnt from held-out answers."""

from models.uncertainty.calibration import Calibration, Recalibrated, Scaling
from models.uncertainty.conformal import Conformal

__all__ = ["Calibration", "Conformal", "Recalibrated", "Scaling"]
