"""What a report shows of a version's reasons."""

import numpy as np

from ordsel.evaluation.importance import SECONDS
from ordsel.features import Labelled
from ordsel.model import FittedModel
from ordsel_server.evaluation.schemas import ReasonSize

FEWEST_ROWS, MOST_ROWS = 20, 200
# A model for which even the fewest rows would take longer, as estimated, shows none.
MOST_SECONDS = 20


def reason_sizes(model: FittedModel, data: Labelled, seed: int) -> list[ReasonSize]:
    """Over a sample of the training rows, the largest first."""
    cost = model.cost_of(["reasons"])
    if model.reference is None or FEWEST_ROWS * cost > MOST_SECONDS:
        return []
    weight = np.ones(len(data.y)) if data.weight is None else data.weight
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weight))
    rows = rows[: int(np.clip(SECONDS / cost, FEWEST_ROWS, MOST_ROWS))]
    reasons = model.reasons(model.encoder.from_frame(data.frame[rows]).X)
    sizes = [
        ReasonSize(feature=feature, size=np.average(np.abs(own), weights=weight[rows]))
        for feature, own in reasons.contributions.items()
    ]
    return sorted(sizes, key=lambda one: -one.size)
