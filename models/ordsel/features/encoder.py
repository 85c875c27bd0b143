"""Rows to the matrix that models take. No row's encoding depends on the rest of its batch."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from ordsel.core.arrays import Array, Matrix
from ordsel.core.errors import Invalid
from ordsel.core.parallel import in_turn
from ordsel.core.schemas import Direction
from ordsel.core.storable import Storable
from ordsel.features.assembly import Assembly, Rows
from ordsel.features.category import Category
from ordsel.features.drift import Findings, describe
from ordsel.features.file_values import read_from_file
from ordsel.features.labels import as_meant
from ordsel.features.layout import Feature
from ordsel.features.plan import Plan
from ordsel.features.quantity import Quantity
from ordsel.features.report import Report, respelled
from ordsel.features.rows import pick
from ordsel.features.text import Text
from ordsel.features.traits import Recipe
from ordsel.tables import TableInfo
from ordsel.tables.spelling import ROW, find_columns, fold, identity
from ordsel.tables.values import map_distinct

ENCODERS: dict[str, type[Feature]] = {
    "number": Quantity,
    "date": Quantity,
    "category": Category,
    "boolean": Category,
    "text": Text,
}


class Encoded(NamedTuple):
    rows: Rows
    warnings: list[str]

    @property
    def X(self) -> Matrix:
        return self.rows.matrix()


class Encoder(Storable):
    """An encoder for each feature. `Layout` says where their columns lie in `X`."""

    form: ClassVar[str] = "encoder"

    columns: list[Feature]
    missing: list[str]  # the markers that the training upload was given

    @classmethod
    def fit(cls, frame: pl.DataFrame, plan: Plan, scale: bool) -> Self:
        """With effects of zero: `encode_training` learns those."""

        def fit(recipe: Recipe) -> Feature:
            return ENCODERS[recipe.type].fit(frame[recipe.column.name], recipe)

        return cls(columns=in_turn(fit, plan.recipes(scale)), missing=plan.missing)

    def is_sound(self) -> bool:
        return 0 < len(self.columns) == len({column.name for column in self.columns})

    @cached_property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def types(self) -> list[str]:
        return [column.type for column in self.columns]

    @cached_property
    def all_numbers(self) -> bool:
        return set(self.types) == {"number"}

    @property
    def usual(self) -> dict[str, dict[str, Any]]:
        """Each feature's usual range and shares. Models of format 1 have none."""
        return {column.name: describe(column) for column in self.columns if column.usual}

    @property
    def width(self) -> int:
        return self._assembly.layout.width

    @property
    def spans(self) -> list[slice]:
        """The columns of `X` that come from each feature."""
        return [self._assembly.layout.spans[name] for name in self.features]

    @property
    def encoded_features(self) -> list[str]:
        """A name for each column of `X`. A category's columns are called `name=level`."""
        return self._assembly.layout.labels

    @cached_property
    def monotone(self) -> dict[str, Direction]:
        """The features that have a constraint."""
        ordered = (one for one in self.columns if not isinstance(one, Text))
        return {one.name: one.direction for one in ordered if one.direction}

    @property
    def directions(self) -> tuple[int, ...]:
        """The constraints as `Training.monotone` takes them."""
        found = np.zeros(self.width, np.int64)
        for one, span in zip(self.columns, self.spans, strict=True):
            if not isinstance(one, Text) and one.direction:
                found[span][one.rising] = one.direction
        return tuple(found.tolist()) if found.any() else ()

    def features_in(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """Each feature's cells, however `frame` spells its name."""
        found = find_columns(self.features, frame.columns, "rows")
        return {name: frame[own] for name, own in zip(self.features, found, strict=True)}

    def check_stored(self, info: TableInfo) -> None:
        """Refuse a dataset whose upload may have run together categories that differ here."""
        stored = {column.name: column for column in info.columns}
        names = find_columns(self._assembly.category_names, stored, "features")
        for category, name in zip(self._assembly.categories, names, strict=True):
            column = stored[name]
            as_text, levels = column.type == "category", [*filter(None, category.levels)]
            kept = set(map(fold if as_text else identity, levels))
            if len(kept) < len(levels) and (column.respelled or not as_text):
                raise respelled(column, "the model tells its spellings apart", "dataset")

    def from_rows(self, rows: Sequence[Any], columns: Sequence[str] | None = None) -> Encoded:
        """Encode JSON rows: objects, or lists in the order of `columns` or else of `features`."""
        names = self._assembly.names if columns is None else tuple(columns)
        try:
            return self._from_rows(rows, names)
        except Invalid as error:
            if error.code == "missing_columns":  # of one type, so name those of the others too
                pick(rows, names, self._assembly.names)
            raise

    def _from_rows(self, rows: Sequence[Any], names: tuple[str, ...]) -> Encoded:
        assembly, report = self._assembly, Report()
        values = assembly.values(pick(rows, names, assembly.quantity_names), len(rows), report)
        if assembly.limited:
            wanted = assembly.quantity_names
            assembly.check_scale(values, report, lambda i, j: pick([rows[i]], names, wanted)[j])
        codes = None
        if assembly.categories:
            codes = assembly.codes(pick(rows, names, assembly.category_names), report)
        texts = []
        if assembly.texts:
            texts = assembly.text_cells(pick(rows, names, assembly.text_names), report)
        return self._encoded(assembly.assemble(values, codes, texts, report))

    def from_frame(self, frame: pl.DataFrame, info: TableInfo | None = None) -> Encoded:
        """Encode a table, whose columns may be text or have other types than in training.

        `info` says how its file was read. The table that the encoder was fitted on needs none.
        """
        assembly, report = self._assembly, Report(frame)
        features = self.features_in(frame)
        values = np.empty((frame.height, len(assembly.quantities)))
        codes = np.empty((frame.height, len(assembly.categories)), np.int64)
        sources = {column.name: column for column in info.columns} if info else {}
        written = [features[name] for name in assembly.quantity_names]
        for j, (quantity, cells) in enumerate(zip(assembly.quantities, written, strict=True)):
            read = partial(assembly.read, quantity, report)
            if info:
                numbers = read_from_file(quantity, cells, sources[cells.name], info.reading, read)
            else:
                numbers = quantity.format.read_column(cells, read)
            if numbers.null_count() > cells.null_count():
                i = (numbers.is_null() & cells.is_not_null()).arg_true()[0]
                raise report.unreadable(i, quantity, cells[i])
            values[:, j] = numbers.to_numpy() / quantity.step

        def as_written(i: int, j: int) -> str:
            source = sources.get(written[j].name)
            return f"{written[j][i]}{source.unit if source else ''}"

        if info or ROW not in frame.columns:  # else they are the rows of a fit
            assembly.check_scale(values, report, as_written)
        for j, category in enumerate(assembly.categories):
            cells = _spelled(features[category.name])
            code = partial(assembly.code, category, report)
            codes[:, j] = map_distinct(cells, code, pl.Int64()).to_numpy()
        texts = [_spelled(features[name]) for name in assembly.text_names]
        return self._encoded(assembly.assemble(values, codes, texts, report))

    def from_matrix(self, matrix: Array) -> Encoded:
        """Encode numbers in the order of `features`. NaN is missing; a date is days since 1970."""
        assembly, report = self._assembly, Report()
        if matrix.ndim != 2 or matrix.shape[1] != len(self.columns):
            raise Invalid(f"Expected rows of {len(self.columns)} values, not shape {matrix.shape}.")
        numbers = (
            matrix[:, assembly.is_quantity] if assembly.categories or assembly.texts else matrix
        )
        values = np.array(numbers, np.float64, order="C")
        assembly.check_scale(values, report, lambda i, j: values[i, j])
        codes = None
        if assembly.categories:
            cells = as_meant(matrix[:, assembly.is_category].ravel(), matrix.dtype).tolist()
            codes = assembly.codes([None if math.isnan(c) else c for c in cells], report)
        texts = []
        if assembly.texts:
            numbers = matrix[:, ~(assembly.is_quantity | assembly.is_category)]
            texts = [_spelled(pl.Series(column)) for column in numbers.T]
        return self._encoded(assembly.assemble(values, codes, texts, report))

    def judge(self, findings: Findings) -> list[str]:
        """The warnings for rows that were encoded in parts, whose findings have been added up."""
        return self._assembly.drift.judge(findings)

    def _encoded(self, rows: Rows) -> Encoded:
        return Encoded(rows, self.judge(rows.findings))

    @cached_property
    def _assembly(self) -> Assembly:
        return Assembly(self.columns, self.missing)


def _spelled(cells: pl.Series) -> pl.Series:
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
