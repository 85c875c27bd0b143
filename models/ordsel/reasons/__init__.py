"""Why a row got its answer: each feature's Shapley contribution, beside some typical rows."""

from ordsel.reasons.reference import Reference
from ordsel.reasons.shapley import Reasons, cost_of_reasons, find_reasons

__all__ = ["Reasons", "Reference", "cost_of_reasons", "find_reasons"]
