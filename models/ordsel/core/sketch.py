"""What an estimator remembers of its table, so that it can be exported without it."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from ordsel.core.cells import cells_at

SKETCH_ROWS, SKETCH_VALUES = 200, 1 << 20


class Sketch(NamedTuple):
    """`table` has the types and the spread of each column, but none of the rows."""

    table: Any
    rows: int
    target: str | None

    @classmethod
    def of(cls, X: Any, checked: Any, y: Any) -> Self:
        """A data frame is taken as it was given, since the `checked` X may have lost its types."""
        table, name = X if hasattr(X, "columns") else checked, getattr(y, "name", None)
        return cls(_shuffled(table), table.shape[0], name if isinstance(name, str) else None)


def _shuffled(table: Any) -> Any:
    """A sample of the rows, in which each column is rotated by an amount of its own."""
    rows, width = table.shape
    random, size = np.random.default_rng(0), min(rows, SKETCH_ROWS, 1 + SKETCH_VALUES // width)
    sample = _safe_indexing(table, random.choice(rows, size, replace=False))
    shifts = np.resize(random.permutation(size), width)
    if issparse(sample):
        cells = sample.tocoo()
        cells.row = (cells.row + shifts[cells.col]) % size
        return cells.tocsr()
    return cells_at(sample, (np.arange(size)[:, None] + shifts) % size)
