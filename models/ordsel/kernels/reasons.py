"""Mix rows with typical rows, and add up what each feature changes."""

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.compiler import kernel


@kernel
def mixtures(
    X: Matrix,
    typical_rows: Matrix,
    ranks: IndexMatrix,
    order: Indices,
    size: Indices,
    typical: Indices,
) -> Matrix:
    """Each row of X under each coalition, row after row. `ranks` has a rank for each column."""
    out = np.empty((len(X) * len(order), X.shape[1]))
    for i in range(len(X)):
        for c in range(len(order)):
            own, other, rank, below = X[i], typical_rows[typical[c]], ranks[order[c]], size[c]
            mixture = out[i * len(order) + c]
            for j in range(len(mixture)):
                joined, absent = own[j], other[j]
                mixture[j] = joined if rank[j] < below else absent
    return out


@kernel
def sum_steps(worth: Matrix, steps: IndexMatrix, weights: Vector, features: int) -> Matrix:
    """out[row, feature] = the sum over its steps of weight * (worth after - worth before)."""
    out = np.zeros((len(worth), features))
    for i in range(len(worth)):
        for s in range(len(steps)):
            out[i, steps[s, 0]] += weights[s] * (worth[i, steps[s, 2]] - worth[i, steps[s, 1]])
    return out
