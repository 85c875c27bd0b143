"""The levels of large and of ordered categories: which are kept, and what stands for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices, Matrix, Vector
from ordsel.features.labels import Lookup
from ordsel.features.residuals import OtherColumns
from ordsel.features.scores import is_bounded, score_labels
from ordsel.tables.categories import are_distinct

# The least and the most rows' worth of shrinkage.
SHRINKAGE = 0.05, 100.0
# Rarer levels than the so many commonest count as unseen.
MOST_KEPT = 200_000
# A longer level that one row has may be somebody's sentence.
LONGEST_SINGLE = 32


def worth_keeping(levels: pl.Series, counts: pl.Series) -> pl.Series:
    """Those that may come again."""
    rank = counts.rank("ordinal", descending=True)
    repeating = not are_distinct(len(levels), int(counts.sum()))
    again = (counts > 1) | ((levels.str.len_chars() <= LONGEST_SINGLE) & repeating)
    return levels.is_null() | (again & (rank <= MOST_KEPT))


def by_rank(levels: list[str | None], order: Sequence[str]) -> Indices:
    """The codes of the levels that `order` has, from low to high."""
    own = _ranks(levels, Lookup(order))
    return own.argsort(kind="stable")[: np.count_nonzero(~np.isnan(own))]


def _ranks(levels: list[str | None], order: Lookup) -> Vector:
    return np.array([None if one is None else order.find(one) for one in levels], np.float64)


def in_order(
    levels: list[str | None], counts: Indices, order: Sequence[str]
) -> tuple[list[str | None], Indices, Vector]:
    """The levels and then the rest of `order`, each one's nearest with rows, and its position.

    Positions are scaled as numbers are. A level that `order` lacks stands in the middle.
    """
    lookup = Lookup(order)
    own = _ranks(levels, lookup)
    placed = np.flatnonzero(~np.isnan(own))
    if not len(placed):
        return levels, np.arange(len(levels)), np.zeros(len(levels))
    rest = [i for i in np.setdiff1d(np.arange(len(order)), own) if lookup.find(order[int(i)]) == i]
    nearest = [placed[np.abs(own[placed] - position).argmin()] for position in rest]
    offsets = np.append(own, rest) - np.average(own[placed], weights=counts[placed])
    spread = np.sqrt(np.average(offsets[placed] ** 2, weights=counts[placed])) or 1
    return (
        [*levels, *(order[int(position)] for position in rest)],
        np.array([*range(len(levels)), *nearest]),
        np.nan_to_num(offsets / spread),
    )


def no_effects(levels: int, scores: int) -> Matrix:
    return np.zeros((levels + 1, 2 * scores + 1))


def effect_labels(name: str, effects: Matrix | None) -> list[str]:
    if effects is None:
        return []
    scores = effects.shape[1] // 2
    own = score_labels(name, scores, "residual")
    return [*score_labels(name, scores), *own, f"{name}=(unseen)"]


def effects_fit(effects: Matrix | None, levels: int) -> bool:
    if effects is None:
        return True
    rows, width = effects.shape
    return rows == levels + 1 and width > 1 and width % 2 == 1 and is_bounded(effects)


@dataclass(frozen=True)
class LevelMeans:
    """Learns a row of effects for each level, and a last one for `UNKNOWN`.

    They are the means of the level's targets and of their residuals, shrunk toward zero, and a flag
    for a level of which nothing is known. With the residuals a model can go on using the other
    columns, which are all that it has for a new level.
    """

    # Each fold takes rows away from a level that may have few, and more folds cost little here.
    folds: ClassVar[int] = 10
    flags: ClassVar[int] = 1

    codes: Indices
    levels: int
    others: OtherColumns

    def fit(self, targets: Matrix, weight: Vector) -> Matrix:
        targets = np.hstack([targets, self.others.residuals(targets, weight)])
        weight, codes = weight * (self.codes >= 0), self.codes.clip(0)
        sizes = np.bincount(codes, weight, self.levels + 1)
        means = [self._means(codes, target, weight, sizes) for target in targets.T]
        return np.column_stack([*means, sizes == 0])

    def scores(self, rows: Indices, effects: Matrix) -> Matrix:
        return effects[self.codes[rows]]

    def _means(self, codes: Indices, target: Vector, weight: Vector, sizes: Vector) -> Vector:
        """As under random effects, whose variance is the covariance of rows that share a level."""
        sums = np.bincount(codes, weight * target, len(sizes))
        pairs = sizes @ sizes - weight @ weight
        between = (sums @ sums - weight**2 @ target**2) / max(pairs, 1e-9)
        total = weight @ target**2 / max(weight.sum(), 1e-9)
        shrinkage = np.clip(total / max(between, 1e-12) - 1, *SHRINKAGE)
        return np.asarray(sums / (sizes + shrinkage))
