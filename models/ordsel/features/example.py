"""A made-up row that a model takes. It shows nothing that only a few training rows have."""

import numpy as np

from ordsel.features.category import Category
from ordsel.features.encoder import Encoder
from ordsel.features.grid import FEWEST_ROWS
from ordsel.features.quantity import Quantity
from ordsel.features.usual import UNBOUNDED


def example_row(encoder: Encoder, rows: int) -> dict[str, object]:
    """A JSON row for an encoder that was fitted on so many `rows`."""
    row: dict[str, object] = dict.fromkeys(encoder.features, "some text")
    for column in encoder.columns:
        if isinstance(column, Quantity):
            row[column.name] = _month(column) if column.type == "date" else _round(column)
        elif isinstance(column, Category):
            row[column.name] = _level(column, rows)
    return row


def _round(column: Quantity) -> float:
    """The median, to the fewest digits that leave it a usual value."""
    low, high = column.usual.range if column.usual else UNBOUNDED
    rounded = (float(f"{column.fill:.{digits}e}") for digits in range(17))
    value = next((one for one in rounded if low <= one <= high or not one), column.fill)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _month(column: Quantity) -> str:
    return f"{np.datetime64(int(column.fill), 'D').astype('datetime64[M]')}-01"


def _level(column: Category, rows: int) -> str | None:
    """The commonest, unless the levels are so many that even it may be one person's."""
    known = rows - (column.usual.unseen if column.usual else 0)
    return column.levels[column.fill] if known >= FEWEST_ROWS * len(column.levels) else None
