"""Finding a region: by which distance, and whether every class gets an equal part of it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ordsel.core.arrays import Array, Cube, IndexMatrix, Indices, Matrix
from ordsel.core.splits import Splitter
from ordsel.core.storable import Storable
from ordsel.frozen import Block, Chain, Layer
from ordsel.frozen.layers import Scaler
from ordsel.frozen.neighbours import Points
from ordsel.selection.dsel import Dsel
from ordsel.selection.profiles import Profiles

Metric = Literal["euclidean", "manhattan", "cosine", "mahalanobis"]
Found = tuple[IndexMatrix, Matrix]

# Beyond this a square overflows, and a search must never meet NaN.
FAR = 1e150


class Space(Storable):
    """Cosine and Mahalanobis distances are Euclidean ones between mapped rows."""

    form = "space"

    metric: Metric = "euclidean"
    balanced: bool = False
    whitening: Block | None = None

    @classmethod
    def of(cls, X: Matrix, metric: Metric, balanced: bool) -> Self:
        whitening = _whitening(X) if metric == "mahalanobis" else None
        return cls(metric=metric, balanced=balanced, whitening=whitening)

    def suits(self, dsel: Dsel) -> bool:
        if self.whitening is None:
            return self.metric != "mahalanobis"
        features = dsel.points.n_features
        return self.metric == "mahalanobis" and self.whitening.shape == (features, 1, features)

    def mapped(self, X: Matrix) -> Matrix:
        if self.whitening is not None:
            white = self.whitening(X.clip(-FAR, FAR))[:, 0]
            return np.asarray(np.fmax(np.fmin(white, FAR), -FAR))
        return _directions(X) if self.metric == "cosine" else X

    def reported(self, found: Found) -> Found:
        return (found[0], found[1] ** 2 / 2) if self.metric == "cosine" else found


def _directions(X: Matrix) -> Matrix:
    """Unit vectors. A row of zeros gets an axis of its own, at right angles to all others."""
    largest = np.abs(X).max(axis=1, keepdims=True)
    rows = np.hstack([X / np.where(largest, largest, 1), largest == 0])
    return np.asarray(rows / np.sqrt((rows * rows).sum(axis=1, keepdims=True)))


def _whitening(X: Matrix) -> Block:
    """Maps to unit covariance. Directions that never vary, as among one-hot columns, drop out."""
    X = X.clip(-FAR, FAR)
    shifted = X - X[0]  # so that a constant column is exactly 0
    spread = shifted.std(axis=0)
    scaler = Scaler(mean=X[0] + shifted.mean(axis=0), scale=np.where(spread, spread, 1))
    standard = scaler(X)[:, 0]
    variances, axes = np.linalg.eigh(standard.T @ standard / max(len(X) - 1, 1))
    weights = axes / np.sqrt(np.where(variances > 1e-10, variances, np.inf))
    return Chain(steps=[scaler, Layer(weights=weights, bias=np.zeros(len(weights)))])


class Balanced(Storable):
    """K-nearest neighbours equality (Sierra and others, 2011): one index for each class.

    The classes take turns, so places that are left over go to the nearest rows of the last turn.
    """

    positions: list[Indices]
    indexes: list[Any]

    @classmethod
    def of(cls, classes: Indices, index: Callable[[Indices], Any]) -> Self:
        positions = [np.flatnonzero(classes == c) for c in np.unique(classes)]
        return cls(positions=positions, indexes=[index(rows) for rows in positions])

    def nearest(self, X: Array, k: int) -> Found:
        turns = -(-k // len(self.positions))
        while sum(min(turns, len(rows)) for rows in self.positions) < k:
            turns += 1
        parts = []
        for rows, index in zip(self.positions, self.indexes, strict=True):
            own, distances = index.nearest(X, min(turns, len(rows)))
            parts.append((rows[own], distances, np.arange(own.shape[1]) + 0 * own))
        found, distances, turn = (np.hstack(part) for part in zip(*parts, strict=True))
        each = np.arange(len(X))[:, None]
        taken = np.lexsort((found, distances, turn))[:, :k]
        found, distances = found[each, taken], distances[each, taken]
        order = np.lexsort((found, distances))
        return found[each, order], distances[each, order]


class Search:
    """The indexes over one DSEL, each built on first use.

    While a method is fitted, `splitter` has the groups and times of the DSEL's rows.
    """

    def __init__(self, dsel: Dsel, space: Space, splitter: Splitter | None = None) -> None:
        self.splitter = splitter or Splitter(dsel.classes)
        self.dsel, self.space, self.balanced = dsel, space, space.balanced
        self._by_profile: dict[int, Profiles | Balanced] = {}

    def nearest(self, X: Matrix, k: int) -> Found:
        """The k nearest rows of any class."""
        return self.space.reported(self.points.nearest(self.space.mapped(X), k))

    def region(self, X: Matrix, k: int) -> Found:
        index = self._by_class if self.balanced else self.points
        return self.space.reported(index.nearest(self.space.mapped(X), k))

    def alike(self, probabilities: Cube, k: int) -> Found:
        """The region of rows on which the pool answered most nearly the same."""
        if k not in self._by_profile:
            self._by_profile[k] = self._profiles(k)
        return self._by_profile[k].nearest(probabilities, k)

    @property
    def nbytes(self) -> int:
        """The memory held beyond the DSEL's own."""
        indexes = [*vars(self).values(), *self._by_profile.values()]
        held = {id(part): part for part in _arrays(indexes)}
        shared = {id(part) for part in _arrays([self.dsel, self.space])}
        return sum(int(part.nbytes) for key, part in held.items() if key not in shared)

    @cached_property
    def points(self) -> Points:
        if self.space.metric == "euclidean":
            return self.dsel.points
        return self._index(self.space.mapped(self.dsel.points.points))

    @cached_property
    def columns(self) -> Matrix:
        """The mapped DSEL as features x rows, for measures that visit all of it."""
        return np.ascontiguousarray(self.points.points.T)

    @cached_property
    def _by_class(self) -> Balanced:
        return Balanced.of(self.dsel.classes, lambda rows: self._index(self.points.points[rows]))

    def _profiles(self, k: int) -> Profiles | Balanced:
        codes, profiles = self.dsel.codes, self.dsel.profiles
        if not self.balanced:
            return Profiles.of(codes, profiles, k)
        return Balanced.of(self.dsel.classes, lambda rows: Profiles.of(codes[rows], profiles, k))

    def _index(self, points: Matrix) -> Points:
        return Points(points=points, manhattan=self.space.metric == "manhattan")


def _arrays(values: list[Any]) -> list[Array]:
    parts = (part for v in values for part in (v.parts() if isinstance(v, Storable) else [v]))
    return [part for part in parts if isinstance(part, np.ndarray)]
