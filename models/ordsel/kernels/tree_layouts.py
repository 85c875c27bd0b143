"""From a stored table of splits to what a walk or a sweep reads."""

from typing import Annotated

import numpy as np

from ordsel.core.arrays import Array, ArrayType, Flags, IndexMatrix, Indices, Vector
from ordsel.kernels.compiler import kernel

# Only splits are nodes. A child below 0 is the leaf `~child`.
SPLIT = np.dtype([("threshold", "<f8"), ("children", "<i4", (2,)), ("feature", "<u4")])
Splits = Annotated[Array, ArrayType(SPLIT, 1)]

MOST_LEAVES = 256  # of a tree that is swept


@kernel
def reached(splits: Splits, roots: Indices) -> Flags:
    """The splits of these trees. Children come after their parents."""
    found = np.zeros(len(splits) + 1, np.bool_)
    for root in roots:
        found[max(root, -1)] = True
    for i in range(len(splits)):
        for j in range(2):
            found[max(splits[i].children[j], -1)] |= found[i]
    return found[:-1]


@kernel
def rank_thresholds(
    values: Vector, features: Indices, order: Indices, longest: int
) -> tuple[Vector, IndexMatrix, Indices, Indices]:
    """The distinct thresholds, their runs of at most `longest`, and each split's run and rank.

    The `order` is by feature, and then by value.
    """
    thresholds, runs = np.empty(len(order)), np.empty((len(order), 3), np.int64)
    run_of, rank_of = np.empty_like(order), np.empty_like(order)
    count, run = 0, -1
    for i in order:
        known = run >= 0 and features[i] == runs[run, 0]
        if not known or values[i] != thresholds[count - 1]:
            if not known or runs[run, 2] == longest:
                run += 1
                runs[run, 0], runs[run, 1], runs[run, 2] = features[i], count, 0
            thresholds[count] = values[i]
            runs[run, 2] += 1
            count += 1
        run_of[i], rank_of[i] = run, runs[run, 2] - 1
    return thresholds[:count].copy(), runs[: run + 1].copy(), run_of, rank_of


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
