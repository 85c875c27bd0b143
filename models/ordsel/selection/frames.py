"""The caller's rows, and their place among the numbers in which regions are found."""

from dataclasses import dataclass
from datetime import date
from numbers import Number
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.utils import _safe_indexing

from ordsel.core.arrays import Flags, Indices, Matrix, Vector, sample_of
from ordsel.core.cells import as_floats, columns_of, has_float32, holds, is_missing
from ordsel.core.validation import as_matrix
from ordsel.features import Encoder
from ordsel.features.category import Category
from ordsel.features.quantity import Quantity
from ordsel.features.traits import Recipe
from ordsel.frozen import Block
from ordsel.frozen.inputs import Inputs
from ordsel.frozen.missing import Fill
from ordsel.frozen.prepared import from_encoder
from ordsel.kernels.encoding import LARGEST
from ordsel.tables import Column

MEDIAN_ROWS = 1000


class Rows(NamedTuple):
    table: Any  # as the members take it
    points: Matrix
    plain: Flags  # the rows whose points are their own cells: finite numbers
    encoded: bool = False  # whether the points have other columns than the table

    def subset(self, rows: Indices) -> Rows:
        table = _safe_indexing(self.table, rows)
        return Rows(table, self.points[rows], self.plain[rows], self.encoded)


@dataclass(frozen=True)
class Numbers:
    """Numbers keep their units. A missing one counts as its column's median."""

    medians: Vector

    @classmethod
    def fit(cls, X: Matrix) -> Self:
        known = (column[np.isfinite(column)] for column in sample_of(X, MEDIAN_ROWS).T)
        return cls(np.array([np.median(column) if len(column) else 0.0 for column in known]))

    def __call__(self, table: Any) -> Rows:
        X = _matrix(table)
        if (known := np.isfinite(X)).all():
            as_given = hasattr(table, "columns") or has_float32(table)
            return Rows(table if as_given else X, X, np.ones(len(X), bool))
        return Rows(table, np.where(known, X, self.medians), np.asarray(known.all(axis=1)))

    def block_for(self, inputs: Inputs) -> Block:
        """The points of an export's rows."""
        inputs.require_numbers()
        return Fill(values=self.medians)


@dataclass(frozen=True)
class Mixture:
    """Beside text or dates, units mean nothing: numbers are standardised, and text is one-hot."""

    encoder: Encoder
    is_text: list[bool]

    @classmethod
    def fit(cls, table: Any) -> Self:
        is_text = [not holds(cells, Number | np.bool_ | date) for cells in columns_of(table)]
        columns = [
            Category.fit(cells, Recipe(Column(name=cells.name, type="category", missing=0)))
            if text
            else Quantity.fit(cells, Recipe(Column(name=cells.name, type="number", missing=0)))
            for cells, text in zip(_frame(table, is_text), is_text, strict=True)
        ]
        return cls(Encoder(columns=columns, missing=[]), is_text)

    def __call__(self, table: Any) -> Rows:
        X = self.encoder.from_frame(_frame(table, self.is_text)).X
        return Rows(table, X, np.zeros(len(X), bool), encoded=True)

    def block_for(self, inputs: Inputs) -> Block:
        return from_encoder(self.encoder, inputs)


def reader_of(table: Any) -> Numbers | Mixture:
    """How to read this table, and every later one with its columns."""
    columns = columns_of(table)
    if all(cells.dtype.kind not in "Mm" and holds(cells, Number | np.bool_) for cells in columns):
        return Numbers.fit(_matrix(table))
    return Mixture.fit(table)


def _matrix(table: Any) -> Matrix:
    if (values := np.asarray(table)).dtype.kind in "biuf":
        return as_matrix(values)
    return as_matrix(np.column_stack([as_floats(cells) for cells in columns_of(table)]))


def _frame(table: Any, is_text: list[bool]) -> pl.DataFrame:
    """With the types of the fit, whatever those of this batch happen to be."""
    columns = [
        pl.Series([None if is_missing(cell) else str(cell) for cell in cells], dtype=pl.String)
        if text
        else pl.Series(as_floats(cells).clip(-LARGEST, LARGEST), nan_to_null=True)
        for cells, text in zip(columns_of(table), is_text, strict=True)
    ]
    return pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})
