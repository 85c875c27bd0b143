"""Walk many trees for many rows."""

from typing import Annotated

import numpy as np

from models.arrays import Array, Indices, Layout, Matrix
from models.kernels.compiler import kernel

# Only splits are nodes. A child below 0 is the leaf `~child`.
SPLIT = np.dtype([("threshold", "<f8"), ("children", "<i4", (2,)), ("feature", "<u4")])
Splits = Annotated[Array, Layout(SPLIT, 1)]

LANES = 256


@kernel
def add_leaves(
    X: Matrix, splits: Splits, roots: Indices, slots: Indices, leaves: Matrix, sums: Matrix
) -> None:
    """sums[row, slots[tree] + j] += leaves[the row's leaf in the tree, j], in tree order.

    Each (row, tree) pair is a lane. All live lanes take one step in turn, with no branch, so the
    processor overlaps their loads instead of mispredicting every other split. Indices are
    unsigned to spare Numba's test for negative ones.
    """
    values = X.ravel()
    width = np.uint64(leaves.shape[1])
    at = np.empty(LANES, np.int32)
    start = np.empty(LANES, np.uint32)
    live = np.empty(LANES, np.uint32)
    for first_row in range(0, len(X), LANES):
        rows = min(LANES, len(X) - first_row)
        tile = values[first_row * X.shape[1] :]
        together = LANES // rows
        for lane in range(rows * together):
            start[lane] = lane % rows * X.shape[1]
        for first_tree in range(0, len(roots), together):
            trees = range(first_tree, min(first_tree + together, len(roots)))
            lanes = alive = np.uint64(0)
            for tree in trees:
                root = roots[tree]
                for _ in range(rows):
                    at[lanes] = root
                    live[alive] = lanes
                    lanes += np.uint64(1)
                    alive += np.uint64(root >= 0)
            while alive:
                stepping, alive = alive, np.uint64(0)
                for i in range(stepping):
                    walker = live[i]
                    split = splits[np.uint32(at[walker])]
                    right = tile[start[walker] + split.feature] > split.threshold
                    child = split.children[np.uint8(right)]
                    at[walker] = child
                    live[alive] = walker
                    alive += np.uint64(child >= 0)
            lanes = np.uint64(0)
            for tree in trees:
                slot = np.uint64(slots[tree])
                for row in range(np.uint64(first_row), np.uint64(first_row + rows)):
                    leaf = np.uint32(~at[lanes])
                    lanes += np.uint64(1)
                    if width == 1:
                        sums[row, slot] += leaves[leaf, 0]
                    else:
                        for j in range(width):
                            sums[row, slot + j] += leaves[leaf, j]
