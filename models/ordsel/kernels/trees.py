"""Walk many trees for many rows."""

from typing import Annotated

import numpy as np

from ordsel.core.arrays import Array, ArrayType, Indices, Matrix
from ordsel.kernels.compiler import kernel

# Only splits are nodes. A child below 0 is the leaf `~child`.
SPLIT = np.dtype([("threshold", "<f8"), ("children", "<i4", (2,)), ("feature", "<u4")])
Splits = Annotated[Array, ArrayType(SPLIT, 1)]

LANES = 256
ABREAST = 8


@kernel
def add_leaves(
    X: Matrix,
    splits: Splits,
    roots: Indices,
    slots: Indices,
    leaves: Matrix,
    single: bool,
    sums: Matrix,
) -> None:
    """sums[row, slots[tree] + j] += leaves[the row's leaf in the tree, j], in tree order.

    If `single`, the sums are rounded to float32 as they grow.

    Each (row, tree) pair is a lane. Several lanes step abreast, with no branch, so the processor
    overlaps their loads instead of mispredicting every other split. Indices are unsigned to spare
    Numba's test for negative ones.
    """
    values = X.ravel()
    width, abreast = np.uint64(leaves.shape[1]), np.uint64(ABREAST)
    at = np.empty(LANES + ABREAST, np.int64)
    start = np.empty(LANES + ABREAST, np.uint32)
    for first_row in range(0, len(X), LANES):
        rows = min(LANES, len(X) - first_row)
        tile = values[first_row * X.shape[1] :]
        together = LANES // rows
        for lane in range(rows * min(together, len(roots)) + ABREAST):
            start[lane] = lane % rows * X.shape[1]
        for first_tree in range(0, len(roots), together):
            trees = range(first_tree, min(first_tree + together, len(roots)))
            lanes = np.uint64(0)
            for tree in trees:
                root = roots[tree]
                for _ in range(rows):
                    at[lanes] = root
                    lanes += np.uint64(1)
            for j in range(abreast):
                at[lanes + j] = -1
            for first in range(np.uint64(0), lanes if len(splits) else np.uint64(0), abreast):
                signs = 0
                while signs >= 0:
                    signs = -1  # stays negative if every lane has reached a leaf
                    for j in range(abreast):
                        node = at[first + j]
                        split = splits[np.uint64(max(node, 0))]
                        right = tile[start[first + j] + split.feature] > split.threshold
                        child = np.int64(split.children[np.uint8(right)])
                        node = at[first + j] = node if node < 0 else child
                        signs &= int(node)
            lanes = np.uint64(0)
            for tree in trees:
                slot = np.uint64(slots[tree])
                for row in range(np.uint64(first_row), np.uint64(first_row + rows)):
                    leaf = np.uint32(~at[lanes])
                    lanes += np.uint64(1)
                    if width == 1:
                        total = sums[row, slot] + leaves[leaf, 0]
                        sums[row, slot] = np.float32(total) if single else total
                    else:
                        for j in range(width):
                            sums[row, slot + j] += leaves[leaf, j]
