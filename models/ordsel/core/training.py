"""What a fit is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from ordsel.core.arrays import Indices, Matrix, Vector, arrays_at
from ordsel.core.splits import Split, Splitter


@dataclass(frozen=True)
class Outline:
    """What is known of the data before it is encoded."""

    class_counts: tuple[int, ...]
    n_features: int
    weighted: bool = False
    dsel_rows: int | None = None
    ordered: bool = False  # the caller or the file gave a class order, or asked for one
    has_costs: bool = False  # the caller gave a decision with costs
    constrained: bool = False  # some features have monotone constraints

    @property
    def rows(self) -> int:
        return sum(self.class_counts)


class Learnt(Protocol):
    """The columns of a matrix that were learnt from its rows' classes."""

    @property
    def columns(self) -> Indices: ...

    def relearn(self, splitter: Splitter, split: Split) -> Matrix:
        """Their values for all rows, if only the classes of the split's training rows are known."""


@dataclass(frozen=True)
class Training:
    """Encoded rows. `y` holds class positions; a class may have no rows. See `Splitter`."""

    X: Matrix
    y: Indices
    n_classes: int
    weight: Vector | None = None
    seed: int = 0
    dsel: tuple[Matrix, Indices] | None = None
    groups: Indices | None = None
    time: Vector | None = None
    noticed: bool = False
    copies: Indices | None = None
    learnt: Learnt | None = None
    # Each column's `Direction` or 0. Empty if none has one.
    monotone: tuple[int, ...] = ()

    @property
    def splitter(self) -> Splitter:
        return Splitter(
            self.y, self.seed, self.weight, self.groups, self.time, self.noticed, self.copies
        )

    def subset(self, rows: Indices) -> Self:
        return replace(self, learnt=None, **arrays_at(self, rows))

    def for_split(self, split: Split) -> Self:
        """The same rows, encoded without the classes of any but the split's training rows."""
        if self.learnt is None:
            return self
        if (key := (split.train.tobytes(), split.test.tobytes())) not in self._relearnt:
            self._relearnt[key] = self.learnt.relearn(self.splitter, split)
        X = self.X.copy()
        X[:, self.learnt.columns] = self._relearnt[key]
        return replace(self, X=X, learnt=None)

    @cached_property
    def _relearnt(self) -> dict[tuple[bytes, bytes], Matrix]:
        return {}

    def outline(self, ordered: bool = False) -> Outline:
        counts = np.bincount(self.y[self.splitter.rows], minlength=self.n_classes)
        return Outline(
            class_counts=tuple(counts.tolist()),
            n_features=self.X.shape[1],
            weighted=self.weight is not None,
            dsel_rows=None if self.dsel is None else len(self.dsel[1]),
            ordered=ordered,
            constrained=bool(self.monotone),
        )
