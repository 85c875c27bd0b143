"""The data frames and arrays of Python callers, as files for the reader that uploads go through."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from ordsel.core.cells import is_missing
from ordsel.core.errors import Invalid
from ordsel.tables.spelling import show


def columns_named(
    table: Any, names: Sequence[str], places: Iterable[int] | None = None
) -> list[pl.Series]:
    """The columns of a pandas or Polars frame, or of a 2-D array: all, or those at `places`."""
    if hasattr(table, "iloc"):
        columns = [cells for _, cells in table.items()]
    else:
        columns = list(table if isinstance(table, pl.DataFrame) else table.T)
    return [as_column(columns[j], names[j]) for j in places or range(len(names))]


def as_column(values: Any, name: str) -> pl.Series:
    """Python objects become text, so that the reader finds their type as it does in a CSV file."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    dtype = getattr(values, "dtype", None)
    if (categories := getattr(dtype, "categories", None)) is not None:
        levels = pl.Series(name, [str(level) for level in categories], pl.String)
        codes = pl.Series(np.asarray(getattr(values, "cat", values).codes)).replace(-1, None)
        return levels.gather(codes).cast(
            pl.Enum(levels) if values.dtype.ordered else pl.Categorical
        )
    if hasattr(values, "sparse"):
        return as_column(values.sparse.to_dense(), name)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(name, np.asarray(values))
    if dtype is not None and (dtype.kind in "biufmM" or str(dtype) in ("str", "string")):
        return pl.Series(name, values)
    return pl.Series(name, [_text(cell, name) for cell in values], pl.String)


def _text(cell: Any, name: str) -> str | None:
    if isinstance(cell, list | tuple | dict | set | bytes | complex | np.ndarray):
        kind = type(cell).__name__
        raise Invalid(f"Column {show(name)} holds {kind}, not a text, number or date. Drop it.")
    return None if is_missing(cell) else str(cell)


@contextmanager
def as_file(columns: Sequence[pl.Series]) -> Iterator[Path]:
    """A Parquet file, in a private folder that lasts as long as this block."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "frame")
        try:
            pl.DataFrame(columns).write_parquet(path, compression="uncompressed")
        except pl.exceptions.PolarsError as error:
            raise Invalid(f"The columns do not make a table: {error}") from None
        yield path
