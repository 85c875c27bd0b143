"""An encoder's columns laid side by side, so that a whole batch takes a few array operations."""

import math
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from types import NoneType
from typing import Any

import numpy as np

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, slices
from ordsel.features.category import Category, is_value
from ordsel.features.drift import Drift, Findings
from ordsel.features.labels import as_numbers
from ordsel.features.layout import Feature, Layout
from ordsel.features.quantity import Quantity
from ordsel.features.report import Report
from ordsel.features.text import CHUNK, Text
from ordsel.kernels.encoding import COUNTED, MISSING, UNKNOWN, fill_codes, lay_out, scale
from ordsel.tables.numbers import split_unit
from ordsel.tables.spelling import TRUTH, fold
from ordsel.tables.values import Format, missing_numbers

_NUMBERS = {int, float, NoneType}
# Further levels are looked up when they come.
USUAL_LEVELS = 10_000


@dataclass(slots=True)
class Rows:
    """Encoded rows, with categories still as codes: their 0/1 columns can be 64 times as large.

    `values` go to the `places` of the matrix, and are all of it if there are none.
    """

    values: Matrix
    places: Indices | None
    codes: IndexMatrix | None
    starts: Indices
    width: int
    findings: Findings

    def __len__(self) -> int:
        return len(self.values)

    def matrix(self, rows: slice = slice(None)) -> Matrix:
        values = self.values[rows]
        if self.places is None:
            return values
        codes = np.empty((len(values), 0), np.int64) if self.codes is None else self.codes[rows]
        return lay_out(values, self.places, codes, self.starts, self.width)


