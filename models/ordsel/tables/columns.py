"""One column on its way through the file: typed batch by batch, then given its final form."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ordsel.core.errors import Invalid
from ordsel.tables import categories
from ordsel.tables.dates import DAY
from ordsel.tables.evidence import Evidence
from ordsel.tables.numbers import split_unit
from ordsel.tables.schemas import Column, ReadOptions
from ordsel.tables.spelling import LINE, listing, show
from ordsel.tables.table import Table
from ordsel.tables.units import ONE_UNIT, Units
from ordsel.tables.values import Format, is_marker, map_distinct, missing_numbers, trimmed

EXACT = 2**53  # a float holds every whole number up to this


@dataclass
class TextColumn:
    name: str
    table: Table
    options: ReadOptions
    evidence: Evidence
    missing: int = 0
    spellings: categories.Spellings = field(default_factory=categories.Spellings)

    def take(self, batch: pl.DataFrame) -> pl.Series:
        cells = trimmed(batch[self.name], self.table.reading.missing)
        self.missing += cells.null_count()
        self.spellings.add(cells)
        return cells

    def finish(self) -> tuple[Column, pl.Expr]:
        name, table, cells = self.name, self.table, pl.col(self.name)
        column = Column(name=name, type="category", missing=self.missing)
        column.order, column.quoted = table.orders.get(name), name in table.quoted
        groups = self.spellings.groups(self.options.merge_spellings and not column.order)
        if message := categories.describe_merges(name, groups):
            table.warn(message)
            column.respelled = True
        if self.options.infer_types and name not in self.options.categorical:
            if truths := categories.truths(groups):
                column.type, column.words = "boolean", categories.yes_and_no(groups)
                counts = self.spellings.counts
                column.missing += sum(n for text, n in counts.items() if truths[text] is None)
                return column, cells.replace_strict(truths, default=None, return_dtype=pl.Boolean)
            self._explain()
        replacements = categories.replacements(groups)
        return column, cells.replace(replacements) if replacements else cells

    def _explain(self) -> None:
        if namesakes := self.evidence.namesakes():
            self.table.warn(
                f"Column {show(self.name)} was read as categories, to keep {listing(namesakes)} "
                "apart. If they are one number, give `decimal=.`."
            )
        elif self.evidence.is_mostly_numbers() and not self.evidence.holds_codes():
            self.table.warn(
                f"Column {show(self.name)} is mostly numbers, but was read as categories. If words "
                "stand in it for missing values, name them with `missing`."
            )


@dataclass
class ValueColumn:
    """Numbers or dates. It remembers the first cell that does not fit its format."""

    name: str
    table: Table
    format: Format
    evidence: Evidence
    missing: int = 0
    whole: bool = True
    misfits: int = 0
    first_misfit: tuple[int, str] | None = None
    units: Units = field(default_factory=Units)

    def take(self, batch: pl.DataFrame) -> pl.Series:
        cells, lines = batch[self.name], batch[LINE]
        is_text, values = cells.dtype == pl.String, self.format.read_standard(cells)
        if is_text and (values.null_count() > cells.null_count() or self.table.reading.missing):
            cells = trimmed(cells, self.table.reading.missing)
            values = self.format.read_column(cells, self._read)
        if values.null_count() > cells.null_count():
            unread = values.is_null() & cells.is_not_null()
            self._check(cells.filter(unread).cast(pl.String), lines.filter(unread))
        if numbers := missing_numbers(self.table.reading.missing, self.format):
            values = values.set(values.is_in(numbers), None)
        self.missing += values.null_count()
        if is_text:
            self._witness(cells, values)
        if self.format.type == "number":
            self.units.add(cells, values, lines)
        self.whole = self.whole and self._is_whole(cells, values)
        if not (is_text or cells.dtype.is_float()):  # as floats they could lose digits
            return cells.clone().scatter(values.is_null().arg_true(), None)
        return values.alias(self.name)

    def _is_whole(self, cells: pl.Series, values: pl.Series) -> bool:
        """Whether these are whole numbers or whole days. Typed cells are more exact than floats."""
        if cells.dtype == pl.Datetime:
            return (cells == cells.dt.truncate("1d")).all()
        steps = values.to_numpy() / (DAY if self.format.type == "date" else 1)
        return cells.dtype.is_integer() or not np.any(
            (steps > np.floor(steps)) | (abs(steps) > EXACT)
        )

    def _read(self, cell: object) -> float | None:
        value = self.format.read(str(cell))
        if value is not None and self.format.type == "number":
            self.units.note(str(cell), self.format.unit)
        return value

    def _check(self, cells: pl.Series, lines: pl.Series) -> None:
        wrong = ~map_distinct(cells, is_marker, pl.Boolean())
        if len(cells := cells.filter(wrong)):
            self.misfits += len(cells)
            self.first_misfit = self.first_misfit or (lines.filter(wrong)[0], cells[0])
            self.evidence.add(cells, "misfit")

    def _witness(self, cells: pl.Series, values: pl.Series) -> None:
        read = cells.filter(values.is_not_null()) if values.has_nulls() else cells
        self.evidence.add(read, "fitting")
        if self.format.type == "number" and self.whole:  # so far, as codes are
            padded = (cells >= "00") & (cells < "0:")
            self.evidence.add(
                cells.filter(padded | (values >= EXACT) | (values <= -EXACT)), "fragile"
            )

    def refusal(self) -> tuple[int, Invalid] | None:
        """With its line, if a cell does not fit or the units of two cells conflict."""
        found = self._misfit(*self.first_misfit) if self.first_misfit else self.units.conflict()
        if found is None:
            return None
        line, message, remedy = found
        place, fault = self.table.place(line, message, self.name)
        return line, Invalid(f"{place}: {message}. {remedy}", fault)

    def _misfit(self, line: int, text: str) -> tuple[int, str, str]:
        kind, choice = self.format.type, self.format.choice
        if self.format.is_ambiguous(text) and not self.format.style:
            return line, f"{show(text)} can be read as two {kind}s", f"Give {choice}."
        unit = split_unit(text).unit
        if self.format.unit and self.format._replace(unit=unit).read_any(text) is not None:
            return line, f"{show(text)} is not in {show(self.format.unit)} like the rest", ONE_UNIT
        others = f", and {self.misfits - 1:,} more like it" if self.misfits > 1 else ""
        remedy = (
            f"Correct it{others}, or give `missing={text[:80]}` if it means no value, "
            f"`skip_lines={line}` to leave the row out, or `categorical={self.name}` to read "
            "the column as text."
        )
        if self.format.read_any(text) is not None:
            remedy += f" The column is read one way throughout, which {choice} sets."
        return line, f"{show(text)} is not a {kind} like the rest of its column", remedy

    def finish(self) -> tuple[Column, pl.Expr]:
        name, values, format = self.name, pl.col(self.name), self.format
        column = Column(name=name, type=format.type, missing=self.missing, format=format.style)
        column.quoted, column.respelled = name in self.table.quoted, self.evidence.is_padded()
        if format.type == "date":
            moments = values.cast(pl.Datetime("us"))
            return column, moments.dt.date() if self.whole else moments
        shown = self.table.units.get(name, "")
        column.unit, column.largest = self.units.unit or shown, self.units.largest
        column.heeds_units, column.shown_as_percent = True, shown == "%" and not self.units.unit
        if format.unit:
            self.table.warn(f"Column {show(name)} was read without {show(format.unit)}.")
        if self.whole:
            return column, values.cast(pl.Int64) if column.largest < 2**63 else values
        return column, values


@dataclass
class UnreadColumn(ValueColumn):
    """Numbers or dates that stay text for a model to read, with the style that the file shows."""

    empty: int = 0
    settled: bool = False  # whether the evidence is complete

    def take(self, batch: pl.DataFrame) -> pl.Series:
        if not self.settled:
            super().take(batch)
        cells = trimmed(batch[self.name], self.table.reading.missing)
        if numbers := missing_numbers(self.table.reading.missing, self.format):
            values = self.format.read_column(cells, self.format.read)
            cells = cells.set(values.is_in(numbers), None)
        self.empty += cells.null_count()
        return cells

    def refusal(self) -> None:
        """The model judges the cells, if it uses them."""

    def finish(self) -> tuple[Column, pl.Expr]:
        name, style = self.name, self.format.style
        column = Column(name=name, type="category", missing=self.empty, format=style)
        column.quoted, column.unit = name in self.table.quoted, self.table.units.get(name, "")
        return column, pl.col(name)
