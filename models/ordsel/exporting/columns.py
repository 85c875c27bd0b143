"""The encoder of an estimator that was fitted in Python. It hands on the cells as they came."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from ordsel.core.arrays import Array, Matrix
from ordsel.core.cells import as_floats, columns_of, is_missing
from ordsel.core.validation import dense
from ordsel.features import Encoder
from ordsel.features.category import Category
from ordsel.features.layout import Feature
from ordsel.features.quantity import Quantity
from ordsel.features.usual import MANY, Usual
from ordsel.frozen.inputs import Source
from ordsel.frozen.missing import Fill
from ordsel.frozen.predictor import Predictor
from ordsel.frozen.prepared import Cells, Prepared
from ordsel.kernels.encoding import LARGEST
from ordsel.tables.frames import columns_named


def with_encoder(
    predictor: Predictor, sources: list[Source], monotone: list[int], table: Any
) -> tuple[Encoder, Predictor]:
    """`predictor` reads a cell for each source. The `table`, if any, shows what is usual."""
    cells = [None] * len(sources) if table is None else columns_of(dense_table(table))
    numeric = all(source.type in ("number", "boolean") for source in sources)
    if numeric and isinstance(predictor, Prepared) and isinstance(predictor.steps, Fill):
        # An encoder fills in missing numbers itself, as it does for a fit in the service.
        fills = predictor.steps.values.tolist()
        pairs = zip(map(_quantity, sources, monotone, cells, strict=True), fills, strict=True)
        filling: list[Feature] = [one.but(fill=fill, flags_missing=False) for one, fill in pairs]
        return Encoder(columns=filling, missing=[]), predictor.predictor
    columns = [*map(_feature, sources, monotone, cells, strict=True)]
    encoder = Encoder(columns=columns, missing=[])
    starts, levels, blanks = np.array(
        [*map(_place, columns, sources, encoder.spans, strict=True)]
    ).T
    read = Cells(n_features=encoder.width, starts=starts, levels=levels, blanks=blanks)
    return encoder, Prepared.of(read, predictor)


def encoded(encoder: Encoder, table: Any) -> Matrix:
    """A caller's table, read as the service reads one."""
    columns = pl.DataFrame(columns_named(dense_table(table), encoder.features))
    finite = columns.with_columns(pl.col(pl.Float64).clip(-LARGEST, LARGEST)).fill_nan(None)
    return encoder.from_frame(finite).X


def dense_table(table: Any) -> Any:
    return dense(table) if issparse(table) else table


def _feature(source: Source, direction: Any, cells: Array | None) -> Feature:
    if source.type in ("number", "date"):
        return _quantity(source, direction, cells)
    levels = ["false", "true", None] if source.type == "boolean" else list(source.codes)
    counts = Counter(None if is_missing(c) else str(c) for c in (() if cells is None else cells))
    # A file cannot tell an empty text from a missing one, so it is whichever the fit had.
    blank = "" if "" in levels and not counts[None] else None
    usual = None
    if source.type is None:  # no step reads it, so nothing in it is worth a warning
        usual = Usual(rows=MANY, missing=MANY, unseen=MANY)
    elif counts:
        others = counts.keys() - set(levels) if source.type == "category" else ()
        unseen = sum(counts[level] for level in others)
        usual = Usual(rows=counts.total(), missing=counts[blank], unseen=unseen)
    return Category(
        name=source.name,
        type="boolean" if source.type == "boolean" else "category",
        levels=levels,
        fill=levels.index(blank),
        usual=usual,
    )


def _quantity(source: Source, direction: Any, cells: Array | None) -> Quantity:
    dates, values = source.type == "date", np.empty(0) if cells is None else as_floats(cells)
    known = values[np.isfinite(values)]
    return Quantity(
        name=source.name,
        type="date" if dates else "number",
        style=None if dates else ".",
        unit="",
        heeds_units=True,
        largest=float(np.abs(known).max(initial=0)),
        fill=float(np.median(known)) if len(known) else 0,
        centre=0,
        spread=1,
        usual=None if cells is None else Usual.of_quantity(known, len(cells), dates),
        flags_missing=True,
        direction=direction or None,
        # Steps that compute with a column do not remember if it held true and false.
        takes_truth=cells is None or source.type == "boolean",
    )


def _place(column: Feature, source: Source, span: slice) -> tuple[int, int, int]:
    """Its start, its levels and its blank, as `Cells` takes them."""
    if not isinstance(column, Category):
        return span.start, 0, span.start + 1
    blank = span.start + column.levels.index(None)
    none_is_a_level = source.type == "category" and source.blank_is_none
    return span.start, len(column.levels), -1 if none_is_a_level else blank
