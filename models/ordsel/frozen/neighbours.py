"""A set of points that can be searched for the nearest ones."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, aligned, sample_of
from ordsel.frozen.block import Costed
from ordsel.kernels.neighbours import PANEL, pack, search

# A leaf has two for each feature, within these bounds: with more features, boxes skip less.
LEAF_PANELS = 16, 64


class Points(Costed):
    """Only the points are stored. The index is built on first use, so it is free to change."""

    form = "points"

    points: Matrix
    manhattan: bool = False

    def is_sound(self) -> bool:
        return self.points.size > 0 and bool(np.isfinite(self.points).all())

    def __len__(self) -> int:
        return len(self.points)

    @property
    def n_features(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def cost(self) -> float:
        return 1e-6 + self.points.size * 2.5e-11

    def nearest(self, X: Matrix, k: int) -> tuple[IndexMatrix, Matrix]:
        """Positions and distances, rows x k, nearest first; ties go to the lower position."""
        if not 0 < k <= len(self.points) or X.shape[1] != self.points.shape[1]:
            raise ValueError(f"Cannot find {k} neighbours of {X.shape} in {self.points.shape}")
        found, distances = search(X, k, self.points, *self._index)
        # The steps of an imported model may give NaN, for which the search names no point.
        return np.minimum(found, len(self.points) - 1, out=found), distances

    @cached_property
    def _index(self) -> tuple[Any, ...]:
        points = self.points
        panels = -(-len(points) // PANEL)
        size = int(np.clip(2 * self.n_features, *LEAF_PANELS))
        leaves = 1 << ((panels - 1) // size).bit_length()
        starts = np.arange(leaves + 1) * panels // leaves
        order, axes = _split(points, starts * PANEL)

        boxes = np.zeros((2 * leaves, 2, self.n_features))
        for node, (begin, end) in enumerate(pairwise(starts * PANEL), leaves):
            inside = points[order[begin:end]]
            boxes[node] = inside.min(axis=0), inside.max(axis=0)
        for node in range(leaves - 1, 0, -1):
            children = boxes[2 * node : 2 * node + 2]
            boxes[node] = children[:, 0].min(axis=0), children[:, 1].max(axis=0)

        # Centring keeps float32 precise under large offsets; scaling keeps it from overflowing.
        centre = np.median(sample_of(points, 256), axis=0)
        scale = 1 / max(float(np.abs(boxes[1] - centre).max()), 1e-30)
        packed = aligned((panels, self.n_features + 1, PANEL), np.float32)  # NaN passes no limit
        pack(points, order, centre, scale, self.manhattan, packed)
        return order, packed, starts, boxes, axes, centre, scale, self.manhattan


def _split(points: Matrix, edges: Indices) -> tuple[Indices, Indices]:
    """Order the points leaf by leaf, halving each node along its most varied feature."""
    leaves = len(edges) - 1
    order, axes = np.arange(len(points)), np.zeros(leaves, np.int64)
    for node in range(1, leaves):
        span = leaves >> (node.bit_length() - 1)
        first = node * span - leaves
        begin, middle, end = edges[first], edges[first + span // 2], edges[first + span]
        inside = order[begin:end]
        with np.errstate(over="ignore", invalid="ignore"):
            axes[node] = points[inside[:: len(inside) // 64]].var(axis=0).argmax()
        inside[:] = inside[np.argpartition(points[inside, axes[node]], middle - begin)]
    return order, axes
