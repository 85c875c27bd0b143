"""Shapley contributions of any model, from nothing but its probabilities."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ordsel.core.arrays import Indices, Matrix, Vector, slices
from ordsel.core.decision import Decision, decide
from ordsel.core.validation import as_matrix
from ordsel.kernels.reasons import mixtures, sum_steps
from ordsel.reasons.coalitions import coalitions, count_coalitions
from ordsel.reasons.reference import Reference

# The most that is put to the model at once: in values, and about in seconds.
TURN_VALUES, TURN_SECONDS = 1 << 20, 0.1
# Rough seconds to make a mixture and use its answer, and more for each of its values.
MIXTURE_SECONDS, VALUE_SECONDS = 3e-8, 2e-9


class Reasons(NamedTuple):
    """Each array has a number for each row, and the `contributions` sum to `value - base`.

    `value` is the expected class position, from 0, if the classes are ordered. Otherwise it is the
    probability of the row's label. `base` is the mean of that quantity over the typical rows.
    """

    base: Vector
    value: Vector
    contributions: dict[str, Vector]


def find_reasons(
    probabilities: Callable[[Matrix], Matrix],
    X: Matrix,
    reference: Reference,
    features: Sequence[str],
    *,
    ordered: bool,
    decision: Decision = "mode",
    cost: float = 0,
) -> Reasons:
    """`probabilities` come in class order, and take about `cost` seconds for a row."""
    X, typical = as_matrix(X), reference.rows
    ranks, order, size, against, steps, weights = coalitions(len(features), len(typical))
    ranks = ranks.take(reference.owners, axis=1)
    usual = probabilities(typical)
    turn = int(min(TURN_VALUES / (X.shape[1] + usual.shape[1]), TURN_SECONDS / max(cost, 1e-9)))
    base, value = np.empty((2, len(X)))
    contributions = np.empty((len(X), len(features)))
    for rows in slices(len(X), turn // len(order)):
        own = probabilities(X[rows])
        labels = None if ordered else decide(own, decision)
        value[rows] = _worth(own[:, None], labels)[:, 0]
        base[rows] = _worth(usual.mean(axis=0)[None, None], labels)[:, 0]
        worth = np.empty((len(own), len(order)))
        for some in slices(len(order), turn):
            mixed = mixtures(X[rows], typical, ranks, order[some], size[some], against[some])
            answers = probabilities(mixed).reshape(len(own), -1, own.shape[1])
            worth[:, some] = _worth(answers, labels)
        contributions[rows] = sum_steps(worth, steps, weights, len(features))
    return Reasons(base, value, dict(zip(features, contributions.T, strict=True)))


def cost_of_reasons(reference: Reference, cost: float) -> float:
    """Rough seconds for one row's reasons, if its probabilities take `cost`."""
    count, width = reference.rows.shape
    each: float = cost + MIXTURE_SECONDS + width * VALUE_SECONDS
    return count_coalitions(reference.n_features, count) * each


def _worth(probabilities: Matrix, labels: Indices | None) -> Matrix:
    """From rows x mixtures x classes. Summed class by class, so that no batch changes a bit."""
    if labels is not None:
        return np.take_along_axis(probabilities, labels[:, None, None], 2)[:, :, 0]
    expected = np.zeros(probabilities.shape[:2])
    for position in range(1, probabilities.shape[2]):
        expected += position * probabilities[:, :, position]
    return expected
