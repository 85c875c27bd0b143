"""Sweep small trees over many rows at once, with one byte for each row.

A tree's leaves are numbered from left to right, and a row holds the first leaf that it can still
reach. Every split is put to every row, which vector instructions do faster than rows can walk. As
in V-QuickScorer (Lucchese and others, 2016), but with a leaf's number in place of a mask.
"""

from typing import Annotated

import numpy as np

from ordsel.core.arrays import Array, ArrayType, IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.compiler import kernel
from ordsel.kernels.trees import Splits

# A row at the leaf `first` moves `skip` leaves on if it is above more than `rank` of the `run`.
STEP = np.dtype([("run", "<u4"), ("rank", "u1"), ("first", "u1"), ("skip", "u1")], align=True)
Steps = Annotated[Array, ArrayType(STEP, 1)]

MOST_LEAVES, RUN_LENGTH, LANES = 256, 255, 128


@kernel
def number_leaves(splits: Splits, roots: Indices) -> tuple[IndexMatrix, Indices, Indices]:
    """The trees' splits with their `first` and `skip`, their leaves, and where each tree starts.

    All are empty if a tree is not small, or if the trees share more splits than there are.
    """
    found, leaves = (
        np.empty((len(splits), 3), np.int64),
        np.empty(len(splits) + len(roots), np.int64),
    )
    starts, waiting, count = np.zeros(len(roots) + 1, np.int64), np.empty(MOST_LEAVES, np.int64), 0
    for tree, node in enumerate(roots):
        depth = leaf = 0
        while True:
            while node >= 0:
                if count == len(splits) or count - starts[tree] == MOST_LEAVES - 1:
                    return found[:0], leaves[:0], starts[:0]
                found[count, 0], found[count, 1], waiting[depth] = node, leaf, count
                node, count, depth = splits[node].children[0], count + 1, depth + 1
            leaves[starts[tree] + tree + leaf] = ~node
            leaf, depth = leaf + 1, depth - 1
            if depth < 0:
                break
            parent = found[waiting[depth]]
            node, parent[2] = splits[parent[0]].children[1], leaf - parent[1]
        starts[tree + 1] = count
    return found[:count], leaves[: count + len(roots)], starts


@kernel
def sweep_leaves(
    X: Matrix,
    thresholds: Vector,
    runs: IndexMatrix,
    steps: Steps,
    starts: Indices,
    slots: Indices,
    leaves: Matrix,
    single: bool,
    sums: Matrix,
) -> None:
    """sums[row, slots[tree] + j] = the sum of leaves[the row's leaf in the tree, j], in tree order.

    Each of the `runs` is a feature, and the start and length of some of its rising `thresholds`.
    If `single`, the sums are rounded to float32 as they grow.
    """
    ranks, at = np.zeros((len(runs), LANES), np.uint8), np.empty(LANES, np.uint8)
    totals, values = np.empty((sums.shape[1], LANES)), np.empty(LANES)
    below, width = np.empty(LANES, np.uint64), leaves.shape[1]
    for first_row in range(0, len(X), LANES):
        rows = np.uint64(min(LANES, len(X) - first_row))
        tile = X[first_row:]
        for run in range(len(runs)):
            feature, start, length = np.uint64(runs[run, 0]), np.uint64(runs[run, 1]), runs[run, 2]
            for lane in range(rows):
                values[lane], below[lane] = tile[lane, feature], start
            while length:
                half = np.uint64((length + 1) // 2)
                for lane in range(rows):
                    above = values[lane] > thresholds[below[lane] + half - np.uint64(1)]
                    below[lane] += half * np.uint64(above)
                length //= 2
            for lane in range(rows):
                ranks[run, lane] = below[lane] - start
        totals[:] = 0
        for tree in range(len(slots)):
            at[:] = 0
            for i in range(np.uint64(starts[tree]), np.uint64(starts[tree + 1])):
                run, rank, first, skip = steps[i].run, steps[i].rank, steps[i].first, steps[i].skip
                for lane in range(LANES):
                    moves = (at[lane] == first) & (ranks[run, lane] > rank)
                    at[lane] += skip if moves else np.uint8(0)
            own = np.uint64(starts[tree] + tree)
            for j in range(np.uint64(width)):
                slot = np.uint64(slots[tree]) + j
                for lane in range(rows):
                    total = totals[slot, lane] + leaves[own + at[lane], j]
                    totals[slot, lane] = np.float32(total) if single else total
        for lane in range(rows):
            for j in range(np.uint64(len(totals))):
                sums[first_row + np.int64(lane), j] = totals[j, lane]
