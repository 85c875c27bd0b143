"""Steps that make, mark and fill missing values, which are NaN."""

from functools import cached_property

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Cube, Indices, Mask, Matrix, Vector
from ordsel.frozen.block import Block, Columnwise, Shape
from ordsel.kernels.encoding import LARGEST


class Fill(Columnwise):
    """`values` in place of the missing. Earlier steps may also have made a number too large."""

    form = "fill"

    values: Vector

    def __len__(self) -> int:
        return len(self.values)

    def transform(self, X: Matrix) -> Matrix:
        return np.where(np.isnan(X), self.values, X.clip(-LARGEST, LARGEST))


class Blanks(Columnwise):
    """A value from `low` to `high` becomes missing."""

    form = "blanks"

    low: Vector
    high: Vector

    def is_sound(self) -> bool:
        return len(self.low) == len(self.high)

    def __len__(self) -> int:
        return len(self.low)

    def transform(self, X: Matrix) -> Matrix:
        return np.where((self.low <= X) & (self.high >= X), np.nan, X)


class IsMissing(Columnwise):
    form = "is_missing"

    n_features: int = Field(ge=0)

    def __len__(self) -> int:
        return self.n_features

    def transform(self, X: Matrix) -> Matrix:
        return np.isnan(X).astype(np.float64)


class NeighbourFill(Block):
    """The mean of the `k` nearest `donors` that have the value, by the features that both have."""

    form = "neighbour_fill"

    donors: Matrix
    known: Mask
    k: int = Field(ge=1)
    by_distance: bool

    def is_sound(self) -> bool:
        return self.donors.shape == self.known.shape and bool(self.known.any(axis=0).all())

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.donors.shape[1], 1, self.donors.shape[1])

    @cached_property
    def cost(self) -> float:
        return float(2e-5 + self.donors.size * 5e-9)

    def __call__(self, X: Matrix) -> Cube:
        X = X.clip(-LARGEST, LARGEST)
        for i in np.flatnonzero(np.isnan(X).any(axis=1)):
            gaps = np.isnan(X[i])
            shared = self.known & ~gaps
            squares = (np.where(shared, self.donors - X[i], 0) ** 2).sum(axis=1)
            counts = shared.sum(axis=1)
            order = np.flatnonzero(counts)
            distances = np.sqrt(squares / counts.clip(1))
            order = order[distances[order].argsort(kind="stable")]
            for j in np.flatnonzero(gaps).tolist():
                X[i, j] = self._mean(j, order[self.known[order, j]][: self.k], distances)
        return X[:, None]

    def _mean(self, feature: int, nearest: Indices, distances: Vector) -> float:
        values = self.donors[:, feature]
        if not len(nearest):
            return float(values[self.known[:, feature]].mean())
        weights = 1 / distances[nearest].clip(1e-100) if self.by_distance else None
        return float(np.average(values[nearest], weights=weights))
