"""Exact nearest neighbours: a k-d tree, a float32 filter in its leaves, and a float64 ranking.

With few features the tree's boxes skip most leaves. With many they skip none, and the search
becomes a blocked brute force, because all queries go down the tree together. Neither the boxes
nor the filter ever reject a point that could be among the nearest.

The filter's own lowest values bound how far the nearest can be. So the points that pass it
wait, and in the end only those that still pass are measured exactly.
"""

from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ordsel.core.arrays import Cube, IndexMatrix, Indices, Matrix, SingleCube, Vector
from ordsel.kernels.compiler import helper, inline, kernel

PANEL = 16  # points that lie side by side in a panel
GROUP = 4  # queries that share one pass over a panel: 8 AVX2 accumulators
SLACK = 1 + 1e-6


@intrinsic  # type: ignore[untyped-decorator]
def _sieve(
    _context: Any,
    queries: Any,
    limits: Any,
    group: Any,
    panels: Any,
    panel: Any,
    manhattan: Any,
    values: Any,
) -> Any:
    """Bit `PANEL * g + p` says that point p of the panel is within query `group[g]`'s limit.

    If any is, the `values` get the sums, in the order of the bits.

    A panel's last row starts the sums. Each feature adds `q * point`, or `|q - point|`. Numba does
    not keep such a tile in registers by itself, so this spells it out in portable vector code.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        queries, limits, panels, values = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1, 3, 6)
        )
        vector, long = ir.VectorType(ir.FloatType(), PANEL), ir.IntType(64)
        features = builder.extract_value(queries.shape, 1)
        group = cgutils.unpack_tuple(builder, args[2])
        top = builder.mul(args[4], builder.add(features, long(1)))

        def call(name: str, *operands: Any) -> Any:
            kind = ir.FunctionType(vector, [vector] * len(operands))
            function = cgutils.get_or_insert_function(
                builder.module, kind, f"llvm.{name}.v{PANEL}f32"
            )
            return builder.call(function, operands)

        def panel_row(i: Any) -> Any:
            address = builder.gep(panels.data, [builder.mul(builder.add(top, i), long(PANEL))])
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)

        def broadcast(array: Any, i: Any) -> Any:
            value = builder.load(builder.gep(array.data, [i]))
            first = builder.insert_element(vector(None), value, long(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PANEL)(None))

        def accumulate(step: Any) -> None:
            with cgutils.for_range(builder, features) as loop:
                points = panel_row(loop.index)
                for query, total in zip(group, sums, strict=True):
                    q = broadcast(queries, builder.add(builder.mul(query, features), loop.index))
                    builder.store(step(q, points, builder.load(total)), total)

        sums = [cgutils.alloca_once_value(builder, panel_row(features)) for _ in group]
        with builder.if_else(args[5]) as (absolute, product):
            with absolute:
                accumulate(lambda q, p, s: builder.fadd(s, call("fabs", builder.fsub(q, p))))
            with product:
                accumulate(partial(call, "fmuladd"))
        totals, word = [*map(builder.load, sums)], ir.IntType(PANEL)
        passed = [
            builder.fcmp_ordered("<=", total, broadcast(limits, query))
            for query, total in zip(group, totals, strict=True)
        ]
        bits = cgutils.alloca_once(builder, long)
        builder.store(long(0), bits)
        some = builder.bitcast(reduce(builder.or_, passed), word)
        with builder.if_then(builder.icmp_unsigned("!=", some, word(0))):
            for g, (own, total) in enumerate(zip(passed, totals, strict=True)):
                shifted = builder.shl(
                    builder.zext(builder.bitcast(own, word), long), long(PANEL * g)
                )
                builder.store(builder.or_(builder.load(bits), shifted), bits)
                place = builder.gep(values.data, [long(PANEL * g)])
                builder.store(total, builder.bitcast(place, vector.as_pointer()), align=4)
        return builder.load(bits)

    return types.uint64(queries, limits, group, panels, panel, manhattan, values), generate


@helper
def _shrink(features: int) -> float:
    """A bound on the filter's rounding error, as a share of the two rows' norms."""
    return (2 * features + 16) * 2.0**-23


@kernel
def pack(
    points: Matrix, order: Indices, centre: Vector, scale: float, manhattan: bool, out: SingleCube
) -> None:
    """Lay the centred, scaled points out in panels, each column ending in its start value."""
    features = points.shape[1]
    for place, point in enumerate(order):
        norm = 0.0
        for i in range(features):
            x = (points[point, i] - centre[i]) * scale
            out[place // PANEL, i, place % PANEL] = x
            norm += abs(x) if manhattan else x * x
        start = norm * ((0 if manhattan else 1) - _shrink(features))
        out[place // PANEL, features, place % PANEL] = start


@partial(helper, fastmath={"reassoc", "nsz", "nnan"})
def _gap(X: Matrix, query: int, boxes: Cube, node: int) -> float:
    """The squared distance from a query to a node's box."""
    total = 0.0
    for i in range(X.shape[1]):
        x = X[query, i]
        total += (x - min(max(x, boxes[node, 0, i]), boxes[node, 1, i])) ** 2
    return total