class Assembly:
    def __init__(self, columns: Sequence[Feature], missing: Sequence[str]) -> None:
        self.quantities = [column for column in columns if isinstance(column, Quantity)]
        self.categories = [column for column in columns if isinstance(column, Category)]
        self.texts = [column for column in columns if isinstance(column, Text)]
        self.text_names = tuple(column.name for column in self.texts)
        self.is_quantity = np.array([isinstance(column, Quantity) for column in columns])
        self.is_category = np.array([isinstance(column, Category) for column in columns])
        self.names = tuple(column.name for column in columns)
        self.quantity_names = tuple(column.name for column in self.quantities)
        self.category_names = tuple(column.name for column in self.categories)
        self.dates = [j for j, column in enumerate(self.quantities) if column.type == "date"]
        self.scaling = np.array([*map(_scaling, self.quantities)], np.float64).reshape(-1, 11)
        self.fill_codes = np.array([column.fill for column in self.categories], np.int64)
        self.drift = Drift([*self.quantities, *self.texts, *self.categories])
        self.layout = Layout(self.quantities, self.categories, self.texts)
        self.markers = frozenset(missing)
        self.blanks = self.markers | {"", "?"}
        self.sentinels = [
            (j, numbers)
            for j, column in enumerate(self.quantities)
            if column.type == "number" and (numbers := missing_numbers(missing, column.format))
        ]
        self.limited = [(j, c) for j, c in enumerate(self.quantities) if c.bare_limit < math.inf]
        self.known = [self._usual_codes(column) for column in self.categories]

    def _usual_codes(self, column: Category) -> dict[object, int | None]:
        levels = column.levels[:USUAL_LEVELS]
        numbers = [n for text in levels if text for n in as_numbers([text]) or ()]
        usual = [None, *levels, *numbers, *[False, True] * (column.type == "boolean")]
        return {value: self.code(column, Report(), value) for value in usual}

    def read(
        self, column: Quantity, report: Report, cell: object, format: Format | None = None
    ) -> float | None:
        """`format` is that of the cell's file, if it shows one."""
        if column.takes_truth and (truth := TRUTH.get(fold(str(cell)))) is not None:
            return float(truth)
        if isinstance(cell, str):
            if cell.strip() in self.markers:
                return math.nan
            if not report.accepts_unit(column, cell):
                return None
            if format:
                return format.read(cell)
            report.check_style(column, cell)
        return column.read(cell)

    def check_scale(self, values: Matrix, report: Report, cell: Callable[[int, int], Any]) -> None:
        """Refuse a bare 12 where training had 12%. `cell` gives a value as it was written."""
        sentinels = dict(self.sentinels)
        for j, column in self.limited:
            for i in np.flatnonzero(np.abs(values[:, j]) > column.bare_limit).tolist():
                bare = not split_unit(str(cell(i, j))).unit
                if bare and values[i, j] not in sentinels.get(j, ()):
                    raise report.lacks_unit(i, column, float(values[i, j]))

    def code(self, column: Category, report: Report, cell: object) -> int | None:
        code = column.code(None if str(cell).strip() in self.markers else cell)
        if code == UNKNOWN:
            report.unknown(column, cell)
        return code

    def values(self, cells: list[Any], height: int, report: Report) -> Matrix:
        """JSON cells, row after row, as numbers with NaN for the missing."""
        for j in self.dates:
            self._read_in_place(cells, j, report)
        if not _are_numbers(cells, types := set(map(type, cells))):
            for j, column in enumerate(self.quantities):
                if column.type != "date":
                    self._read_in_place(cells, j, report)
            types.add(NoneType)
        if NoneType in types:
            cells = [math.nan if cell is None else cell for cell in cells]
        values = np.empty((height, len(self.quantities)))
        if cells:  # struct fills an array several times faster than NumPy does
            struct.pack_into(f"{len(cells)}d", values.data, 0, *cells)
        return values

    def _read_in_place(self, cells: list[Any], j: int, report: Report) -> None:
        """Make each cell of one column a float, or None. A text that recurs is read once."""
        column, count, texts = self.quantities[j], len(self.quantities), dict[str, float]()
        for i in range(j, len(cells), count):
            if type(cell := cells[i]) is float and math.isfinite(cell) and column.type != "date":
                continue
            if type(cell) is not str or (value := texts.get(cell)) is None:
                if (value := self.read(column, report, cell)) is None:
                    raise report.unreadable(i // count, column, cell)
                if type(cell) is str:
                    texts[cell] = value
            cells[i] = None if math.isnan(value) else value / column.step

    def codes(self, cells: list[Any], report: Report) -> IndexMatrix:
        """JSON cells, row after row, as positions among their columns' levels."""
        count = len(self.categories)
        try:
            codes = list(map(dict.get, cycle(self.known), cells))
        except TypeError:  # a list or an object
            codes = [None] * len(cells)
        for i in [i for i, code in enumerate(codes) if code is None] if None in codes else ():
            column = self.categories[i % count]
            codes[i] = self.code(column, report, cells[i])
            if codes[i] is None:
                raise report.unreadable(i // count, column, cells[i])
        return np.array(codes, np.int64).reshape(-1, count)

    def text_cells(self, cells: list[Any], report: Report) -> list[list[str]]:
        """JSON cells, row after row, as a list of strings for each text column."""
        count = len(self.texts)
        for i, cell in enumerate(cells):
            if type(cell) is not str:
                if not is_value(cell):
                    raise report.unreadable(i // count, self.texts[i % count], cell)
                cells[i] = "" if cell is None else str(cell)
        return [cells[j::count] for j in range(count)]

    def assemble(
        self, values: Matrix, codes: IndexMatrix | None, texts: Sequence[Any], report: Report
    ) -> Rows:
        """Impute and scale in place, add the further columns, and count what is unusual."""
        layout = self.layout
        for j, sentinels in self.sentinels:
            values[np.isin(values[:, j], sentinels), j] = np.nan
        counts, findings = np.zeros((len(self.names), len(COUNTED)), np.int64), report.findings
        further = [np.isnan(values[:, layout.flagged])] if len(layout.flagged) else []
        for j, quantity in layout.deriving:
            further += quantity.derived(values[:, j])
        if (stop := scale(values, self.scaling, counts)) >= 0:
            i, j = divmod(stop, values.shape[1])
            raise report.too_large(i, self.quantities[j], float(values[i, j]))
        if codes is not None:
            fill_codes(codes, self.fill_codes, counts)
            for j, category in layout.numbered:
                further.append(category.numbers[codes[:, j]])
                codes[:, j] = category.indicator_of[codes[:, j]]
        for j, cells in enumerate(texts):
            scores, counts[len(self.quantities) + j, MISSING] = self._scores(self.texts[j], cells)
            further.append(scores)
        findings.rows = len(values)
        if np.count_nonzero(counts):
            findings.counts = self.drift.named(counts)
        if further:
            values = np.ascontiguousarray(np.concatenate([values, *further], axis=1))
        codes = codes if self.categories else None
        return Rows(values, layout.places, codes, layout.starts, layout.width, findings)

    def _scores(self, column: Text, cells: Sequence[str | None]) -> tuple[Matrix, int]:
        """And how many of the cells are missing."""
        scores, missing = np.empty((len(cells), column.score_count)), 0
        for rows in slices(len(cells), CHUNK):
            texts = [cell and cell.strip() for cell in cells[rows]]
            texts = [None if text in self.blanks else text for text in texts]
            scores[rows] = column.scores(texts)
            missing += texts.count(None)
        return scores, missing


def _are_numbers(cells: list[Any], types: set[type]) -> bool:
    """Whether each is a finite number or None."""
    with suppress(OverflowError):
        given = filter(None, cells) if NoneType in types else cells
        return types <= _NUMBERS and math.isfinite(sum(given, 0.0))
    return False


def _scaling(column: Quantity) -> tuple[float, ...]:
    usual, anything = column.usual, (-math.inf, math.inf)
    bounds = (*usual.range, *usual.extremes, usual.zero) if usual else (*anything, *anything, True)
    return column.fill, column.centre, column.spread, *bounds, *(column.bend or (*anything, 1))
