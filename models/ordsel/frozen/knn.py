"""The k-nearest-neighbours classifier."""

from functools import cached_property
from typing import Any

import numpy as np

from ordsel.core.arrays import Cube, Flags, IndexMatrix, Indices, Matrix, within
from ordsel.core.validation import dense
from ordsel.frozen.block import Block, Shape
from ordsel.frozen.neighbours import Points


def class_shares(labels: IndexMatrix, n_classes: int, weights: Matrix | None = None) -> Matrix:
    """Each row's share of (weighted) labels per class."""
    cells = labels + n_classes * np.arange(len(labels))[:, None]
    flat = None if weights is None else weights.ravel()
    sums = np.bincount(cells.ravel(), flat, len(labels) * n_classes).reshape(-1, n_classes)
    return np.asarray(sums / sums.sum(axis=1, keepdims=True))


class NeighbourVote(Block):
    form = "voters"

    points: Points
    labels: Indices
    n_classes: int
    k: int
    by_distance: bool

    def is_sound(self) -> bool:
        fits = 0 < self.k <= len(self.points) == len(self.labels)
        return fits and within(self.labels, self.n_classes)

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.points.n_features, 1, self.n_classes)

    def __call__(self, X: Matrix) -> Cube:
        found, distances = self.points.nearest(X, self.k)
        weights = 1 / distances.clip(1e-100, 1e200) if self.by_distance else None
        return class_shares(self.labels[found], self.n_classes, weights)[:, None]

    def comparable(self, X: Matrix) -> Flags:
        """Leave out ties for the last place and zero distances, where scikit-learn is arbitrary."""
        _, distances = self.points.nearest(X, min(self.k + 1, len(self.points)))
        clear = distances[:, -1] > distances[:, self.k - 1] * (1 + 1e-4) + 1e-4
        return np.asarray(clear & (distances[:, 0] > 1e-3 * distances[:, -1]))


def from_knn(model: Any) -> NeighbourVote | None:
    if model.effective_metric_ not in ("euclidean", "manhattan") or callable(model.weights):
        return None
    return NeighbourVote(
        points=Points(points=dense(model._fit_X), manhattan=model.effective_metric_ == "manhattan"),
        labels=model._y,
        n_classes=len(model.classes_),
        k=min(model.n_neighbors, model.n_samples_fit_),
        by_distance=model.weights == "distance",
    )
