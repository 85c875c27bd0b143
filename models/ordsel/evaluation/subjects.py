"""A column that identifies subjects with several rows each, as opposed to a mere category."""

import re

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices, Mask
from ordsel.features.shared_values import SAMPLE_ROWS, directions_of, explained_share, sampled

# The levels that a column needs, if it is called like a subject and if it is not.
FEWEST_NAMED, FEWEST_LEVELS = 8, 30
# Texts with more spaces than this are stock phrases.
MOST_SPACES = 5
# The share of the classes' variance that a subject's other rows must explain: for names, for
# whole numbers with few gaps, and for other numbers, which are far more often measurements.
OF_NAMES, OF_CODES, OF_NUMBERS = 0.05, 0.15, 0.7
# A few names are an ordinary category, unless each one's rows nearly all have one class.
OF_FEW = 0.9
# It is a subject too if its other rows explain this share of several numeric columns.
OF_MEASUREMENTS, FEWEST_MEASUREMENTS, MEASUREMENTS = 0.6, 3, 8

_WHO = (
    "(subj|subject|participant|respondent|patient|person|user|customer|client|member|student"
    "|employee|borrower|account|company|firm|household|device|speaker)"
)
# `customer` and `loyal_customer_no`, but not `orders_per_customer`.
_SUBJECT = re.compile(rf"(^{_WHO}|{_WHO}[ _.]?(id|no|nr|number|code|key|name))$", re.IGNORECASE)
# Categories are called so too, as in `region_id` and `plan 3`, so these need many levels.
_ID = re.compile(r"(\b|_)(?i:id|uuid)$|[a-z](ID|Id)$")
_SERIAL = r"^\D{1,12}\d+$"
_HASH = r"^[[:xdigit:]-]{16,}$"


def subject_column(columns: pl.DataFrame, y: Indices, ordered: bool) -> str | None:
    """The column whose values repeat and say most about the class, if one is like a subject."""
    directions = directions_of(y, ordered)
    numbers = [cells for cells in columns if cells.dtype.is_numeric()]
    numbers.sort(key=lambda cells: not cells.dtype.is_float())
    # A name goes before any number that merely stays the same for its subject.
    found = {
        cells.name: strength * (1 + (cells.dtype == pl.String or _is_called_an_id(cells)))
        for cells in columns
        if (cells.dtype == pl.String or cells.dtype.is_numeric())
        and (strength := _strength(cells, y, directions, numbers[: MEASUREMENTS + 1]))
    }
    return max(found, key=found.__getitem__, default=None)


def _is_called_an_id(cells: pl.Series) -> bool:
    name = cells.name
    return not cells.dtype.is_float() and bool(_SUBJECT.search(name) or _ID.search(name))


def _strength(cells: pl.Series, y: Indices, directions: Mask, numbers: list[pl.Series]) -> float:
    """The share of variance that a subject's other rows explain, or 0 if it is no subject."""
    total, distinct, text = len(cells), cells.approx_n_unique(), cells.dtype == pl.String
    assert isinstance(distinct, int)
    if not FEWEST_NAMED <= distinct <= 0.95 * total:
        return 0
    enough = distinct >= FEWEST_LEVELS
    named = _is_called_an_id(cells) and bool(enough or _SUBJECT.search(cells.name))
    if text:
        values = cells.drop_nulls().unique(maintain_order=True).head(1000)
        if values.str.count_matches(" ").sum() > MOST_SPACES * len(values):
            return 0
        named |= values.str.contains(_HASH).all()
        named |= values.str.contains(_SERIAL).all() and enough
    low, high = cells.min(), cells.max()
    dense = isinstance(low, int) and isinstance(high, int) and high - low < 2 * distinct
    cells, rows = sampled(cells, np.arange(total), distinct)
    outcomes = directions[y[rows]]
    if (strength := explained_share(cells, outcomes, by_value=False)) < OF_NAMES:
        return 0
    if named or _measures_alike(cells, [one[rows] for one in numbers if one.name != cells.name]):
        return strength
    if distinct < max(FEWEST_LEVELS, min(total, SAMPLE_ROWS) ** 0.5):
        return strength * (text and distinct >= FEWEST_LEVELS / 2 and strength >= OF_FEW)
    if text:
        return strength
    strength = explained_share(cells, outcomes, by_value=True)
    return strength * (strength >= (OF_CODES if dense else OF_NUMBERS))


def _measures_alike(cells: pl.Series, numbers: list[pl.Series]) -> bool:
    """Whether rows that share a name or code are also alike in their measurements."""
    if cells.dtype.is_float() or len(numbers) < FEWEST_MEASUREMENTS:
        return False
    ranks = np.column_stack([one.rank().fill_null(0) for one in numbers])
    return explained_share(cells, ranks, by_value=cells.dtype != pl.String) >= OF_MEASUREMENTS
