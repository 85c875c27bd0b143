"""Trees, forests and boosted trees as one flat table of splits."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, Vector, within
from ordsel.frozen.block import Block, Link, Shape, linked
from ordsel.frozen.inputs import Inputs, Unfrozen
from ordsel.frozen.nodes import Nodes, Table
from ordsel.frozen.tree_layouts import MOST_FEATURES, MOST_NODES, Sweep, Walk
from ordsel.kernels.tree_layouts import Splits
from ordsel.kernels.trees import LANES, sweep, walk


class Trees(Block):
    """link(bias + the sum of each tree's leaf / divisor).

    Tree t adds its leaf's values to the outputs from `slots[t]`. A row goes to a split's second
    child when its feature is above the threshold, which a missing value never is. If the features
    are `doubled`, a second copy follows them, in which a missing value is above every threshold.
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
    doubled: bool = False
    single: bool = False  # whether the sums are float32

    @classmethod
    def of(
        cls,
        trees: Sequence[Nodes],
        slots: Any,
        inputs: Inputs,
        bias: Vector,
        gaps: bool = False,
        **fields: Any,
    ) -> Self:
        """One member. With `gaps`, even finite inputs may have missing values by now."""
        inputs.require_numbers()
        if inputs.inexact:  # a threshold is often the very value of some rows
            raise Unfrozen("it splits on what a step has computed in float32. Fit on float64")
        if doubled := gaps or inputs.raw:
            trees = [tree.doubled(len(inputs)) for tree in trees]
        return cls(
            **_joined([tree.table() for tree in trees]),
            **{"divisor": np.ones_like(bias), "link": "identity"} | fields,
            n_features=len(inputs),
            members=1,
            slots=np.array(slots),
            bias=bias,
            doubled=doubled,
        )

    @classmethod
    def boosted(
        cls,
        model: Any,
        trees: Sequence[Nodes],
        slots: Indices,
        inputs: Inputs,
        bias: Vector,
        **options: Any,
    ) -> Self:
        """Two classes have one score, which is the second of a softmax whose first is 0."""
        if not hasattr(model, "predict_proba"):
            return cls.of(trees, slots, inputs, bias, **options)
        skip = int(len(bias) == 1)
        return cls.of(
            trees, slots + skip, inputs, np.pad(bias, (skip, 0)), link="softmax", **options
        )

    def is_sound(self) -> bool:
        children = self.splits["children"]
        # Children come after their parents, so every walk ends.
        forward = (children < 0) | (children > np.arange(len(children))[:, None])
        return (
            bool(forward.all())
            and min(self.n_features * (1 + self.doubled), len(children)) <= MOST_FEATURES
            and len(self.leaves) + 2 * len(children) <= MOST_NODES
            and all(within(n, len(children), -len(self.leaves)) for n in (children, self.roots))
            and within(self.splits["feature"], self.n_features * (1 + self.doubled))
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
        return self._walk_cost if self._sweep is None else self._sweep.cost(LANES) / LANES

    @cached_property
    def _walk_cost(self) -> float:
        trees = max(len(self.roots), 1)
        return trees * 1.1e-9 * float(np.log2(2 + len(self.splits) / trees) + self.leaves.shape[1])

    @cached_property
    def _walk(self) -> Walk:
        return Walk.of(self.splits, self.roots, self.leaves)

    @cached_property
    def _sweep(self) -> Sweep | None:
        """If the trees are small, and a batch goes through them clearly faster so."""
        small = Sweep.of(self.splits, self.roots, self.leaves)
        return small if small and small.cost(LANES) < 0.8 * LANES * self._walk_cost else None

    @cached_property
    def _most_walked(self) -> float:
        """More rows than these pay for a sweep."""
        return self._sweep.cost(1) / self._walk_cost if self._sweep else np.inf

    def __call__(self, X: Matrix) -> Cube:
        if len(X) > self._most_walked and self._sweep:
            sums = sweep(X, *self._sweep, self.slots, self.divisor, self.bias, self.single)
        else:
            sums = walk(X, *self._walk, self.slots, self.divisor, self.bias, self.single)
        return linked(sums, self.members, self.link)

    @property
    def merge_key(self) -> Hashable:
        return self.shape.features, self.shape.width, self.leaves.shape[1], self.link, self.single

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> Trees:
        outputs = np.cumsum([0, *(len(block.bias) for block in blocks)])
        return cls(
            **_joined([(block.splits, block.roots, block.leaves) for block in blocks]),
            n_features=blocks[0].n_features,
            members=sum(block.members for block in blocks),
            slots=np.concatenate([b.slots + n for b, n in zip(blocks, outputs, strict=False)]),
            bias=np.concatenate([block.bias for block in blocks]),
            divisor=np.concatenate([block.divisor for block in blocks]),
            link=blocks[0].link,
            doubled=any(block.doubled for block in blocks),
            single=blocks[0].single,
        )

    def reading(self, features: Indices, n_features: int) -> Trees:
        splits = self.splits.copy()
        splits["feature"] = np.append(features, features + n_features)[splits["feature"]]
        return self.but(splits=splits, n_features=n_features)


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
