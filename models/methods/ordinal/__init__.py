"""The methods for ordered classes, as a request names them."""

from models.methods.base import Method
from models.methods.ordinal.decomposed import (
    ContinuationRatio,
    FrankHall,
    FrankHallMonotone,
    FrankHallTree,
)
from models.methods.ordinal.thresholded import (
    AllThreshold,
    ImmediateThreshold,
    ProportionalOdds,
    ThresholdRegression,
)

METHODS: list[type[Method]] = [
    FrankHall,
    FrankHallMonotone,
    FrankHallTree,
    ContinuationRatio,
    ProportionalOdds,
    AllThreshold,
    ImmediateThreshold,
    ThresholdRegression,
]
