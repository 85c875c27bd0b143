"""Columns that a model should not learn from unless it is told to."""

import re

import polars as pl

from ordsel.features.traits import has_gaps
from ordsel.tables.categories import are_distinct

# `id`, `Patient_ID` and `RespondentID`, but not `acid` or `LIPID`; and the names of an index.
_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uuid)($|[\W_])|[a-z](ID|Id)$"
    r"|^(?i:index|idx|key|#|n[or]\.?|row.?(names?|number)?|unnamed: 0|__index_level_0__)$"
)


def reason_to_leave_out(cells: pl.Series, has_header: bool) -> str | None:
    """Why `cells` is no feature. Being sorted or all distinct is no reason: measurements are."""
    present = cells.drop_nulls()
    if present.is_empty():
        return "empty"
    telling_gaps = has_gaps(cells) if cells.dtype.is_numeric() else cells.has_nulls()
    if present.min() == present.max() and not telling_gaps:
        return "constant"
    return "row identifiers" if _identifies_rows(present, has_header) else None


def _identifies_rows(cells: pl.Series, has_header: bool) -> bool:
    # pandas and R leave the name above their index blank.
    named = bool(_ID_NAME.search(cells.name)) or (has_header and cells.name == "column_1")
    if cells.dtype == pl.String:
        return (named or len(cells) >= 10) and are_distinct(cells.n_unique(), len(cells))
    if not cells.dtype.is_integer():
        return False
    if named:
        return are_distinct(cells.n_unique(), len(cells))
    return len(cells) >= 10 and cells[0] in (0, 1) and (cells.diff().drop_nulls() == 1).all()
