"""Stratified splits that accept classes of any size."""

import numpy as np

from models.arrays import Indices
from models.training import Training

Split = tuple[Indices, Indices]


def _dealt(y: Indices, seed: int) -> Indices:
    """All rows, class after class, shuffled within each."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def stratified_folds(y: Indices, folds: int, seed: int) -> list[Split]:
    """Training and test rows of each fold. With fewer rows than folds there are fewer folds."""
    fold = np.empty(len(y), np.int64)
    fold[_dealt(y, seed)] = np.arange(len(y)) % folds
    tested = (fold == number for number in range(min(folds, len(y))))
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]


def stratified_share(y: Indices, share: float, seed: int) -> Split:
    """The rest, and `int(share * rows)` rows drawn from all classes in proportion."""
    count = int(share * len(y))
    taken = np.zeros(len(y), bool)
    taken[_dealt(y, seed)[(2 * np.arange(count) + 1) * len(y) // (2 * max(count, 1))]] = True
    return np.flatnonzero(~taken), np.flatnonzero(taken)


def interleaved(training: Training) -> Indices:
    """The rows that have weight, shuffled so that any run of them is a stratified sample.

    One row of each class comes first.
    """
    rows = training.weighty_rows()
    rows = rows[_dealt(training.y[rows], training.seed)]
    y = training.y[rows]
    counts = np.bincount(y)
    rank = np.arange(len(y)) - (counts.cumsum() - counts)[y]
    return np.asarray(rows[np.argsort((rank + 0.5 * (rank > 0)) / counts[y], kind="stable")])
