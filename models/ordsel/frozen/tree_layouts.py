"""Trees as the kernels read them. These layouts are derived from `Trees`, and not stored."""

from typing import NamedTuple, Self

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.tree_layouts import Splits, number_leaves, rank_thresholds, reached
from ordsel.kernels.trees import ABREAST, PLACE_BIT, RANK_BIT, STEP, Steps, Words

WALK_RUN, SWEEP_RUN = 2 ** (PLACE_BIT - RANK_BIT) - 1, 255
# What a node has bits for. Some features have several runs.
MOST_NODES, MOST_FEATURES = 2 ** (64 - PLACE_BIT), 340_000


class Walk(NamedTuple):
    thresholds: Vector
    runs: IndexMatrix
    nodes: Words
    roots: Words
    leaves: Matrix

    @classmethod
    def of(cls, splits: Splits, roots: Indices, leaves: Matrix) -> Self:
        used = np.flatnonzero(reached(splits, roots))
        thresholds, runs, run, rank = _ranked(splits, used, WALK_RUN)
        ends = np.arange(len(leaves), dtype=np.uint64) << PLACE_BIT
        # By the table's own numbers, in which the leaves count back from the end.
        words = np.concatenate([np.zeros(len(splits), np.uint64), ends[::-1]])
        places = len(leaves) + 2 * np.arange(len(used))
        words[used] = places << PLACE_BIT | (WALK_RUN - rank) << RANK_BIT | run * ABREAST
        nodes = np.concatenate([ends, words[splits["children"][used]].ravel()])
        return cls(thresholds, runs, nodes, words[roots], leaves)


class Sweep(NamedTuple):
    thresholds: Vector
    runs: IndexMatrix
    steps: Steps
    starts: Indices
    leaves: Matrix

    @classmethod
    def of(cls, splits: Splits, roots: Indices, leaves: Matrix) -> Self | None:
        """None if a tree has too many leaves, or if the trees share them."""
        found, own, starts = number_leaves(splits, roots)
        if not len(starts) or len(own) > len(leaves):
            return None
        steps = np.zeros(len(found), STEP)
        thresholds, runs, steps["run"], steps["rank"] = _ranked(splits, found[:, 0], SWEEP_RUN)
        steps["first"], steps["skip"] = found[:, 1], found[:, 2]
        return cls(thresholds, runs, steps, starts, leaves[own])

    def cost(self, rows: int) -> float:
        """Rough seconds for up to `LANES` rows. The steps take as long for one as for all."""
        ranking = (2 + np.log2(self.runs[:, 2])).sum()
        adding = (len(self.starts) - 1) * self.leaves.shape[1]
        return float(len(self.steps) * 5e-9 + rows * (ranking + adding) * 5e-10)


def _ranked(
    splits: Splits, used: Indices, longest: int
) -> tuple[Vector, IndexMatrix, Indices, Indices]:
    values, features = splits["threshold"][used], splits["feature"][used].astype(np.int64)
    order = values.argsort()
    # In a narrow type, NumPy's stable sort takes linear time.
    narrow = features[order].astype(np.min_scalar_type(features.max(initial=0)))
    return rank_thresholds(values, features, order[narrow.argsort(kind="stable")], longest)
