"""The nearest output profiles: the rows about which the pool said most nearly the same.

The distance is Euclidean, over all members' probabilities.
"""

import numpy as np

from models.arrays import CodeMatrix, Cube, IndexMatrix, Matrix
from models.neighbours import Points
from models.plain import Plain
from models.selection.bits import Bits, nearest_answers, pack_answers
from models.selection.dsel import Dsel

# Up to this share of uncertain answers, counting bits beats a search among points.
FEW = 0.05


def profile_index(codes: CodeMatrix, profiles: Matrix) -> "Certain | Graded":
    classes = profiles.shape[1]
    if (codes >= classes).mean() <= FEW:
        return Certain(codes=codes, profiles=profiles, bits=pack_answers(codes, classes))
    return Graded(points=Points(points=flattened(profiles[codes])))


def search_cost(dsel: Dsel) -> float:
    """Rough seconds per row."""
    return len(dsel) * 3e-9 + dsel.profiles.size * 3e-11


def flattened(probabilities: Cube) -> Matrix:
    """The members side by side. Of two classes the first says it all."""
    rows, members, classes = probabilities.shape
    kept = probabilities[:, :, :1] if classes == 2 else probabilities
    return np.ascontiguousarray(kept.reshape(rows, members * kept.shape[2]))


class Graded(Plain):
    points: Points

    def nearest(self, probabilities: Cube, k: int) -> tuple[IndexMatrix, Matrix]:
        # A member may overflow to NaN on an absurd row, which the search must not meet.
        found, distances = self.points.nearest(np.fmax(flattened(probabilities), 0), k)
        return found, distances * (np.sqrt(2) if probabilities.shape[2] == 2 else 1)


class Certain(Plain):
    """For pools like full-grown trees, whose profiles are long, mostly 0 or 1, and often tied."""

    codes: CodeMatrix
    profiles: Matrix
    bits: Bits

    def nearest(self, probabilities: Cube, k: int) -> tuple[IndexMatrix, Matrix]:
        return nearest_answers(probabilities, k, self.codes, self.profiles, self.bits)