@inline
def _term(x: Vector, point: Vector, i: int, manhattan: bool) -> float:
    step: float = x[np.uint64(i)] - point[np.uint64(i)]
    return abs(step) if manhattan else step * step


@inline
def _distance(x: Vector, point: Vector, manhattan: bool) -> float:
    """Eight running sums, so that no addition waits. This is NumPy's order, up to 128 terms."""
    whole = len(x) - len(x) % 8
    a = b = c = d = e = f = g = h = 0.0
    for i in range(0, whole, 8):
        a += _term(x, point, i, manhattan)
        b += _term(x, point, i + 1, manhattan)
        c += _term(x, point, i + 2, manhattan)
        d += _term(x, point, i + 3, manhattan)
        e += _term(x, point, i + 4, manhattan)
        f += _term(x, point, i + 5, manhattan)
        g += _term(x, point, i + 6, manhattan)
        h += _term(x, point, i + 7, manhattan)
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for i in range(whole, len(x)):
        total += _term(x, point, i, manhattan)
    return total if manhattan else np.sqrt(total)


@helper
def _rank(ranking: Any, query: np.uint64, waiting: Any, values: Any, limit: float) -> None:
    """Measure the waiting points that are still within the limit, and keep the nearest."""
    X, points, order, manhattan, found, distances = ranking
    count, last = 0, found.shape[1] - 1
    for i in range(len(waiting)):
        waiting[np.uint64(count)] = waiting[i]
        count += values[i] <= limit
    x, found, distances = X[query], found[query], distances[query]
    taken = 0
    while taken < last and found[taken] < len(points):
        taken += 1
    for i in range(count):
        point = order[waiting[i]]
        distance = _distance(x, points[np.uint64(point)], manhattan)
        if (distance, point) < (distances[last], found[last]):
            j, taken = min(taken, last), taken + 1
            while j and (distance, point) < (distances[j - 1], found[j - 1]):
                distances[j], found[j] = distances[j - 1], found[j - 1]
                j -= 1
            distances[j], found[j] = distance, point


@inline
def _bound(lowest: SingleCube, query: np.uint64, lane: np.uint64, value: float) -> float:
    """Take in a value, and give one that at least k of the query's values do not exceed.

    Each of a few lists keeps the lowest values of its own lanes, in order and with no branch. One
    list of all k would give a closer bound, but take k steps for each value.
    """
    _, lists, depth = lowest.shape
    own, before = lane & np.uint64(lists - 1), np.float32(-np.inf)
    for j in range(np.uint64(depth)):
        here, offered = lowest[query, own, j], before if before > value else value
        lowest[query, own, j], before = offered if offered < here else here, here
    bound = lowest[query, 0, np.uint64(depth - 1)]
    for i in range(np.uint64(1), np.uint64(lists)):
        last = lowest[query, i, np.uint64(depth - 1)]
        bound = last if last > bound else bound
    return float(bound)


