"""The made-up typical rows that a row is compared with."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, Vector
from ordsel.core.storable import Storable

TYPICAL_ROWS = 8
# Each typical row stands for at least this many, so a tiny table has fewer.
FEWEST_ROWS = 5
SAMPLE_ROWS, SAMPLE_VALUES = 1000, 1 << 21
# How far a value that several rows share is moved towards the next. Few trees split that near.
NUDGE = 0.01


class Quantiles(NamedTuple):
    """Typical rows x features: each lies a `share` of the way from one row's value to the next.

    A feature's quantiles are evenly spaced. They are put in the order of random sums over all the
    rows, so that features that rise together still do (Iman and Conover, 1982).
    """

    rows: IndexMatrix
    next_rows: IndexMatrix
    shares: Matrix

    @classmethod
    def of(cls, keys: Matrix) -> Self:
        """`keys` has a column for each feature, which sorts its values."""
        size, count = len(keys), np.clip(len(keys) // FEWEST_ROWS, 1, TYPICAL_ROWS)
        order, ranked = keys.argsort(axis=0), np.sort(keys, axis=0)
        places = (2 * np.arange(count) + 1) * (size - 1) // (2 * count)
        above = keys > ranked[places, None]
        # The next greater value or, for the greatest, the next less.
        greater, less = above.sum(axis=1), (keys < ranked[-1]).sum(axis=0)
        nexts = np.where(greater > 0, size - greater, less - 1)
        shares = np.where(nexts == places[:, None] + 1, 0.5, NUDGE)
        bands = above.sum(axis=0)
        sums = np.random.default_rng(0).normal(size=(count, size)) @ (bands - bands.mean(axis=0))
        ranks = sums.argsort(axis=0, kind="stable").argsort(axis=0)
        ascending = order[places], np.take_along_axis(order, nexts, 0), shares
        return cls(*(np.take_along_axis(one, ranks, 0) for one in ascending))

    def values(self, X: Matrix, owners: Indices | slice = slice(None)) -> Matrix:
        """`owners` has the feature that each column of X comes from."""
        rows, next_rows, shares = (one[:, owners] for one in self)
        own, other = np.take_along_axis(X, rows, 0), np.take_along_axis(X, next_rows, 0)
        return np.asarray(own + (shares * other - shares * own))


class Reference(Storable):
    """Typical `rows`, and in `owners` the feature that each of their columns comes from.

    Each value lies between two of its feature's own, so no training row is among them.
    """

    form: ClassVar[str] = "reference"

    rows: Matrix
    owners: Indices

    @classmethod
    def of(cls, X: Matrix, spans: Sequence[slice], weight: Vector | None = None) -> Self:
        """`spans` are each feature's columns."""
        X, owners = sample(X, weight), owners_of(spans)
        keys = np.column_stack([_keys(X[:, span]) for span in spans])
        return cls(rows=Quantiles.of(keys).values(X, owners), owners=owners)

    def is_sound(self) -> bool:
        count, width = self.rows.shape
        features = np.unique(self.owners)
        numbered = np.array_equal(features, np.arange(len(features)))
        return numbered and 0 < count <= TYPICAL_ROWS and 0 < width == len(self.owners)

    @property
    def n_features(self) -> int:
        return int(self.owners.max()) + 1


def owners_of(spans: Sequence[slice]) -> Indices:
    owners = np.empty(max(span.stop for span in spans), np.int64)
    for feature, span in enumerate(spans):
        owners[span] = feature
    return owners


def sample(table: Any, weight: Vector | None = None) -> Any:
    """Random rows of those that have weight. They are never sparse."""
    rows = np.arange(table.shape[0]) if weight is None else weight.nonzero()[0]
    most = np.clip(SAMPLE_VALUES // table.shape[1], FEWEST_ROWS, SAMPLE_ROWS)
    if len(rows) > most:
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    table = _safe_indexing(table, rows)
    return table.toarray() if issparse(table) else table


def _keys(columns: Matrix) -> Vector:
    """One number for each row, which sorts as the columns do, from the first to the last."""
    order = np.lexsort(columns.T[::-1])
    keys = np.zeros(len(columns))
    keys[order[1:]] = (columns[order[1:]] != columns[order[:-1]]).any(axis=1).cumsum()
    return keys
