"""Rows being answered, with everything about them computed at most once and only on demand."""

from functools import cached_property

import numpy as np

from ordsel.core.arrays import Cube, IndexMatrix, LabelMatrix, Matrix
from ordsel.frozen import Block
from ordsel.kernels.selection import most_probable
from ordsel.selection.dsel import Dsel
from ordsel.selection.search import Search


class Query:
    """A caller that already knows one of the cached values may assign it."""

    def __init__(
        self, X: Matrix, pool: Block, dsel: Dsel, k: int, safe_k: int, search: Search
    ) -> None:
        self.X, self.pool, self.dsel, self.k, self.safe_k = X, pool, dsel, k, safe_k
        self.search = search

    @cached_property
    def probabilities(self) -> Cube:
        """Rows x members x classes."""
        return self.pool(self.X)

    @cached_property
    def labels(self) -> LabelMatrix:
        """Rows x members."""
        return most_probable(self.probabilities)

    @cached_property
    def nearest(self) -> tuple[IndexMatrix, Matrix]:
        """The nearest rows of any class, enough for both `k` and `safe_k`."""
        return self.search.nearest(self.X, max(self.k, self.safe_k))

    @cached_property
    def neighbours(self) -> tuple[IndexMatrix, Matrix]:
        return self.search.region(self.X, self.k) if self.search.balanced else self.nearest

    @cached_property
    def region(self) -> IndexMatrix:
        """Rows x k positions in the DSEL, nearest first."""
        return np.ascontiguousarray(self.neighbours[0][:, : self.k])

    @cached_property
    def distances(self) -> Matrix:
        return np.ascontiguousarray(self.neighbours[1][:, : self.k])

    @cached_property
    def closest(self) -> IndexMatrix:
        """The rows that hardness looks at. Never balanced, or every row would be hard."""
        return np.ascontiguousarray(self.nearest[0][:, : self.safe_k])

    @cached_property
    def safe_region(self) -> IndexMatrix:
        """The rows that pruning looks at."""
        if not self.search.balanced:
            return self.closest
        return self.region if self.safe_k == self.k else self.search.region(self.X, self.safe_k)[0]
