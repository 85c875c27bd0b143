"""Add up the leaves that rows reach in many trees, by a walk or by a sweep.

Both compare ranks. Each of the `runs` is a feature, and the start and length of some of its rising
`thresholds`. A row's rank in a run is how many of those its value is above. The features from
`X.shape[1]` on are the same again, but there a missing value is above every threshold.

Both give `bias + sums / divisor`, where tree t adds its leaf's values to the sums from `slots[t]`,
in tree order. If `single`, the sums are rounded to float32 as they grow. Indices are unsigned to
spare Numba's test for negative ones.
"""

from functools import reduce
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ordsel.core.arrays import Array, ArrayType, IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.compiler import inline, kernel

# From its low end, a node of a walk has its run times `ABREAST`, the complement of its threshold's
# rank, and the place of its two children. Adding a row's rank carries into that place just if the
# row is above the threshold. The first nodes are the leaves, which have only their own place.
Words = Annotated[Array, ArrayType(np.uint64, 1)]
RANK_BIT, PLACE_BIT = 22, 36
ABREAST = 12  # nodes that stay in registers and step together, so that their loads overlap
WALK_CELLS = 1 << 13  # ranks held at a time

# In a sweep, a row at the leaf `first` moves `skip` leaves on if its rank in `run` is above `rank`.
STEP = np.dtype([("run", "<u4"), ("rank", "u1"), ("first", "u1"), ("skip", "u1")], align=True)
Steps = Annotated[Array, ArrayType(STEP, 1)]
LANES = 128  # rows that are swept at once

unsigned = np.uint64


@inline
def _rank(X: Matrix, thresholds: Vector, runs: IndexMatrix, values: Matrix, below: Any) -> None:
    """below[run, row] = its rank. The binary searches take each step together, with no branch."""
    rows, width, longest = unsigned(len(X)), X.shape[1], 0
    for run in range(len(runs)):
        again, longest = runs[run, 0] >= width, max(longest, runs[run, 2])
        for row in range(rows):
            value = X[row, unsigned(runs[run, 0] - again * width)]
            values[run, row], below[run, row] = np.inf if again & np.isnan(value) else value, 0
    step = 0
    while longest >> step:
        for run in range(len(runs)):
            half = unsigned(((runs[run, 2] >> step) + 1) >> 1)
            middle = unsigned(runs[run, 1] - 1) + half
            for row in range(rows if half else unsigned(0)):
                above = values[run, row] > thresholds[middle + below[run, row]]
                below[run, row] += half * unsigned(above)
        step += 1


