"""Class weights as row weights."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from models.arrays import Indices, Vector
from models.training import Refusal

ClassWeight = Literal["balanced"] | Sequence[float] | None


def row_weights(positions: Indices, weight: Vector | None, by_class: ClassWeight) -> Vector | None:
    """Each row's weight times its class's. "balanced" shares the total equally among classes."""
    if by_class is not None:
        if isinstance(by_class, str):
            totals = np.bincount(positions, weight)
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1)
        else:
            factors = np.array(by_class, float)
        weight = factors[positions] * (1 if weight is None else weight)
    if np.count_nonzero(np.bincount(positions, weight)) < 2:
        which = "rows" if weight is None else "rows with a weight above zero"
        raise Refusal(f"The {which} hold only one class; at least two are needed.")
    return weight
