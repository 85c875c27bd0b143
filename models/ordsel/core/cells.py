"""The cells of a Python caller's array or data frame, whatever their types."""

from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import polars as pl

from ordsel.core.arrays import Array, IndexMatrix, Vector


def columns_of(X: Any) -> list[Array]:
    """The columns of an array or a data frame, each with its own type."""
    return [np.asarray(X[name]) for name in X.columns] if hasattr(X, "columns") else list(X.T)


def cells_at(table: Any, rows: IndexMatrix) -> Any:
    """A table of the same kind, in which column j has the cells of the rows `rows[:, j]`."""
    if isinstance(table, pl.DataFrame):
        return pl.DataFrame([cells.gather(own) for cells, own in zip(table, rows.T, strict=True)])
    if not hasattr(table, "iloc"):
        return np.take_along_axis(np.asarray(table), rows, 0)
    # Unless it is told the type, pandas makes objects into strings, and None into NaN.
    columns = [
        type(cells)(cells.array.take(own), dtype=cells.dtype)
        for (_, cells), own in zip(table.items(), rows.T, strict=True)
    ]
    return type(table)(dict(enumerate(columns))).set_axis(table.columns, axis=1)


def has_float32(table: Any) -> bool:
    dtypes = getattr(table, "dtypes", [getattr(table, "dtype", None)])
    return any(str(dtype).lower() == "float32" for dtype in dtypes)


def is_missing(cell: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA does not know if it does."""
    same = cell == cell
    return cell is None or not (isinstance(same, bool | np.bool_) and same)


def holds(cells: Array, types: Any) -> bool:
    """Whether a column is not text, and its objects are all of these types or missing."""
    if cells.dtype != object:
        return cells.dtype.kind not in "SUT"
    return all(isinstance(cell, types) or is_missing(cell) for cell in cells)


def as_floats(cells: Array) -> Vector:
    """NaN where a cell is missing. Dates and durations count days."""
    if cells.dtype == object:
        return np.array([np.nan if is_missing(cell) else _float(cell) for cell in cells])
    if cells.dtype.kind == "M":
        cells = cells - np.datetime64(0, "D")
    return cells / np.timedelta64(1, "D") if cells.dtype.kind == "m" else cells.astype(float)


def _float(cell: Any) -> float:
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=cell.tzinfo or UTC).timestamp() / 86_400
    return float((cell - date(1970, 1, 1)).days if isinstance(cell, date) else cell)
