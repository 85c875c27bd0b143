"""A few values that span a column: its commonest levels, or its quantiles as round numbers."""

from datetime import datetime

import numpy as np
import polars as pl

from ordsel.features.category import Category
from ordsel.features.layout import Feature
from ordsel.features.quantity import Quantity

QUANTILES = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
MOST_LEVELS = 8
# A rarer level is not shown: little is known of it, and it may be one person's.
FEWEST_ROWS = 5


def grid_of(column: Feature, cells: pl.Series) -> pl.Series:
    """From low to high if the feature has an order. Free text has none."""
    if isinstance(column, Category):
        levels = commonest(cells)
        if column.positions is None:
            return levels.sort() if levels.dtype.is_numeric() else levels
        codes = [column.code(level) for level in levels.cast(pl.String)]
        return levels.gather(np.argsort(column.numbers[np.array(codes, int), 0]))
    if not isinstance(column, Quantity):
        return cells.clear()
    known = cells.drop_nulls().sort()
    if not is_scale(column) or known.n_unique() <= MOST_LEVELS:
        return commonest(known).sort()
    values = known.gather([int(q * len(known)) for q in QUANTILES]).unique(maintain_order=True)
    if values.dtype.is_temporal():
        return _truncated(values)
    return _rounded(values) if len(values) > 1 else values


def is_scale(column: Feature) -> bool:
    """Whether near values mean nearly the same, which those of a code do not."""
    return isinstance(column, Quantity) and column.codes is None


def commonest(cells: pl.Series) -> pl.Series:
    counts = cells.drop_nulls().alias("level").value_counts().filter(pl.col("count") >= FEWEST_ROWS)
    ranked = counts.sort("count", "level", descending=[True, False])
    return ranked["level"].head(MOST_LEVELS).alias(cells.name)


def spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:z.15g}" if isinstance(value, float) else str(value)


def _truncated(moments: pl.Series) -> pl.Series:
    """To the longest unit that keeps them apart."""
    coarser = (moments.dt.truncate(unit) for unit in ("1d", "1h", "1m", "1s"))
    return next((one for one in coarser if one.is_unique().all()), moments)


def _rounded(values: pl.Series) -> pl.Series:
    """Each as coarsely as keeps it apart from its neighbours."""
    numbers = values.cast(pl.Float64).to_numpy()
    gaps = np.pad(np.diff(numbers), 1, mode="edge")
    places = np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:]).clip(1e-300) / 2))
    rounded = [round(one, -int(place)) for one, place in zip(numbers.tolist(), places, strict=True)]
    return pl.Series(values.name, rounded)
