"""Typical rows and their mixtures as a Python caller's own table: an array or a data frame."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ordsel.core.arrays import Array, Matrix
from ordsel.core.cells import cells_at, columns_of
from ordsel.reasons.reference import Quantiles, sample


class Typical(NamedTuple):
    """`cells` has only values that its columns had, as a learner that reads categories needs.

    `numbers` has those between them, as a `Reference` does, if the table is of finite numbers.
    """

    cells: Any
    numbers: Matrix | None

    @classmethod
    def of(cls, table: Any) -> Self:
        table = sample(table)
        columns = columns_of(table)
        keys = np.column_stack([*map(_keys, columns)])
        quantiles = Quantiles.of(keys)
        plain = all(cells.dtype.kind in "biuf" for cells in columns) and np.isfinite(keys).all()
        return cls(cells_at(table, quantiles.rows), quantiles.values(keys) if plain else None)


def as_numbers(table: Any) -> tuple[Matrix, Callable[[Matrix], Any]]:
    """Numbers to mix in a table's place, and the way from their mixtures back to a table.

    A cell that is no float is stood for by the number of its row.
    """
    if isinstance(table, np.ndarray) and table.dtype == np.float64:
        return table, np.asarray
    rows = np.indices(table.shape, np.float64)[0]
    return rows, lambda mixed: cells_at(table, mixed.astype(np.int64))


def stacked(top: Any, table: Any) -> Any:
    """`table` with the rows of `top` before its own."""
    if isinstance(table, np.ndarray):
        return np.concatenate([np.asarray(top), table])
    if type(top) is not type(table):
        top = type(table)(dict(zip(table.columns, columns_of(top), strict=True)))
    if isinstance(table, pl.DataFrame):
        return pl.concat([pl.DataFrame(top, table.columns), table], how="vertical_relaxed")
    import pandas  # type: ignore[import-untyped]

    return pandas.concat([top.set_axis(table.columns, axis=1), table])


def _keys(cells: Array) -> Array:
    """Numbers that sort as the cells do. A missing number comes last."""
    if cells.dtype.kind in "biuf":
        return np.where(np.isnan(cells), np.inf, cells.astype(np.float64))
    return np.unique(np.fromiter(map(str, cells), object), return_inverse=True)[1]
