"""From the cuts' probabilities L to the classes'. `cuts[row, i, 1]` is L[i]."""

import numpy as np

from ordsel.core.arrays import Cube, IndexMatrix, Matrix
from ordsel.kernels.compiler import kernel


@kernel
def path_products(cuts: Cube, sides: IndexMatrix) -> Matrix:
    """For each class, the product of L where its side is -1 and of 1 - L where it is 1."""
    out = np.ones((len(cuts), len(sides)))
    for row in range(len(cuts)):
        for cut in range(cuts.shape[1]):
            low = min(cuts[row, cut, 1], 1.0)
            for c in range(len(sides)):
                if sides[c, cut]:
                    out[row, c] *= low if sides[c, cut] < 0 else 1 - low
    return out


@kernel
def monotone_steps(cuts: Cube) -> Matrix:
    """The steps of the mean of L's running maximum from the left and minimum from the right."""
    rows, count, _ = cuts.shape
    out = np.empty((rows, count + 1))
    for row in range(rows):
        lower = 1.0
        for cut in range(count - 1, -1, -1):
            lower = out[row, cut] = min(lower, cuts[row, cut, 1])
        upper = below = 0.0
        for cut in range(count):
            upper = min(max(upper, cuts[row, cut, 1]), 1.0)
            cumulative = (out[row, cut] + upper) / 2
            out[row, cut], below = cumulative - below, cumulative
        out[row, count] = 1 - below
    return out


@kernel
def rescale(scores: Matrix) -> None:
    """Divide each row by its sum, in place."""
    for row in range(len(scores)):
        total = 0.0
        for c in range(scores.shape[1]):
            total += scores[row, c]
        for c in range(scores.shape[1] if total != 1 else 0):
            scores[row, c] /= total
