"""Rows inside a table that are not data."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from ordsel.tables.first_rows import is_value
from ordsel.tables.spelling import LINE, fold
from ordsel.tables.table import Table
from ordsel.tables.values import RIVALS, Format, trimmed

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?")


def data_rows(batches: Iterable[pl.DataFrame], table: Table) -> Iterator[pl.DataFrame]:
    """`batches` without blank rows, repeats of the header, and a last row of totals."""
    held = None
    for batch in batches:
        batch = _without_blanks(batch, table)
        if table.reading.header_row:
            batch = _without_headers(batch, table)
        if batch.height:
            if held is not None:
                yield held
            held = batch
    if held is not None:
        yield _without_totals(held, table)


def _lines_of(batch: pl.DataFrame, row: dict[str, str]) -> pl.Series:
    """Where `batch` has these cells. Its first column mostly shows that it has none."""
    for name, text in row.items():
        cells = trimmed(batch[name])
        if not (text or cells.has_nulls()):
            return batch[LINE].clear()
        same = cells == text if text else cells.is_null()
        if not same.any():
            return batch[LINE].clear()
        batch = batch.filter(same)
    return batch[LINE]


def _without_blanks(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    lines = _lines_of(batch, dict.fromkeys(table.names, ""))
    table.leave_out("empty", lines)
    return batch.filter(~pl.col(LINE).is_in(lines.implode())) if len(lines) else batch


def _without_headers(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    names = {name: name for j, name in enumerate(table.names, 1) if name != f"column_{j}"}
    if len(names) < 2 or not len(lines := _lines_of(batch, names)):
        return batch
    header = pl.col(LINE).is_in(lines.implode())
    lone = pl.sum_horizontal(pl.exclude(LINE).str.strip_chars().fill_null("") != "") == 1
    unwanted = header | (lone & header.shift(-1, fill_value=False))
    table.leave_out("a repeat of the header or its title", batch.filter(unwanted)[LINE])
    return batch.filter(~unwanted)


def _without_totals(batch: pl.DataFrame, table: Table) -> pl.DataFrame:
    cells = zip(table.names, batch.row(-1), strict=False)
    (name, label), *others = ((n, cell) for n, cell in cells if cell and cell.strip())
    if not _TOTAL.fullmatch(fold(label)) or batch.height < 3 or (batch[name] == label).sum() > 1:
        return batch
    # Beside words, or numbers like those above them, `Total` is a category.
    sums = {name: cell for name, cell in others if any(map(str.isalnum, cell))}
    if not all(map(is_value, sums.values())) or not any(_ends_in_sum(batch[n]) for n in sums):
        return batch
    table.leave_out("a row of totals", batch[LINE].tail(1))
    return batch.head(-1)


def _ends_in_sum(cells: pl.Series) -> bool:
    """Whether the last cell may be the rounded sum of the others, by either decimal mark."""
    for mark in RIVALS["number"]:
        *above, last = (Format("number", mark).read(cell) for cell in cells.drop_nulls().tail(50))
        terms = list(filter(None, above))
        if last is not None and last > max([0.98 * sum(terms), *terms]):
            return True
    return False
