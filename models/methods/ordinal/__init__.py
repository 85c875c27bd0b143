"""The methods for ordered classes, as a request names them."""

from models.methods.base import Method
from models.methods.ordinal.decomposed import (
    ContinuationRatio,
    FrankHall,
    FrankHallMonotone,
    FrankHallTree,
)
from models.methods.ordinal.selected import MEMBERS, OrdinalSelection
from models.methods.ordinal.thresholded import (
    AllThreshold,
    ImmediateThreshold,
    ProportionalOdds,
    ThresholdRegression,
)

METHODS: list[type[Method]] = [*MEMBERS, OrdinalSelection]

__all__ = [
    "METHODS",
    "AllThreshold",
    "ContinuationRatio",
    "FrankHall",
    "FrankHallMonotone",
    "FrankHallTree",
    "ImmediateThreshold",
    "OrdinalSelection",
    "ProportionalOdds",
    "ThresholdRegression",
]
