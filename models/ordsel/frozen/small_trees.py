"""Trees of few leaves, laid out for `sweep_leaves`. They are derived from `Trees`, not stored."""

from typing import NamedTuple, Self

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.small_trees import RUN_LENGTH, STEP, Steps, number_leaves
from ordsel.kernels.trees import Splits


class SmallTrees(NamedTuple):
    thresholds: Vector
    runs: IndexMatrix
    steps: Steps
    starts: Indices
    slots: Indices
    leaves: Matrix

    @classmethod
    def of(cls, splits: Splits, roots: Indices, slots: Indices, leaves: Matrix) -> Self | None:
        """None if a tree has too many leaves."""
        found, own, starts = number_leaves(splits, roots)
        if not len(starts):
            return None
        used = splits[found[:, 0]]
        values, value = np.unique(used["threshold"], return_inverse=True)
        tests, test = np.unique(used["feature"].astype(np.int64) << 32 | value, return_inverse=True)
        features = tests >> 32
        ranks = (np.arange(len(tests)) - features.searchsorted(features)) % RUN_LENGTH
        firsts = np.flatnonzero(ranks == 0)
        steps = np.zeros(len(found), STEP)
        steps["run"], steps["rank"] = (np.cumsum(ranks == 0) - 1)[test], ranks[test]
        steps["first"], steps["skip"] = found[:, 1], found[:, 2]
        runs = np.column_stack([features[firsts], firsts, np.diff(firsts, append=len(tests))])
        return cls(values[tests & 0xFFFFFFFF], runs, steps, starts, slots, leaves[own])

    def cost(self, rows: int) -> float:
        """Rough seconds for up to `LANES` rows. The steps take as long for one as for all."""
        ranking = (2 + np.log2(self.runs[:, 2])).sum()
        adding = len(self.slots) * self.leaves.shape[1]
        return float(len(self.steps) * 3e-9 + rows * (ranking + adding) * 4e-10)
