"""A feature that is the target under another name."""

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices
from ordsel.features.shared_values import ranks_of

# Of the rows that are drawn, each class keeps the same number at most, so that rare ones count.
DRAWN_ROWS, CLASS_ROWS = 20_000, 1000
# Of the disagreements between neighbouring rows that chance gives, this share may remain.
REMAINING = 0.05
# With fewer disagreements than this expected, their absence says little.
EVIDENCE = 20
# With more values than this for each class, a column names subjects or products instead.
LEVELS_PER_CLASS = 10


def drawn_rows(labels: pl.Series) -> tuple[Indices, Indices]:
    """The rows on which every column is judged, and their classes from 1."""
    rows = np.random.default_rng(0).choice(len(labels), min(len(labels), DRAWN_ROWS), replace=False)
    turn = pl.int_range(pl.len()).over("label")
    rows = rows[pl.DataFrame({"label": labels[rows]}).select(turn).to_series() < CLASS_ROWS]
    return rows, ranks_of(labels.gather(rows))


def restates(cells: pl.Series, rows: Indices, y: Indices) -> bool:
    """Whether the drawn rows, sorted by `cells`, fall into runs of one class."""
    values = ranks_of(cells.gather(rows))
    order = np.argsort(values, kind="stable")
    changes, classes = np.diff(y[order]) != 0, int(y.max())
    by_chance = 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    if values.max() <= min(LEVELS_PER_CLASS * classes, len(y) / 5):
        changes, classes = changes[np.diff(values[order]) == 0], 1
    elif cells.dtype == pl.String:
        return False
    expected = by_chance * len(changes)
    return bool(expected >= EVIDENCE and changes.sum() - (classes - 1) <= REMAINING * expected)
