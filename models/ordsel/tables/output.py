"""Tables as JSON rows and as CSV."""

import io
import re
from functools import lru_cache
from typing import IO, Any

import polars as pl
import polars.selectors as cs

from ordsel.tables.values import FEW_CELLS

_TEXTS = pl.String, pl.Categorical, pl.Enum
_FORMULA = r"^[\t\r]|^\s*[=+\-@＝＋－＠]"  # noqa: RUF001
_HARMLESS = r"^([+-]+|[+-][\d.,]+([eE][+-]?\d+)?%?)$"


def json_rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Rows of JSON values, with dates in ISO 8601."""
    return frame.with_columns(cs.temporal().dt.to_string("iso:strict")).to_dicts()


def write_csv(frame: pl.DataFrame, file: IO[bytes], *, header: bool = True) -> None:
    """Write `frame`, with an apostrophe before any text that a spreadsheet would run."""
    if header:
        file.write(_header(tuple(frame.columns)))
    names = [name for name, kind in frame.schema.items() if kind in _TEXTS]
    if names := [name for name in names if _may_run(frame[name])]:
        text = cs.by_name(names).cast(pl.String)
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
        frame = frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
    frame.write_csv(file, include_header=False)


@lru_cache(16)
def _header(names: tuple[str, ...]) -> bytes:
    write_csv(pl.DataFrame([names], orient="row"), line := io.BytesIO(), header=False)
    return line.getvalue()


def _may_run(cells: pl.Series) -> bool:
    return len(cells) >= FEW_CELLS or any(re.match(_FORMULA, c or "") for c in cells.to_list())


def beside(ids: pl.Series, frame: pl.DataFrame) -> pl.DataFrame:
    """`ids` before the other columns, under a name that none of them has."""
    name = ids.name
    while name in frame.columns:
        name = "id" if name == ids.name != "id" else f"{name}_"
    return pl.DataFrame([ids.alias(name), *frame])


def as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """For CSV, which has no lists: members are joined by spaces, and classes by bars."""
    joined = [
        pl.col(name).cast(pl.List(pl.String)).list.join(" " if name == "selected" else "|")
        for name, kind in frame.schema.items()
        if isinstance(kind, pl.List)
    ]
    return frame.with_columns(joined) if joined else frame
