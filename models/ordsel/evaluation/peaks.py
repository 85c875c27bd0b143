"""Finds the parts of a predictor whose probabilities peak at stored rows.

A caller who climbs such probabilities arrives at the rows. No default set-up has such a part.
"""

import numpy as np

from ordsel.core.arrays import sample_of
from ordsel.frozen.expansion import Expansion
from ordsel.frozen.knn import NeighbourVote
from ordsel.frozen.neighbours import Points
from ordsel.frozen.predictor import Predictor
from ordsel.selection.selector import Selector

# Gamma times the features' total variance. With the gamma "scale" it is about 1.
NARROW_GAMMA = 6


def cause_of_peaks(predictor: Predictor) -> str | None:
    """The setting that makes the probabilities peak, if any does."""
    for part in predictor.parts():
        match part:
            case NeighbourVote(by_distance=True):
                return 'a knn has "weights": "distance"'
            case Selector(mode="weighting" | "hybrid") if part.measure.weighs_by_distance:
                return f'"mode": "{part.mode}" votes by competences that weigh by distance'
            case Expansion(kernel="rbf") if _is_narrow(part):
                return "an svm's `gamma` is so high that each row stands alone"
    return None


def peak_warning(cause: str) -> str:
    return (
        f"The probabilities peak at training rows and so give them away, because {cause}. "
        "A `predict` key gets labels from this model, but no probabilities, competences or "
        "sets. Change that setting, or give trusted callers the `inspect` scope."
    )


def _is_narrow(svm: Expansion) -> bool:
    """Whether the kernel is small beside the table, and beside the gaps between support vectors."""
    vectors = svm.vectors.T
    if len(vectors) < 2 or svm.gamma * vectors.var(axis=0).sum() < NARROW_GAMMA:
        return False
    distinct = Points(points=np.unique(vectors, axis=0))
    gaps = distinct.nearest(sample_of(distinct.points, 256), 2)[1][:, 1]
    return bool(svm.gamma * np.median(gaps) ** 2 > 0.5)
