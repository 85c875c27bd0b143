"""One pass over a request's cells, which fills in the missing and counts the unusual."""

import math

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.compiler import helper, kernel

LARGEST = 1e150  # models square their inputs
# The codes of categories that are not among the levels.
UNKNOWN, BLANK = -1, -2
KINDS = ("missing", "low", "high", "unseen")
# The columns of `counts`, which has a row for each feature. An extreme value counts in two.
COUNTED = (*KINDS, "extremely low", "extremely high")
MISSING, _LOW, _HIGH, _UNSEEN, _EXTREMELY_LOW, _EXTREMELY_HIGH = range(len(COUNTED))


@helper
def _bent(value: float, low: float, high: float, width: float) -> float:
    """The value itself from `low` to `high`, and beyond them the logarithm of a logarithm."""
    edge = min(max(value, low), high)
    beyond = width * math.log1p(math.log1p(min(abs(value - edge) / width, 1e300)))
    return edge + math.copysign(beyond, value - edge)


@kernel
def bend(values: Vector, low: float, high: float, width: float) -> None:
    """In place."""
    for i, value in enumerate(values):
        values[i] = _bent(value, low, high, width)


@kernel
def scale(values: Matrix, columns: Matrix, counts: IndexMatrix) -> int:
    """`(bent - centre) / spread`, in place. Stops at a value too large, and gives its position.

    A row of `columns` is fill, centre, spread, the usual range, the extremes, whether zero is
    usual, and the bend.
    """
    width = len(columns)
    for i in range(len(values)):
        for j in range(width):
            value, centre, spread = values[i, j], columns[j, 1], columns[j, 2]
            if math.isnan(value):
                value = columns[j, 0]
                counts[j, MISSING] += 1
            elif not columns[j, 3] <= value <= columns[j, 4] and (value != 0 or not columns[j, 7]):
                counts[j, _LOW if value < columns[j, 3] else _HIGH] += 1
                if value != 0:
                    counts[j, _EXTREMELY_LOW] += value < columns[j, 5]
                    counts[j, _EXTREMELY_HIGH] += value > columns[j, 6]
            if not columns[j, 8] <= value <= columns[j, 9] and abs(value) <= LARGEST:
                value = _bent(value, columns[j, 8], columns[j, 9], columns[j, 10])
            if abs(value / 2 - centre / 2) > LARGEST / 2 * min(spread, 1.0):
                return i * width + j
            values[i, j] = (value - centre) / spread
    return -1


@kernel
def fill_codes(codes: IndexMatrix, fill: Indices, counts: IndexMatrix) -> None:
    """In place. The categories have the last rows of `counts`."""
    first = len(counts) - len(fill)
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            if codes[i, j] == BLANK:
                codes[i, j] = fill[j]
                counts[first + j, MISSING] += 1
            elif codes[i, j] == UNKNOWN:
                counts[first + j, _UNSEEN] += 1


@kernel
def lay_out(
    values: Matrix, places: Indices, codes: IndexMatrix, starts: Indices, width: int
) -> Matrix:
    """The values at their places, and a 1 for each known code, counted from its column's start."""
    out = np.zeros((len(values), width))
    for i in range(len(values)):
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                out[i, np.uint64(starts[j] + codes[i, j])] = 1
        for j in range(len(places)):
            out[i, np.uint64(places[j])] = values[i, j]
    return out
