"""Excel workbooks, old and new."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from xml.etree.ElementTree import ParseError

import polars as pl

from ordsel.core.errors import Invalid, TooLarge
from ordsel.tables.data_rows import data_rows
from ordsel.tables.formats.archives import DAMAGE
from ordsel.tables.formats.sheet_markup import Markup, column_number, read_markup
from ordsel.tables.numbers import spell_number
from ordsel.tables.position import HEAD_ROWS, find_position
from ordsel.tables.schemas import Reading, ReadOptions, TableLimits
from ordsel.tables.spelling import LINE, fold, listing, show
from ordsel.tables.table import MOST_CELLS, Table, check_width, not_a_table, numbered
from ordsel.tables.values import map_distinct

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def open_workbook(
    path: Path, options: ReadOptions, limits: TableLimits, known: Collection[str]
) -> Table:
    import fastexcel  # slow to import, and not needed to serve models

    try:
        _check_size(path, limits)
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose_sheet(book, options.sheet)
        grid, markup = _cells(book, sheet, limits), read_markup(path, sheet)
    except BaseException as error:
        # The library's Rust panics on some damage, and a panic is no `Exception`.
        damage = fastexcel.FastExcelError, *DAMAGE, ParseError, KeyError, OSError, RuntimeError
        if not isinstance(error, damage) and type(error).__name__ != "PanicException":
            raise
        raise not_a_table(
            "it is an Office file or an archive, but no workbook that opens without a password"
        ) from None
    grid = grid.filter(pl.col(LINE) > (options.skip_rows or 0))
    rows = grid.filter(pl.any_horizontal(False, pl.exclude(LINE).is_not_null())).head(HEAD_ROWS)
    head = [(line, [cell or "" for cell in cells]) for *cells, line in rows.iter_rows()]
    position = find_position(head, options, known)
    body, width = grid.filter(pl.col(LINE) >= position.first_line), len(position.names)
    if not position.has_notes and any(cells.count() for cells in body[:, width:-1]):
        position.warnings.append(f"Notes to the right of column {width} were left out.")
    body = body.select(*(pl.nth(j).alias(name) for j, name in enumerate(position.names)), LINE)
    body = _unmerged(body, markup)
    reading = Reading(format="excel", sheet=sheet, header_row=position.header_line)
    table: Table = Table(
        position.names, lambda: data_rows([body], table), reading, position.warnings
    )
    table.units = {name: markup.units.get(j, "") for j, name in enumerate(position.names)}
    return table


def _unmerged(body: pl.DataFrame, markup: Markup) -> pl.DataFrame:
    """A sheet stores the value of merged cells only in the first of them."""
    if body.is_empty():
        return body
    first, width = body[LINE][0], body.width - 1
    columns: dict[int, list[str | None]] = {}
    budget = body.height * width  # sound ranges do not overlap
    for lines, places in markup.merged:
        top, end = lines.start - first, min(lines.stop - first, body.height)
        # Across the whole table, it is a heading or a note.
        inside = 0 <= top < end and 0 <= places.start < places.stop <= width
        if inside and len(places) < max(2, width) and (budget := budget - (end - top)) >= 0:
            for j in places:
                if j not in columns:
                    columns[j] = body.to_series(j).to_list()
                columns[j][top:end] = [columns[places.start][top]] * (end - top)
    return body.with_columns(pl.Series(body.columns[j], c, pl.String) for j, c in columns.items())


def _check_size(path: Path, limits: TableLimits) -> None:
    """A sheet is loaded whole, as a rectangle that reaches to its furthest cell."""
    size, cells = path.stat().st_size, 0
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            for name in filter(re.compile(r"xl/worksheets/[^/]+$").match, archive.namelist()):
                with archive.open(name) as sheet:
                    if extent := _EXTENT.search(sheet.read(4096)):
                        width = column_number(extent[1])
                        cells = max(cells, width * int(extent[2]))
    most = min(limits.max_bytes, limits.max_document_bytes)
    if size > most or cells > MOST_CELLS:
        raise TooLarge(
            f"A workbook is limited to {most:,} bytes unpacked and {MOST_CELLS:,} cells a sheet. "
            "Delete any stray cells far from the table, or save it as CSV."
        )


def _choose_sheet(book: ExcelReader, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        choices = {str(n): name for n, name in enumerate(names, 1)} | {fold(n): n for n in names}
        if fold(wanted) in choices:
            return choices[fold(wanted)]
        message = f"The workbook has no sheet {show(wanted)}"
    else:
        tables = names if len(names) == 1 else [name for name in names if _has_table(book, name)]
        tables = tables or [name for name in names if book.load_sheet(name).width]
        if len(tables) == 1:
            return tables[0]
        message, names = f"The workbook has {len(tables)} sheets with a table", tables or names
    raise Invalid.at(message, f"Choose one with `sheet`: {listing(names)}.", field="sheet")


def _has_table(book: ExcelReader, name: str) -> bool:
    sheet = book.load_sheet(name, header_row=None, n_rows=HEAD_ROWS, dtypes="string")
    filled = [len(row) - row.count(None) for row in sheet.to_polars().iter_rows()]
    return sheet.visible == "visible" and sum(n > 1 for n in filled) > max(1, filled.count(1))


def _cells(book: ExcelReader, name: str, limits: TableLimits) -> pl.DataFrame:
    """Every cell as text. The library rounds numbers as it spells them, so they are read apart."""

    def load(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        check_width(sheet.width, limits)
        return sheet.to_polars()

    columns = []
    # The text 1.500 is a float to the library too, but only a true number is a boolean.
    for texts, values, truths in zip(load("string"), load("float"), load("boolean"), strict=True):
        rounded = texts.str.contains(r"^-?(\d+\.\d+|0|\d{17,})$") & truths.is_not_null()
        exact = map_distinct(values.filter(rounded), spell_number, pl.String())
        columns.append(texts.scatter(rounded.arg_true(), exact))
    return numbered(pl.DataFrame(columns), 1)
