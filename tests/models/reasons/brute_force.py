"""Shapley's definition, with no shortcut."""

from itertools import combinations
from math import factorial

import numpy as np

from ordsel.reasons import Reference


def shapley(worth, row, typical_rows, owners=None):
    """`worth` gives a number for each of several rows. Returns base, value and contributions."""
    owners = np.arange(len(row)) if owners is None else owners
    n = max(owners) + 1
    subsets = [frozenset(one) for size in range(n + 1) for one in combinations(range(n), size)]
    rows = [np.where(np.isin(owners, [*subset]), row, typical_rows) for subset in subsets]
    means = worth(np.concatenate(rows)).reshape(len(subsets), -1).mean(axis=1)
    of = dict(zip(subsets, means, strict=True))
    contributions = [
        sum(
            factorial(len(s)) * factorial(n - len(s) - 1) / factorial(n) * (of[s | {j}] - of[s])
            for s in subsets
            if j not in s
        )
        for j in range(n)
    ]
    return np.array([means[0], means[-1], *contributions])


def reference_of(X, weight=None):
    """Each column is a feature."""
    return Reference.of(X.astype(float), [slice(j, j + 1) for j in range(X.shape[1])], weight)


def as_matrix(reasons):
    return np.column_stack([reasons.base, reasons.value, *reasons.contributions.values()])
