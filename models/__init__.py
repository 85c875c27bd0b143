"""Ordinal classifiers and dynamic selection, as scikit-learn estimators."""

from models.ordinal.binarizer import FHLabelBinarizer
from models.ordinal.frank_hall import (
    FrankAndHallClassifier,
    FrankAndHallMonotoneClassifier,
    FrankAndHallTreeClassifier,
)
from models.ordinal.qtree import QTree
from models.selection.a_posteriori import APosteriori

__all__ = [
    "APosteriori",
    "FHLabelBinarizer",
    "FrankAndHallClassifier",
    "FrankAndHallMonotoneClassifier",
    "FrankAndHallTreeClassifier",
    "QTree",
]
