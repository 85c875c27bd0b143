"""Sets of classes that hold the true one as often as asked (Sadinle, Lei and Wasserman, 2019)."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from ordsel.core.arrays import Array, Flags, Indices, Mask, Matrix, Vector
from ordsel.core.storable import Storable
from ordsel.evaluation.held_out import HeldOut

CoverageBy = Literal["all", "class"]
# One for all classes, or one for each.
Threshold = float | list[float]
DEFAULT_COVERAGE = 0.9
# Above every plausibility.
NEVER = 2.0


def plausibility(probabilities: Matrix, labels: Indices, ordered: bool) -> Matrix:
    """The highest threshold at which each class is in the row's set.

    That is its probability. The label is always in, and so, if the classes are ordered, is any
    class between two that are.
    """
    values = probabilities.copy()
    values[np.arange(len(labels)), labels] = 1
    return _without_gaps(values) if ordered else values


def prediction_sets(
    probabilities: Matrix, labels: Indices, ordered: bool, threshold: Threshold
) -> Mask:
    """Rows x classes."""
    sets = plausibility(probabilities, labels, ordered) >= np.asarray(threshold)
    if isinstance(threshold, float):
        return sets
    sets[np.arange(len(labels)), labels] = True
    return _without_gaps(sets) if ordered else sets


def _without_gaps(values: Array) -> Array:
    from_above = np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.minimum(np.maximum.accumulate(values, axis=1), from_above))


def _curve(held_out: HeldOut, ordered: bool) -> tuple[Vector, Vector]:
    """Falling thresholds, and the coverage that each one vouches for."""
    y = held_out.y
    true = plausibility(held_out.probabilities, held_out.labels, ordered)[np.arange(len(y)), y]
    weight = np.ones(len(y)) if held_out.weight is None else held_out.weight
    weight = weight / weight.max(initial=1e-300)
    order = np.argsort(-true, kind="stable")
    # The new row, or its whole group, counts as one more that might be missed: k of n + 1.
    units = weight if held_out.groups is None else np.bincount(held_out.groups, weight)
    total = weight.sum() + units @ units / max(weight.sum(), 1)
    return np.append(true[order], 0), np.append(weight[order].cumsum() / total, 1)


class Conformal(Storable):
    """The threshold `thresholds[i]` keeps the true class of a share `coverages[i]` of new rows."""

    form = "conformal"
    ordered: bool
    thresholds: Vector
    coverages: Vector
    # If the coverage is to hold within each true class. A class with no training rows has none.
    by_class: list[Conformal | None] = []  # noqa: RUF012

    @classmethod
    def fit(cls, held_out: HeldOut, ordered: bool, each_of: Flags | None = None) -> Self:
        """`each_of` marks the classes that had training rows, for coverage by class.

        Callers may ask about new subjects or known ones, so the sets must hold for each kind.
        """
        kinds = [held_out, held_out.known] if held_out.known else [held_out]
        by_class = [
            cls._for_all([one.subset(np.flatnonzero(one.y == c)) for one in kinds], ordered)
            if present
            else None
            for c, present in enumerate(() if each_of is None else each_of)
        ]
        return cls._for_all(kinds, ordered, by_class)

    @classmethod
    def _for_all(
        cls, kinds: list[HeldOut], ordered: bool, by_class: Sequence[Conformal | None] = ()
    ) -> Self:
        curves = [_curve(one, ordered) for one in kinds]
        coverages = np.unique(np.concatenate([covered for _, covered in curves]))
        needed = [own[np.searchsorted(covered, coverages)] for own, covered in curves]
        return cls(
            ordered=ordered,
            thresholds=np.min(needed, axis=0),
            coverages=coverages,
            by_class=list(by_class),
        )

    def is_sound(self) -> bool:
        flat = not any(one and one.by_class for one in self.by_class)
        return flat and len(self.thresholds) == len(self.coverages) > 0 and self.coverages[-1] == 1

    def threshold(self, coverage: float) -> Threshold:
        """0, which always admits a class, if the held-out rows are too few to vouch for it."""
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, not {coverage}")
        if self.by_class:
            return [one._threshold(coverage) if one else NEVER for one in self.by_class]
        return self._threshold(coverage)

    def sets(self, probabilities: Matrix, labels: Indices, coverage: float) -> Mask:
        """Rows x classes."""
        return prediction_sets(probabilities, labels, self.ordered, self.threshold(coverage))

    def _threshold(self, coverage: float) -> float:
        return float(self.thresholds[np.searchsorted(self.coverages, coverage)])
