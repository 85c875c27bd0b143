"""What the other rows that share a row's value in a column say of its class."""

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices, Mask, Matrix

# A column is judged on about this many rows, and on this many directions of the classes.
SAMPLE_ROWS, DIRECTIONS = 20_000, 16
# A value with more than this share of the rows, such as "unknown", is nobody.
LARGEST_SUBJECT = 0.2
STANDARD_ERRORS = 4


def directions_of(y: Indices, ordered: bool) -> Mask:
    """For each class, the side of some cuts that it is on, or which of some classes it is."""
    classes = np.arange(y.max() + 1)[:, None]
    count = min(len(classes), DIRECTIONS)
    cuts = np.arange(count) * len(classes) // count
    return np.asarray(classes <= cuts if ordered else classes % count == np.arange(count))


def sampled(cells: pl.Series, y: Indices, distinct: int) -> tuple[pl.Series, Indices]:
    rows = len(cells)
    if (step := rows // SAMPLE_ROWS) > 1:
        # Whole subjects, unless they are large enough to be sampled themselves.
        keys = cells.hash().to_numpy() if distinct > rows / 100 else np.arange(rows)
        cells, y = cells.filter(keys % step == 0), y[keys % step == 0]
    return cells, y


def ranks_of(cells: pl.Series) -> Indices:
    """Each value's rank from 1, and 0 for none."""
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def is_nobody(cells: pl.Series, levels: Indices) -> Mask:
    return np.asarray((levels == 0) | (np.bincount(levels)[levels] > LARGEST_SUBJECT * len(cells)))


def explained_share(cells: pl.Series, outcomes: Matrix, by_value: bool) -> float:
    """The covariance of rows' outcomes with the mean of the others that share their value.

    It is given as a share of the outcomes' variance, and is 0 if it could be chance.
    `by_value` takes off what the next values up and down explain as well: a trend is no subject.
    """
    levels = ranks_of(cells)
    sizes = np.bincount(levels)
    rows = np.flatnonzero((sizes[levels] > 1) & ~is_nobody(cells, levels))
    if len(sizes) < 3 or not len(rows):
        return 0
    centred = outcomes - outcomes.mean(axis=0)
    sums = np.column_stack([np.bincount(levels, column) for column in centred.T])
    own, size = levels[rows], sizes[levels[rows], None]
    others = (sums[own] - centred[rows]) / (size - 1)
    if by_value:
        means = np.pad(sums[1:] / sizes[1:, None], [(1, 1), (0, 0)], "reflect")
        others -= (means[own - 1] + means[own + 1]) / 2
    explained, covariance = (centred[rows] * others).sum(), centred.T @ centred / len(levels)
    by_chance = np.sqrt((covariance**2).sum() * (2 / (size - 1)).sum())
    return float(explained / (centred**2).sum()) if explained > STANDARD_ERRORS * by_chance else 0
