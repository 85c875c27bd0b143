"""A tree as the libraries keep it, and as a table of splits."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ordsel.core.arrays import Flags, Indices, Matrix, Vector
from ordsel.kernels.tree_layouts import SPLIT, Splits

Table = tuple[Splits, Indices, Matrix]


class Nodes(NamedTuple):
    """Children come after their parents, and a leaf's are below 0. Above a threshold is right."""

    left: Indices
    right: Indices
    feature: Indices
    threshold: Vector
    missing_right: Flags
    values: Matrix

    @classmethod
    def leaf(cls, value: float) -> Nodes:
        none = np.array([-1])
        return cls(none, none, none, np.zeros(1), np.zeros(1, bool), np.array([[value]]))

    def table(self) -> Table:
        """Its splits, root and leaves. Pure leaves of one class share their values."""
        is_leaf = self.left < 0
        is_split, leaves = ~is_leaf, self.values[is_leaf]
        width = leaves.shape[1]
        pure = (leaves.max(axis=1) == 1) & (width > 1)
        number = np.cumsum(is_split) - 1
        number[is_leaf] = ~np.where(pure, leaves.argmax(axis=1), width + np.cumsum(~pure) - 1)
        splits = np.empty(is_split.sum(), SPLIT)
        splits["threshold"], splits["feature"] = self.threshold[is_split], self.feature[is_split]
        children = [number[side[is_split]] for side in (self.left, self.right)]
        splits["children"] = np.column_stack(children)
        return splits, number[:1], np.concatenate([np.eye(width), leaves[~pure]])

    def doubled(self, n_features: int) -> Nodes:
        """Splits that send missing values right read the second copy of the features."""
        return self._replace(
            feature=self.feature + n_features * self.missing_right.astype(np.int64),
            threshold=np.minimum(self.threshold, np.finfo(float).max),
        )

    def with_categories(self, sides: Mapping[int, Flags]) -> Nodes:
        """Some nodes split by code. Their `sides` say which go right, the last for all higher.

        Each becomes a binary search among the runs of codes that go the same way.
        """
        if not sides:
            return self
        left, right, threshold = self.left.tolist(), self.right.tolist(), self.threshold.tolist()
        owners = list(range(len(left)))

        def search(node: int, starts: Vector, children: Indices) -> None:
            middle = len(children) // 2
            threshold[node] = np.nextafter(starts[middle], -np.inf)
            for side, runs in (left, slice(max(middle, 1))), (right, slice(middle, None)):
                side[node] = children[runs][0]
                if len(children[runs]) > 1:
                    side[node] = len(owners)
                    for column in owners, left, right, threshold:
                        column.append(owners[node])
                    search(side[node], starts[runs], children[runs])

        for node, goes_right in sides.items():
            # A missing value is above no threshold, so it is found where the code -1 would be.
            ways = np.append(self.missing_right[node], goes_right).astype(np.int64)
            firsts = np.flatnonzero(np.diff(ways, prepend=-1))
            search(node, firsts - 1.0, np.where(ways[firsts], self.right[node], self.left[node]))
        missing_right = self.missing_right.copy()
        missing_right[[*sides]] = False
        shared = self.feature[owners], np.array(threshold), missing_right[owners]
        nodes = Nodes(np.array(left), np.array(right), *shared, self.values[owners])
        return nodes.in_order(np.argsort(owners, kind="stable"))

    def in_order(self, order: Indices) -> Nodes:
        """The given nodes, renumbered."""
        number = np.full(len(self.left) + 1, -1)
        number[order] = np.arange(len(order))
        left, right, *rest = (column[order] for column in self)
        return Nodes(number[left], number[right], *rest)


def as_float64(threshold: Vector) -> Vector:
    """The t for which `x <= t` exactly when `float32(x) <= threshold`, as forests compare."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)


def among(codes: list[int]) -> Flags:
    """For each code up to one past the highest, whether it is one of these."""
    return np.isin(np.arange(max(codes, default=0) + 2), codes)
