"""Rows that are copies but for a little noise or rounding."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ordsel.core.arrays import IndexMatrix, Indices, Mask, sample_of
from ordsel.features import Plan
from ordsel.frozen.neighbours import Points

# Near copies are this many times nearer to each other than to any other row, in a few columns.
GAP, MOST_NEAR_COPIES, COLUMNS = 3, 20, 8
# They are first looked for around some rows, within a slice of the table.
TRIED_ROWS, SLICE_ROWS = 256, 4000
# The accuracy that they would add to a nearest-neighbour model's, at the least.
LEAK = 0.2


def near_copies(frame: pl.DataFrame, plan: Plan, y: Indices) -> Indices | None:
    """Groups of rows that lie far closer together than rows otherwise do, and share a class."""
    numbers = [frame[column.name] for column in plan.columns if column.type == "number"]
    if len(numbers) < 2 or len(y) < 2 * MOST_NEAR_COPIES:
        return None
    numbers.sort(key=lambda cells: -len(np.unique(cells.head(TRIED_ROWS))))
    X = np.column_stack(numbers[:COLUMNS]).astype(np.float64, copy=False)
    X = np.nan_to_num(X, copy=False).clip(-1e100, 1e100, out=X)
    X /= sample_of(X, SLICE_ROWS).std(axis=0).clip(1e-40)
    # Rows that follow each other in one column hold their own near copies, if there are any.
    ends = np.clip([(len(y) - SLICE_ROWS) // 2, (len(y) + SLICE_ROWS) // 2], 0, len(y) - 1)
    rows = np.argpartition(X[:, 0], ends)[ends[0] : ends[1] + 1]
    tried = np.random.default_rng(0).permutation(len(rows))[:TRIED_ROWS]
    found, near = _before_gap(Points(points=X[rows]), tried)
    last, classes = near.sum(axis=1), y[rows]
    inside, outside = (
        classes[found[np.arange(len(tried)), i]] == classes[tried] for i in (last - 1, last)
    )
    if ((last > 0) * (1.0 * inside - outside)).mean() < LEAK:
        return None
    found, near = _before_gap(Points(points=X), everyone := np.arange(len(y)))
    linked = np.where(near, found, everyone[:, None])
    return components(everyone.repeat(found.shape[1]), linked.ravel())


def components(first: Indices, second: Indices) -> Indices:
    """A number for each node, which it shares with all that the pairs link it to."""
    size = max(first.max(), second.max()) + 1
    links = coo_array((np.ones(len(first), bool), (first, second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _before_gap(points: Points, rows: Indices) -> tuple[IndexMatrix, Mask]:
    """Each row's nearest others, and which come before a wide gap in their distances."""
    found, distances = (a[:, 1:] for a in points.nearest(points.points[rows], MOST_NEAR_COPIES + 2))
    ratios = distances[:, 1:] / np.where(distances[:, :-1], distances[:, :-1], np.inf)
    count = (ratios.argmax(axis=1) + 1) * (ratios.max(axis=1) > GAP)
    return found, np.arange(found.shape[1]) < count[:, None]
