"""Dense arithmetic in a fixed order: BLAS gives other last bits for one row than for a batch."""

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, Vector
from ordsel.kernels.compiler import kernel


@kernel
def all_finite(X: Matrix) -> bool:
    values, found = X.ravel(), 0
    for i in range(len(values)):
        found += abs(values[i]) < np.inf
    return found == len(values)


@kernel
def mix(values: Cube, weights: Vector) -> Matrix:
    """The sum over members of weights[member] * values[row, member]."""
    rows, members, width = values.shape
    out = np.zeros((rows, width))
    for row in range(rows):
        for member in range(members):
            for j in range(width):
                out[row, j] += weights[member] * values[row, member, j]
    return out


@kernel
def squared_distances(X: Matrix, centres: Matrix) -> Matrix:
    """The sum over features of (x - centre)^2. `centres` is features x centres.

    Four features at a time go over all rows, so that their part of `centres` stays in the cache.
    """
    features, count = centres.shape
    out = np.zeros((len(X), count))
    for i in range(0, features - 3, 4):
        for row in range(len(X)):
            a, b, c, d = X[row, i], X[row, i + 1], X[row, i + 2], X[row, i + 3]
            for j in range(count):
                first = (a - centres[i, j]) ** 2 + (b - centres[i + 1, j]) ** 2
                out[row, j] += first + ((c - centres[i + 2, j]) ** 2 + (d - centres[i + 3, j]) ** 2)
    for i in range(features - features % 4, features):
        for row in range(len(X)):
            a = X[row, i]
            for j in range(count):
                out[row, j] += (a - centres[i, j]) ** 2
    return out


@kernel
def gaussian_scores(X: Matrix, means: Matrix, variances: Matrix, bias: Vector) -> Matrix:
    """bias - the sum over features of (x - mean)^2 / (2 variance), for each class."""
    out = np.empty((len(X), len(bias)))
    for row in range(len(X)):
        for j in range(len(bias)):
            total = 0.0
            for i in range(X.shape[1]):
                total += (X[row, i] - means[j, i]) ** 2 / variances[j, i]
            out[row, j] = bias[j] - total / 2
    return out


@kernel
def duel_scores(similarity: Matrix, duals: Matrix, starts: Indices, bias: Vector) -> Matrix:
    """A one-against-one SVM's score for each class, as scikit-learn defines it.

    With two classes it is the signed margin. With more it is the duels won, plus the summed
    margins squeezed into (-1/3, 1/3). Class c owns the support vectors from `starts[c]`.
    """
    classes = len(starts) - 1
    out = np.zeros((len(similarity), classes))
    pulls = np.empty((classes, classes - 1))
    margins = np.empty(classes)
    for row in range(len(similarity)):
        pulls[:] = 0.0
        margins[:] = 0.0
        for c in range(classes):
            for vector in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):
                for rival in range(classes - 1):
                    pulls[c, rival] += similarity[row, vector] * duals[vector, rival]
        duel = 0
        for a in range(classes):
            for b in range(a + 1, classes):
                margin = pulls[a, b - 1] + pulls[b, a] + bias[duel]
                margins[a] += margin
                margins[b] -= margin
                out[row, b if margin < 0 else a] += 1
                duel += 1
        for c in range(classes):
            squeezed = margins[c] / (3 * (abs(margins[c]) + 1))
            out[row, c] = margins[c] if classes == 2 else out[row, c] + squeezed
    return out


@kernel
def leads(probabilities: Matrix, ordered: bool) -> Vector:
    """How far each row is from another label, from 0 to 1.

    That is the gap between its two highest probabilities or, for ordered classes, the least gap
    between the two sides of a cut.
    """
    out = np.empty(len(probabilities))
    for row in range(len(out)):
        first, second, below, least = 0.0, 0.0, 0.0, 1.0
        for j in range(probabilities.shape[1]):
            value = probabilities[row, j]
            first, second = max(first, value), max(second, min(first, value))
            below += value
            least = min(least, abs(2 * below - 1))
        out[row] = least if ordered else first - second
    return out
