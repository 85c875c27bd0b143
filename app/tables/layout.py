"""Where the table stands in a grid of cells: titles, header, notes and totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_high

import polars as pl

from app.errors import Invalid
from app.tables.schemas import ReadOptions
from app.tables.spelling import fold, listing, tidy
from app.tables.table import LINE, Table, name_columns
from app.tables.values import Format, is_marker

HEAD_ROWS = 100

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?")
_FORMATS = (
    Format("number", "."),
    Format("number", ","),
    Format("date", "dmy"),
    Format("date", "mdy"),
)

Row = tuple[int, list[str]]  # a line number and its cells


@dataclass
class Layout:
    names: list[str]
    header_line: int | None
    first_line: int
    has_notes: bool = False  # whether cells to the right of the table are to be ignored
    warnings: list[str] = field(default_factory=list)


class _Head:
    """The first rows of a grid, squared off, and what their columns are like."""

    def __init__(self, rows: Sequence[list[str]]) -> None:
        width = max(map(len, rows))
        self.lengths = [len(row) for row in rows]
        self.rows = [row + [""] * (width - len(row)) for row in rows]
        self.counts = [Counter(column) for column in zip(*self.rows, strict=True)]
        body = self.rows[len(rows) // 2 :][-20:]
        self.length = median_high(self.lengths[-len(body) :])
        self.filled = median_high(map(_filled, body))
        self.valued = [j for j, cells in enumerate(zip(*body, strict=True)) if _are_values(cells)]

    def words(self, i: int) -> list[int]:
        """The number and date columns in which row `i` has a word of its own."""
        cells = ((j, self.rows[i][j]) for j in self.valued)
        return [j for j, c in cells if not (is_marker(c) or _is_value(c) or self.counts[j][c] > 3)]

    def values(self, i: int) -> int:
        return sum(_is_value(self.rows[i][j]) for j in self.valued)

    def breadth(self, i: int) -> int:
        """Filled cells, and the corner that pandas and R leave blank above the row names."""
        row = self.rows[i]
        return _filled(row) + (not row[0] and _filled(row) > 0 and bool(row[1]))

    def is_wide(self, i: int) -> bool:
        return 2 * self.breadth(i) > self.filled and not self.rows[i][0].endswith(":")

    def top(self) -> int:
        """The fullest row above the first values, or else the first row that is no title."""
        wide = [i for i in range(len(self.rows)) if self.is_wide(i)] or [0]
        first = next((i for i in wide if self.values(i) and self.lengths[i] >= self.length), 0)
        above = [i for i in wide if i < first and self.is_header(i)]
        return max(above, key=self.breadth, default=wide[0])

    def is_header(self, i: int) -> bool:
        row = self.rows[i]
        if self.words(i):
            return True
        recurs = [
            counts[row[j]] > 1
            for j, counts in enumerate(self.counts)
            if row[j] and j not in self.valued and len(counts) <= max(2, len(self.rows) / 4) + i
        ]
        if not self.values(i):
            return 2 * sum(recurs) <= len(recurs) and not any(row[j] for j in self.valued)
        # Numbers can be names: pandas counts its columns, and a spectrum has wavelengths.
        named = [cell for cell in row if cell]
        if len(named) > 2 and named == [str(j) for j in range(len(named))]:
            return True
        distinct = len(set(named)) == len(named) and len(self.rows) >= 20
        numbers = [_FORMATS[0].read(row[j]) or 0 for j in self.valued]
        return distinct and len(numbers) > 2 and numbers == sorted(numbers) and recurs == [False]

    def is_subheader(self, i: int) -> bool:
        """Whether row `i` holds units, or one caption repeated under every name."""
        if i + 1 >= len(self.rows) or self.values(i):
            return False
        cells = [(j, cell) for j, cell in enumerate(self.rows[i]) if not is_marker(cell)]
        caption = len(cells) > 2 and len({cell for _, cell in cells}) == 1
        return len(self.words(i)) > 1 or (caption and all(self.counts[j][c] == 1 for j, c in cells))


def find_layout(rows: Iterable[Row], options: ReadOptions, known: Collection[str]) -> Layout:
    """The layout that a grid's first rows show. `known` names, a model's, mark the header."""
    tidied = ((line, [tidy(cell) for cell in row]) for line, row in rows)
    grid = [(line, row) for line, row in tidied if any(row) and line not in options.skip_lines]
    if not grid:
        raise Invalid("The file is empty: it has no header and no rows.")
    lines, head = [line for line, _ in grid], _Head([row for _, row in grid])
    folded = set(map(fold, known))
    matches = [len(folded.intersection(map(fold, row))) for row in head.rows[:20] if known]
    top = matches.index(max(matches)) if any(matches) else head.top()
    if options.skip_rows is not None:
        top = 0
    named = options.header
    if named is None:
        named = (any(matches) and not head.values(top)) or head.is_header(top)
        named = named or (len(matches) > top and matches[top] == len(folded))
    layout = _named(head, top, lines) if named else _unnamed(head, top, lines)
    if not named and options.header is None:
        layout.warnings.append(
            f"Line {layout.first_line} looks like data, so the columns are called column_1, "
            "column_2 and so on. If it holds their names, give `header=true`."
        )
    elif options.header is None and head.values(top) and not any(matches):
        layout.warnings.append(
            f"Line {lines[top]} was taken for the column names, though some are numbers. "
            "If it is data, give `header=false`."
        )
    if above := [line for line in lines if line < layout.first_line and line != layout.header_line]:
        layout.warnings.append(
            f"Left out as titles or captions, not data: line {listing(above)}. "
            "`skip_rows` and `header` say where the table starts."
        )
    return layout


def _unnamed(head: _Head, top: int, lines: list[int]) -> Layout:
    # A sparse first row is data, unless it is a lone caption.
    start = next((i for i in range(top) if _filled(head.rows[i]) > 1 or head.values(i)), top)
    width = head.length
    if width > 1 and not any(row[width - 1] for row in head.rows):
        width -= 1  # a trailing separator
    return Layout(name_columns([""] * width, []), None, lines[start])


def _named(head: _Head, top: int, lines: list[int]) -> Layout:
    header, body = head.rows[top], head.rows[top + 1 :]
    used = [sum(map(bool, column)) for column in zip(*body, strict=True)] or [0] * len(header)
    width = max(j for j, cell in enumerate(header) if cell) + 1
    while width < len(header) and 2 * used[width] > len(body):
        width += 1
    header = header[:width]
    if width == head.lengths[top] + 1 and len({row[0] for row in body}) == len(body) > 1:
        header = ["", *header[:-1]]  # R's write.table gives the row names no header cell
    start = top + 1 + head.is_subheader(top + 1)
    layout = Layout([], lines[top], lines[start - 1] + 1)
    layout.names = name_columns(header, layout.warnings)
    layout.has_notes = any(used[width:]) and not used[width]
    if layout.has_notes:
        layout.warnings.append(f"Notes to the right of column {width} were left out.")
    return layout


def data_rows(batches: Iterable[pl.DataFrame], table: Table) -> Iterator[pl.DataFrame]:
    """`batches` without blank rows, repeats of the header, and a last row of totals."""
    held = None
    for batch in batches:
        batch = _without_blanks(batch)
        if table.reading.header_row:
            batch = _without_headers(batch, table)
        if batch.height:
            if held is not None:
                yield held
            held = batch
    if held is not None:
        yield _without_totals(held, table)


def _without_blanks(batch: pl.DataFrame) -> pl.DataFrame:
    cells = batch.drop(LINE)
    if any(s.dtype != pl.String and not s.has_nulls() for s in cells):
        return batch
    filled = pl.all().cast(pl.String).str.strip_chars().fill_null("") != ""
    return batch.filter(cells.select(pl.any_horizontal(filled)).to_series())


def _without_headers(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    names = [name for j, name in enumerate(table.names, 1) if name != f"column_{j}"]
    if len(names) < 2 or any(batch[name].dtype != pl.String for name in names):
        return batch
    repeats = batch
    for name in names:
        repeats = repeats.filter(pl.col(name).str.strip_chars(" \t\ufeff") == name)
        if repeats.is_empty():
            return batch
    header = pl.col(LINE).is_in(repeats[LINE].implode())
    lone = pl.sum_horizontal(pl.exclude(LINE).str.strip_chars().fill_null("") != "") == 1
    unwanted = header | (lone & header.shift(-1, fill_value=False))
    lines = batch.filter(unwanted)[LINE].to_list()
    table.warn(f"Left out as a repeat of the header or its title: line {listing(lines)}.")
    return batch.filter(~unwanted)


def _without_totals(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    *cells, line = batch.row(-1)
    name, label = next((n, c) for n, c in zip(table.names, cells, strict=True) if c is not None)
    if (
        not _TOTAL.fullmatch(fold(str(label)))
        or batch.height < 3
        or (batch[name] == label).sum() > 1
    ):
        return batch
    table.warn(f"Left out as a row of totals: line {line}.")
    return batch.head(-1)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_value(cell: str) -> bool:
    return any(format.read(cell) is not None for format in _FORMATS)


def _are_values(cells: Iterable[str]) -> bool:
    found = [_is_value(cell) for cell in cells if not is_marker(cell)]
    return 3 * sum(found) > 2 * len(found) - 1 and any(found)
