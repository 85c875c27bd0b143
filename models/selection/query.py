"""Rows being answered, with everything about them computed at most once and only on demand."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from models.arrays import Cube, IndexMatrix, LabelMatrix, Matrix
from models.frozen import Block
from models.kernels.selection import most_probable
from models.selection.dsel import Dsel

T = TypeVar("T")


class lazy(Generic[T]):
    """`functools.cached_property`, which in Python 3.11 makes all threads share one lock."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, _: type) -> T:
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


class Query:
    """A caller that already knows one of the lazy values may assign it."""

    def __init__(self, X: Matrix, pool: Block, dsel: Dsel, k: int, safe_k: int) -> None:
        self.X, self.pool, self.dsel, self.k, self.safe_k = X, pool, dsel, k, safe_k

    @lazy
    def probabilities(self) -> Cube:
        """Rows x members x classes."""
        return self.pool(self.X)

    @lazy
    def labels(self) -> LabelMatrix:
        """Rows x members."""
        return most_probable(self.probabilities)

    @lazy
    def nearest(self) -> tuple[IndexMatrix, Matrix]:
        return self.dsel.points.nearest(self.X, max(self.k, self.safe_k))

    @lazy
    def region(self) -> IndexMatrix:
        """Rows x k positions in the DSEL, nearest first."""
        return np.ascontiguousarray(self.nearest[0][:, : self.k])

    @lazy
    def distances(self) -> Matrix:
        return np.ascontiguousarray(self.nearest[1][:, : self.k])

    @lazy
    def safe_region(self) -> IndexMatrix:
        """The rows that pruning and hardness look at."""
        return np.ascontiguousarray(self.nearest[0][:, : self.safe_k])
