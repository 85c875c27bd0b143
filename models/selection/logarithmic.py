"""The logarithmic competence measure (Woloszynski and Kurzynski, 2009)."""

from dataclasses import dataclass

import numpy as np

from models.arrays import (
    Indices,
    Matrix,
    Vector,
)
from models.selection.potential import PotentialSelection, support


@dataclass(eq=False, repr=False)
class Logarithmic(PotentialSelection):
    """The members that beat a random guess vote, judged by the true classes' probabilities."""

    def _source(self, probabilities: Matrix, true: Indices) -> Vector:
        """2 * p^(log 2 / log classes) - 1."""
        power = 1 / np.log2(probabilities.shape[1])
        return np.asarray(2 * support(probabilities, true) ** power - 1)
