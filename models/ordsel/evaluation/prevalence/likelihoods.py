"""How likely a row's probabilities are in each class: by the model, and by similar held-out rows.

The first is precise where the model is right. The second finds a class that the model underrates
everywhere, but whose rows still get probabilities of their own kind (Moreo, González and del Coz,
"Kernel Density Estimation for Multiclass Quantification", 2024).
"""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from ordsel.core.arrays import Indices, Matrix, Vector, sample_of, slices
from ordsel.evaluation.calibration import FLOOR

# A little sharper than the model's own, probabilities keep the classes further apart.
POWER = 1.25
# The held-out rows that others are compared with: about so many, but so many of each class.
CENTRES, CENTRES_PER_CLASS = 1000, 10
# In standard deviations of the held-out rows.
BANDWIDTH = 0.25
CHUNK_VALUES = 1 << 20


class Likelihoods:
    """`members` is rows x classes: each held-out row's weight, in the column of its class."""

    def __init__(self, held: Matrix, members: Matrix, groups: Indices, usual: Vector) -> None:
        self._usual, self._scale = usual, np.ones(len(usual))
        # Class weights bias a model. Scaled so, it gives each class its share of training rows.
        for _ in range(30):
            self._scale /= np.average(self._by_model(held), axis=0, weights=members @ usual)
        most = max(CENTRES // len(usual), CENTRES_PER_CLASS)
        own = (np.flatnonzero(column) for column in members.T)
        centres = np.concatenate([sample_of(rows, most) for rows in own if len(rows)])
        places = _places(self._by_model(held))
        self._centres, self._members, self._groups = (
            places[centres],
            members[centres],
            groups[centres],
        )
        self._gamma = 1 / (2 * BANDWIDTH**2 * (places.var(axis=0).sum() + 1e-9))

    def __call__(self, probabilities: Matrix, groups: Indices | None = None) -> list[Matrix]:
        """Each is rows x classes. Held-out rows give `groups`, and are not compared with theirs."""
        by_model = self._by_model(probabilities)
        # Far from every centre, the model decides.
        by_rows = 2 * by_model / len(self._centres)
        for rows in slices(len(by_model), CHUNK_VALUES // len(self._centres)):
            others = np.not_equal.outer([-1] if groups is None else groups[rows], self._groups)
            near = rbf_kernel(_places(by_model[rows]), self._centres, self._gamma) * others
            by_rows[rows] += near @ self._members / (others @ self._members + 1e-300)
        return [by_model, by_rows]

    def _by_model(self, probabilities: Matrix) -> Matrix:
        scores = (probabilities + FLOOR) ** POWER * self._scale
        return np.asarray(scores / (scores @ self._usual)[:, None])


def rescaled(values: Matrix) -> Matrix:
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def _places(likelihoods: Matrix) -> Matrix:
    """Distances between these are Hellinger's, in which rare classes count as much as any."""
    return np.sqrt(rescaled(likelihoods))
