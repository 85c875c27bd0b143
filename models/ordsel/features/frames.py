"""A Python caller's data frame or array, handed to an encoder in the form that it reads fastest."""

from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ordsel.core.errors import Invalid
from ordsel.features.encoder import Encoded, Encoder
from ordsel.features.rows import Names, pick
from ordsel.tables.formats.typed import plain_types
from ordsel.tables.frames import columns_named
from ordsel.tables.table import name_columns

# Up to here it is quicker to take a table apart into cells than into columns.
FEW_ROWS = 100
_JSON = {str, int, float, bool, type(None)}


def encode_frame(encoder: Encoder, table: Any, names: Names) -> Encoded:
    if not len(table):
        raise Invalid("The table has no data rows.")
    names, places = _columns(names, tuple(encoder.features))
    dtypes = _dtypes(table)
    types = {*map(_type_name, set(dtypes))}
    if types <= {"float64", "int64"} and encoder.all_numbers:
        matrix = table.to_numpy() if hasattr(table, "to_numpy") else table
        if matrix.dtype != object:  # as it is with pandas' NA
            return encoder.from_matrix(matrix if places is None else matrix[:, places])
    # A float32 must be read as the decimal that it stands for, and a date is not a number.
    special = any(name.startswith(("float32", "float[", "date", "time")) for name in types)
    # A column of objects becomes text, in which a model with a decimal comma reads 1.234 as 1234.
    boxed = "object" in types and any(
        kind == "number" and _type_name(dtypes[j]) == "object"
        for kind, j in zip(encoder.types, places or range(len(names)), strict=True)
    )
    if (boxed or len(table) <= FEW_ROWS) and not special and (rows := _json_rows(table)):
        return encoder.from_rows(rows, names)
    return encoder.from_frame(plain_types(pl.DataFrame(columns_named(table, names, places))))


def _dtypes(table: Any) -> Any:
    if isinstance(table, np.ndarray):
        return [table.dtype] * table.shape[1]
    return table.dtypes if isinstance(table, pl.DataFrame) else table.dtypes.to_numpy()


def _json_rows(table: Any) -> list[Any] | None:
    """None if JSON has no such type as a cell's."""
    if isinstance(table, pl.DataFrame):
        rows = table.rows()
    else:
        rows = (table if isinstance(table, np.ndarray) else table.to_numpy(object)).tolist()
    if not _JSON.issuperset(map(type, chain.from_iterable(rows))):
        return None
    return [[cell if cell == cell else None for cell in row] for row in rows]


@lru_cache(256)
def _type_name(dtype: Any) -> str:
    return str(dtype).lower()


@lru_cache(64)
def _columns(names: Names, features: Names) -> tuple[Names, list[int] | None]:
    """The names as an upload would have them, and the features' places unless they are all."""
    names = tuple(name_columns(names, []))
    places = pick([[*range(len(names))]], names, features)
    return names, None if places == [*range(len(names))] else places
