"""Which mixtures of a row and a typical row are put to the model, and what each one counts.

They depend on nothing but the numbers of features and of typical rows.
"""

from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Vector

EXACT_FEATURES = 10
# With more features, about this many mixtures are sampled for a row.
SAMPLED = 4096


class Coalitions(NamedTuple):
    """In coalition c, the features whose rank in `ranks[order[c]]` is below `size[c]` have the
    row's values. The others have those of the typical row `typical[c]`.

    A step is a feature, the coalition before it joins, and the one after. Each has a weight.
    """

    ranks: IndexMatrix
    order: Indices
    size: Indices
    typical: Indices
    steps: IndexMatrix
    weights: Vector


def count_coalitions(features: int, typical_rows: int) -> int:
    if features <= EXACT_FEATURES:
        return typical_rows << features
    return typical_rows * 2 * _pairs(features, typical_rows) * (features + 1)


@lru_cache(maxsize=16)
def coalitions(features: int, typical_rows: int) -> Coalitions:
    return (_all if features <= EXACT_FEATURES else _sampled)(features, typical_rows)


def _all(features: int, typical_rows: int) -> Coalitions:
    """Every subset, with Shapley's weights. Bit j of its number says that feature j is in it."""
    typical, subset = np.divmod(np.arange(typical_rows << features), 1 << features)
    absent = 1 - (np.arange(1 << features)[:, None] >> np.arange(features) & 1)
    before, feature = absent[subset].nonzero()
    by_size = 1 / np.array([features * comb(features - 1, size) for size in range(features)])
    weights = by_size[features - absent.sum(axis=1)[subset[before]]] / typical_rows
    steps = np.column_stack([feature, before, before + (1 << feature)])
    return Coalitions(absent, subset, np.ones_like(subset), typical, steps, weights)


def _sampled(features: int, typical_rows: int) -> Coalitions:
    """The features join one by one in random orders, each of which is also walked backwards.

    A walk's steps add up to the whole difference, and a feature that does nothing gets exactly 0.
    The two directions together are exact wherever no three features interact.
    """
    pairs = _pairs(features, typical_rows)
    # NumPy promises that this generator will always give the same numbers.
    draws = np.random.RandomState(0).random_sample((typical_rows * pairs, 1, features))
    joining = (draws * [[1], [-1]]).reshape(-1, features).argsort(axis=1)
    order, size = np.divmod(np.arange(len(joining) * (features + 1)), features + 1)
    before = np.flatnonzero(size < features)
    steps = np.column_stack([joining.ravel(), before, before + 1])
    weights = np.full(len(steps), 1 / len(joining))
    return Coalitions(joining.argsort(axis=1), order, size, order // (2 * pairs), steps, weights)


def _pairs(features: int, typical_rows: int) -> int:
    return max(SAMPLED // (2 * typical_rows * (features + 1)), 1)