@intrinsic  # type: ignore[untyped-decorator]
def _descend(_context: Any, nodes: Any, ranks: Any, first: Any, apart: Any, at: Any) -> Any:
    """Replace each node `at` by its leaf. Lane j reads the `ranks` from `first + j * apart`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        nodes, ranks, at = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1, 4)
        )
        word, ranks = ir.IntType(64), builder.gep(ranks, [args[2]])
        places = [builder.gep(at, [word(j)]) for j in range(ABREAST)]
        lanes = [cgutils.alloca_once_value(builder, builder.load(place)) for place in places]
        descending, done = (builder.append_basic_block(name) for name in ("descending", "done"))
        builder.branch(descending)
        builder.position_at_end(descending)
        for j, lane in [*enumerate(lanes)] * 2:
            node = builder.load(lane)
            own = builder.gep(ranks, [builder.mul(args[3], word(j))])
            rank = builder.load(builder.gep(own, [builder.and_(node, word(2**RANK_BIT - 1))]))
            child = builder.lshr(builder.add(node, rank), word(PLACE_BIT))
            builder.store(builder.load(builder.gep(nodes, [child])), lane)
        tests = builder.shl(reduce(builder.or_, map(builder.load, lanes)), word(64 - PLACE_BIT))
        builder.cbranch(builder.icmp_unsigned("!=", tests, word(0)), descending, done)
        builder.position_at_end(done)
        for lane, place in zip(lanes, places, strict=True):
            builder.store(builder.lshr(builder.load(lane), word(PLACE_BIT)), place)

    return types.void(nodes, ranks, types.int64, types.int64, at), generate


@inline
def _add(
    sums: Matrix, row: int, slot: int, leaves: Matrix, leaf: int, width: int, single: bool
) -> None:
    for j in range(unsigned(width)):
        total = sums[unsigned(row), unsigned(slot) + j] + leaves[leaf, j]
        sums[unsigned(row), unsigned(slot) + j] = np.float32(total) if single else total


@inline
def _finished(sums: Matrix, divisor: Vector, bias: Vector) -> Matrix:
    changes = False
    for j in range(len(bias)):
        changes |= (divisor[j] != 1) | (bias[j] != 0)
    for row in range(len(sums) if changes else 0):
        for j in range(len(bias)):
            sums[row, j] = sums[row, j] / divisor[j] + bias[j]
    return sums


@inline
def _walk_tile(trees: Any, ranks: Words, stride: int, at: Words, sums: Matrix, width: int) -> None:
    """Rows go abreast through one tree. Those left over go alone, through trees abreast."""
    nodes, roots, slots, leaves, single = trees
    whole = len(sums) // ABREAST
    for tree in range(len(roots) if whole else 0):
        for block in range(whole):
            for j in range(ABREAST):
                at[j] = roots[tree]
            _descend(nodes, ranks, block * stride, 1, at)
            for j in range(ABREAST):
                _add(sums, block * ABREAST + j, slots[tree], leaves, at[j], width, single)
    for row in range(whole * ABREAST, len(sums)):
        for first in range(0, len(roots), ABREAST):
            for j in range(ABREAST):
                at[j] = roots[unsigned(min(first + j, len(roots) - 1))]
            _descend(nodes, ranks, whole * stride + row % ABREAST, 0, at)
            for j in range(min(ABREAST, len(roots) - first)):
                _add(sums, row, slots[unsigned(first + j)], leaves, at[j], width, single)


@kernel
def walk(
    X: Matrix,
    thresholds: Vector,
    runs: IndexMatrix,
    nodes: Words,
    roots: Words,
    leaves: Matrix,
    slots: Indices,
    divisor: Vector,
    bias: Vector,
    single: bool,
) -> Matrix:
    """Each row goes from node to node."""
    sums, stride = np.zeros((len(X), len(bias))), max(len(runs), 1) * ABREAST
    blocks = max(min(WALK_CELLS // stride, -(-len(X) // ABREAST)), 1)
    size, trees = blocks * ABREAST, (nodes, roots, slots, leaves, single)
    ranks, at = np.zeros(blocks * stride, unsigned), np.empty(ABREAST, unsigned)
    values = np.empty((len(runs), min(size, len(X))))
    below = np.empty(values.shape, unsigned)
    for first in range(0, len(X), size):
        out = sums[first : first + size]
        _rank(X[first : first + size], thresholds, runs, values, below)
        for row in range(len(out)):
            place = row // ABREAST * stride + row % ABREAST
            for run in range(len(runs)):
                ranks[unsigned(place + run * ABREAST)] = below[run, row] << unsigned(RANK_BIT)
        # The usual widths are spelt out, so that their loops are unrolled.
        if leaves.shape[1] == 1:
            _walk_tile(trees, ranks, stride, at, out, 1)
        elif leaves.shape[1] == 2:
            _walk_tile(trees, ranks, stride, at, out, 2)
        else:
            _walk_tile(trees, ranks, stride, at, out, leaves.shape[1])
    return _finished(sums, divisor, bias)


@kernel
def sweep(
    X: Matrix,
    thresholds: Vector,
    runs: IndexMatrix,
    steps: Steps,
    starts: Indices,
    leaves: Matrix,
    slots: Indices,
    divisor: Vector,
    bias: Vector,
    single: bool,
) -> Matrix:
    """Every split is put to every row, which in small trees is faster than a walk.

    A tree's leaves are numbered from left to right, and a row's byte holds the first leaf that it
    can still reach. As in V-QuickScorer (Lucchese and others, 2016), but with a leaf's number in
    place of a mask.
    """
    ranks, at = np.zeros((len(runs), LANES), np.uint8), np.empty(LANES, np.uint8)
    sums, totals = np.empty((len(X), len(bias))), np.empty((len(bias), LANES))
    values, below = np.empty(ranks.shape), np.empty(ranks.shape, unsigned)
    for first_row in range(0, len(X), LANES):
        _rank(X[first_row : first_row + LANES], thresholds, runs, values, below)
        rows = unsigned(min(LANES, len(X) - first_row))
        for run in range(len(runs)):
            for lane in range(rows):
                ranks[run, lane] = below[run, lane]
        totals[:] = 0
        for tree in range(len(slots)):
            at[:] = 0
            for i in range(unsigned(starts[tree]), unsigned(starts[tree + 1])):
                run, rank, first, skip = steps[i].run, steps[i].rank, steps[i].first, steps[i].skip
                for lane in range(LANES):
                    moves = (at[lane] == first) & (ranks[run, lane] > rank)
                    at[lane] += skip if moves else np.uint8(0)
            first_leaf = unsigned(starts[tree] + tree)
            for j in range(unsigned(leaves.shape[1])):
                slot = unsigned(slots[tree]) + j
                for lane in range(rows):
                    total = totals[slot, lane] + leaves[first_leaf + at[lane], j]
                    totals[slot, lane] = np.float32(total) if single else total
        for lane in range(rows):
            for j in range(unsigned(len(totals))):
                sums[unsigned(first_row) + lane, j] = totals[j, lane]
    return _finished(sums, divisor, bias)
