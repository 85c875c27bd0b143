"""Trees, forests and boosted trees as one flat table of splits."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ordsel.core.arrays import Array, Cube, Indices, Matrix, Vector, within
from ordsel.frozen.block import Block, Link, Shape, linked
from ordsel.frozen.small_trees import SmallTrees
from ordsel.kernels.small_trees import LANES, sweep_leaves
from ordsel.kernels.trees import SPLIT, Splits, add_leaves


class Trees(Block):
    """link(bias + the sum of each tree's leaf / divisor).

    Tree t adds its leaf's values to the outputs from `slots[t]`. A row goes to a split's second
    child when its feature is above the threshold.
    """

    form = "trees"

    n_features: int
    members: int
    splits: Splits
    roots: Indices
    slots: Indices
    leaves: Matrix
    bias: Vector
    divisor: Vector
    link: Link

    def is_sound(self) -> bool:
        children = self.splits["children"]
        # Children come after their parents, so every walk ends.
        forward = (children < 0) | (children > np.arange(len(children))[:, None])
        return (
            bool(forward.all())
            and all(within(n, len(children), -len(self.leaves)) for n in (children, self.roots))
            and within(self.splits["feature"], self.n_features)
            and within(self.slots, len(self.bias) - self.leaves.shape[1] + 1)
            and len(self.slots) == len(self.roots)
            and len(self.divisor) == len(self.bias) >= self.members > 0
            and len(self.bias) % self.members == 0
        )

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.n_features, self.members, len(self.bias) // self.members)

    @cached_property
    def cost(self) -> float:
        return self._walk_cost if self._small is None else self._small.cost(LANES) / LANES

    @cached_property
    def _walk_cost(self) -> float:
        trees = max(len(self.roots), 1)
        return trees * 2e-9 * float(np.log2(2 + len(self.splits) / trees) + self.leaves.shape[1])

    @cached_property
    def _small(self) -> SmallTrees | None:
        """If the trees are small, and a batch goes through them faster so."""
        small = SmallTrees.of(self.splits, self.roots, self.slots, self.leaves)
        return small if small and small.cost(LANES) < LANES * self._walk_cost else None

    @cached_property
    def _most_walked(self) -> float:
        """More rows than these pay for a sweep."""
        return self._small.cost(1) / self._walk_cost if self._small else np.inf

    @cached_property
    def _is_plain_sum(self) -> bool:
        return not self.bias.any() and bool((self.divisor == 1).all())

    def __call__(self, X: Matrix) -> Cube:
        sums = np.zeros((len(X), len(self.bias)))
        if len(X) > self._most_walked and self._small:
            sweep_leaves(X, *self._small, sums)
        else:
            add_leaves(X, self.splits, self.roots, self.slots, self.leaves, sums)
        if not self._is_plain_sum:
            sums /= self.divisor
            sums += self.bias
        return linked(sums, self.members, self.link)

    @property
    def merge_key(self) -> Hashable:
        return self.shape.features, self.shape.width, self.leaves.shape[1], self.link

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> "Trees":
        outputs = np.cumsum([0, *(len(block.bias) for block in blocks)])
        return cls(
            **_joined([(block.splits, block.roots, block.leaves) for block in blocks]),
            n_features=blocks[0].n_features,
            members=sum(block.members for block in blocks),
            slots=np.concatenate([b.slots + n for b, n in zip(blocks, outputs, strict=False)]),
            bias=np.concatenate([block.bias for block in blocks]),
            divisor=np.concatenate([block.divisor for block in blocks]),
            link=blocks[0].link,
        )

    def reading(self, features: Indices, n_features: int) -> "Trees":
        splits = self.splits.copy()
        splits["feature"] = features[splits["feature"]]
        return self.but(splits=splits, n_features=n_features)


Table = tuple[Splits, Indices, Matrix]


def _joined(tables: Sequence[Table]) -> dict[str, Any]:
    """Several tables of splits, roots and leaves, renumbered as one."""
    splits = np.concatenate([table[0] for table in tables])
    roots = []
    first_split = first_leaf = 0
    for own_splits, own_roots, own_leaves in tables:
        roots.append(own_roots.copy())
        for nodes in splits["children"][first_split : first_split + len(own_splits)], roots[-1]:
            nodes += np.where(nodes < 0, -first_leaf, first_split)
        first_split += len(own_splits)
        first_leaf += len(own_leaves)
    leaves = np.concatenate([table[2] for table in tables])
    return {"splits": splits, "roots": np.concatenate(roots), "leaves": leaves}


def _table(
    is_leaf: Array, left: Array, right: Array, feature: Array, threshold: Array, values: Matrix
) -> Table:
    """One tree's table from arrays over its nodes. Pure leaves of one class share their values."""
    is_split, leaves = ~is_leaf, values[is_leaf]
    width = leaves.shape[1]
    pure = (leaves.max(axis=1) == 1) & (width > 1)
    number = np.cumsum(is_split) - 1
    number[is_leaf] = ~np.where(pure, leaves.argmax(axis=1), width + np.cumsum(~pure) - 1)
    splits = np.empty(is_split.sum(), SPLIT)
    splits["threshold"], splits["feature"] = threshold[is_split], feature[is_split]
    splits["children"] = np.column_stack([number[left[is_split]], number[right[is_split]]])
    return splits, number[:1], np.concatenate([np.eye(width), leaves[~pure]])


def _as_float64(threshold: Vector) -> Vector:
    """The t for which `x <= t` exactly when `float32(x) <= threshold`, as forests compare."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)


def from_forest(forest: Any) -> Trees:
    """A decision tree or a forest, for classification or regression."""
    tables = []
    for tree in (member.tree_ for member in getattr(forest, "estimators_", [forest])):
        left, right = tree.children_left, tree.children_right
        threshold = _as_float64(tree.threshold)
        tables.append(_table(left < 0, left, right, tree.feature, threshold, tree.value[:, 0]))
    width = tables[0][2].shape[1]
    return Trees(
        **_joined(tables),
        n_features=forest.n_features_in_,
        members=1,
        slots=np.zeros(len(tables), np.int64),
        bias=np.zeros(width),
        divisor=np.full(width, float(len(tables))),
        link="identity",
    )


def from_boosting(model: Any) -> Trees | None:
    """Histogram boosting, which shows its trees only in private attributes."""
    if model.is_categorical_ is not None:
        return None
    classifies = hasattr(model, "classes_")
    # Two classes have one score, which is the second of a softmax whose first is 0.
    skip = int(classifies and model.n_trees_per_iteration_ == 1)
    tables, slots = [], []
    for iteration in model._predictors:
        for slot, nodes in enumerate((tree.nodes for tree in iteration), skip):
            columns = (nodes[name] for name in ("left", "right", "feature_idx", "num_threshold"))
            left, right, feature, threshold = columns
            values = nodes["value"][:, None]
            tables.append(_table(nodes["is_leaf"] == 1, left, right, feature, threshold, values))
            slots.append(slot)
    bias = np.append(np.zeros(skip), model._baseline_prediction)
    return Trees(
        **_joined(tables),
        n_features=model.n_features_in_,
        members=1,
        slots=np.array(slots),
        bias=bias,
        divisor=np.ones_like(bias),
        link="softmax" if classifies else "identity",
    )