@helper
def _scan(index: Any, state: Any, ranking: Any, leaf: int, active: Indices, count: int) -> None:
    """Offer a leaf's points to the first `count` active queries."""
    panels, starts, manhattan, stretch = index
    queries, sums, lowest, margins, limits, waiting, values, counts = state
    for g in range(0, count, GROUP):
        group = (
            active[g],
            active[min(g + 1, count - 1)],
            active[min(g + 2, count - 1)],
            active[min(g + 3, count - 1)],
        )
        own = ~np.uint64(0) >> np.uint64(PANEL * max(g + GROUP - count, 0))
        for panel in range(starts[leaf], starts[leaf + 1]):
            bits = own & _sieve(queries, limits, group, panels, panel, manhattan, sums)
            while bits:
                bit = np.uint64(trailing_zeros(bits))
                bits &= bits - np.uint64(1)
                query = np.uint64(active[np.uint64(g) + bit // np.uint64(PANEL)])
                value, i = sums[bit], np.uint64(counts[query])
                waiting[query, i] = np.uint64(panel * PANEL) + bit % np.uint64(PANEL)
                values[query, i] = value
                limits[query] = _bound(lowest, query, bit, value) * stretch + margins[query]
                counts[query] += 1
                if counts[query] == waiting.shape[1]:
                    _rank(ranking, query, waiting[query], values[query], limits[query])
                    counts[query] = 0


@kernel
def search(
    X: Matrix,
    k: int,
    points: Matrix,
    order: Indices,
    panels: SingleCube,
    starts: Indices,
    boxes: Cube,
    axes: Indices,
    centre: Vector,
    scale: float,
    manhattan: bool,
) -> tuple[IndexMatrix, Matrix]:
    """The k nearest points of each row and their distances; ties go to the lower position.

    The tree is complete: node n has the children 2n and 2n + 1, split along `axes[n]`, and the
    root is 1. Leaf l is node `len(axes) + l` and owns the panels from `starts[l]`.
    """
    rows, features = X.shape
    found = np.full((rows, k), len(points))
    distances = np.full((rows, k), np.inf)
    lists = 1
    while lists < PANEL and 6 * lists**2 < k - 8:
        lists *= 2
    lowest = np.full((rows, lists, -(-k // lists)), np.inf, np.float32)
    limits = np.full(rows, np.inf, np.float32)
    waiting, waits = np.empty((rows, 4 * k + 64), np.uint32), np.zeros(rows, np.int64)
    values, sums = np.empty(waiting.shape, np.float32), np.empty(GROUP * PANEL, np.float32)
    queries = np.empty((rows, features), np.float32)
    offsets, margins = np.empty(rows), np.empty(rows)
    homes = np.empty(rows, np.int64)
    first_leaf, shrink, left_out = len(axes), _shrink(features), 0 if manhattan else 1
    # With the filter's value v, a point's scaled (and if Euclidean, squared) distance is at least
    # `v - offset`. Its norm is at most twice that distance plus twice the query's norm, so the
    # distance is also at most `(v + norm * (left_out + 5 * shrink)) * stretch`.
    stretch = SLACK / max(1 - 4 * shrink, 1e-9)
    for row in range(rows):
        norm = 0.0
        for i in range(features):
            x = (X[row, i] - centre[i]) * scale
            queries[row, i] = x if manhattan else -2 * x
            norm += abs(x) if manhattan else x * x
        offsets[row] = norm * (shrink - left_out) + 1e-30
        margins[row] = (norm * (left_out + 5 * shrink) + 1e-30) * stretch + offsets[row]
        if norm > 1e30:  # too far out for float32: let every point through
            offsets[row], margins[row] = 0, np.inf
            for i in range(features):
                queries[row, i] = 0
        node = 1
        while node < first_leaf:
            node = 2 * node + (X[row, axes[node]] > boxes[2 * node, 1, axes[node]])
        homes[row] = node

    index = panels, starts, manhattan, stretch
    state = queries, sums, lowest, margins, limits, waiting, values, waits
    ranking = X, points, order, manhattan, found, distances
    depth = np.int64(trailing_zeros(first_leaf))
    active = np.empty((depth + 2, rows), np.int64)
    counts = np.full(depth + 2, rows)

    # Each query's own leaf comes first, which gives it a tight bound for the rest.
    begin = 0
    for place, query in enumerate(np.argsort(homes, kind="mergesort")):
        active[0, place] = query
    for end in range(1, rows + 1):
        home = homes[active[0, begin]]
        if end == rows or homes[active[0, end]] != home:
            _scan(index, state, ranking, home - first_leaf, active[0, begin:], end - begin)
            begin = end

    stack = [(1, 0)]
    while stack:
        node, level = stack.pop()
        count = 0
        for place in range(counts[level]):
            row = active[level, place]
            active[level + 1, count] = row
            gap, reach = _gap(X, row, boxes, node), limits[row] - offsets[row]
            near = gap * scale * scale <= reach * (reach if manhattan else 1)
            # Where float32 is too coarse, so many points pass that some are measured by now.
            near &= gap <= distances[row, k - 1] ** 2 * SLACK + 1e-300
            count += near & (homes[row] != node)
        counts[level + 1] = count
        if count and node >= first_leaf:
            _scan(index, state, ranking, node - first_leaf, active[level + 1], count)
        elif count:
            axis = axes[node]
            nearer = 2 * node + (X[active[level + 1, 0], axis] > boxes[2 * node, 1, axis])
            stack.append((nearer ^ 1, level + 1))
            stack.append((nearer, level + 1))
    for row in range(rows):
        _rank(ranking, np.uint64(row), waiting[row, : waits[row]], values[row], limits[row])
    return found, distances
