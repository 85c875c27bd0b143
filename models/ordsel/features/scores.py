"""The few numbers that stand for a class, which a text or a large category learns to predict."""

import numpy as np

from ordsel.core.arrays import Array, Matrix, Vector

MOST_SCORES = 32
# With ordered classes. More scores help a text, but only widen a category.
MOST_OF_TEXT, MOST_OF_LEVELS = 4, 2


def score_count(classes: int, ordered: bool, text: bool) -> int:
    if ordered or classes == 2:
        return min(classes - 1, MOST_OF_TEXT if text else MOST_OF_LEVELS)
    return min(classes, MOST_SCORES)


def class_scores(shares: Vector, count: int) -> Matrix:
    """A row for each class. Under the classes' `shares`, they have mean 0 and variance 1 in all.

    Ordered classes get a score for each run of cuts: how many of those cuts lie below the class.
    """
    classes = len(shares)
    if count < min(classes, MOST_SCORES):
        above = np.tri(classes, classes - 1, -1)
        scores = np.add.reduceat(above, np.arange(count) * (classes - 1) // count, axis=1)
    elif count == classes:
        scores = np.eye(classes)
    else:
        scores = np.random.default_rng(0).choice([-1.0, 1.0], (classes, count))
    return _standard(scores, shares)


def score_labels(name: str, count: int, kind: str = "score") -> list[str]:
    return [f"{name} ({kind} {number})" for number in range(1, count + 1)]


def is_bounded(values: Array) -> bool:
    """Whether stored numbers are finite, and stay so when models square their products."""
    return bool(np.abs(values).max(initial=0) < 1e50)


def _standard(scores: Matrix, shares: Vector) -> Matrix:
    centred = scores - shares @ scores
    variance = (shares @ centred**2).sum()
    return np.asarray(centred / np.sqrt(variance) if variance > 1e-12 else 0 * centred)
