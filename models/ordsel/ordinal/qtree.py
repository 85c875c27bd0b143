"""The tree of cuts of Da San Martino, Gao and Sebastiani (2016), and the ratings that shape it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ordsel.core.arrays import IndexMatrix

MeasureName = Literal["binary_kld", "l1", "l2"]

TIED = 1e-15


@dataclass
class QTree:
    """`pos_estimator` is a cut's position, or in a leaf a class's. Both count from 0."""

    pos_estimator: int = 0
    left: QTree | None = None
    right: QTree | None = None

    def is_leaf(self) -> bool:
        return self.left is None and self.right is None

    @classmethod
    def grow(cls, ratings: Sequence[float], first: int = 0, last: int | None = None) -> QTree:
        """Split the classes first..last at the lowest-rated cut; ties go to the most even one."""
        last = len(ratings) if last is None else last
        if first == last:
            return cls(first)
        best = min(ratings[first:last])
        tied = (cut for cut in range(first, last) if not ratings[cut] > best + TIED)
        cut = min(tied, key=lambda cut: abs((cut + 1 - first) - (last - cut)))
        return cls(cut, cls.grow(ratings, first, cut), cls.grow(ratings, cut + 1, last))

    def sides(self, classes: int) -> IndexMatrix:
        """Classes x cuts: -1 where the path to a class goes left, 1 where it goes right."""
        sides = np.zeros((classes, classes - 1), np.int64)
        for position in range(classes):
            node = self
            while node.left and node.right:
                goes_left = position <= node.pos_estimator
                sides[position, node.pos_estimator] = -1 if goes_left else 1
                node = node.left if goes_left else node.right
        return sides


def binary_kld(true: float, estimated: float, rows: int) -> float:
    """Kullback-Leibler divergence, with both shares smoothed by half a row."""
    p, q = ((np.array([x, 1 - x]) + 0.5 / rows) / (1 + 1 / rows) for x in (true, estimated))
    return float(p @ np.log(p / q))


MEASURES: dict[MeasureName, Callable[[float, float, int], float]] = {
    "binary_kld": binary_kld,
    "l1": lambda true, estimated, _: 2 * abs(true - estimated),
    "l2": lambda true, estimated, _: 2**0.5 * abs(true - estimated),
}
