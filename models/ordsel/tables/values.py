"""The format of a number or date column, applied to one cell or to a whole column."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import polars as pl

from ordsel.tables.dates import parse_date
from ordsel.tables.numbers import is_sign, parse_number, split_unit
from ordsel.tables.spelling import tidy

# Missing among numbers and dates. Among words, each is a word like any other.
MARKERS = frozenset({"", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none"})
# A sheet's error cells are missing, so they are in its CSV export too.
MARKERS |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

FEW_CELLS = 1_000  # are gone through sooner than Polars plans a query

_DIGIT = re.compile(r"\d")
_ONES = str.maketrans("23456789", "11111111")
_CELL = pl.first()
RIVALS = {"number": (".", ","), "date": ("dmy", "mdy")}


def is_marker(text: str) -> bool:
    return not text[-1:].isdigit() and tidy(text).lower() in MARKERS


class Format(NamedTuple):
    """`style` is the decimal mark or the date order. Without one, the rival styles must agree.

    A number may be followed by `unit` or carry a sign. Unless it `heeds_units`, as in what version
    0.1.0 stored, `12%` is 12 and `1k` is no number.
    """

    type: Literal["number", "date"]
    style: str | None = None
    unit: str = ""
    heeds_units: bool = True

    @property
    def choice(self) -> str:
        """The options that set the style."""
        if self.type == "number":
            return "`decimal=.` or `decimal=,`"
        return "`date_format=dmy` (day first) or `date_format=mdy` (month first)"

    def read(self, text: str) -> float | None:
        if self.style is None:
            first, second = self.readings(text)
            return first if first == second else None
        if self.type == "date":
            return parse_date(tidy(text), self.style)
        if not self.heeds_units:
            return parse_number(tidy(text).removesuffix(self.unit), self.style)
        number, power, unit = split_unit(tidy(text))
        singular = len(unit) > 1 and f"{unit}s" == self.unit  # 1 year, but not 1 m beside 2 ms
        fits = unit in ("", self.unit) or singular or is_sign(unit)
        return parse_number(number, self.style, power) if fits else None

    def readings(self, text: str) -> list[float | None]:
        return [self._replace(style=style).read(text) for style in RIVALS[self.type]]

    def styles(self, text: str) -> tuple[str, ...]:
        """Those that can read `text`, of the rival styles and this one."""
        if self.type == "number" and len(text) < 99 and not text.strip("-.,0123456789"):
            return _styles_of_shape(self, text.translate(_ONES))
        return _styles(self, text) if _DIGIT.search(text) else ()

    def is_ambiguous(self, text: str) -> bool:
        return len(set(self.readings(text)) - {None}) > 1

    def read_any(self, text: str) -> float | None:
        """`text` in this style, or else in the only style that fits it."""
        value = self.read(text)
        if value is None and len(values := set(self.readings(text)) - {None}) == 1:
            return values.pop()
        return value

    def read_column(self, cells: pl.Series, read: Callable[[Any], float | None]) -> pl.Series:
        """`cells` as floats. Polars takes the standard spelling, and `read` each distinct other."""
        values = self.read_standard(cells)
        if values.null_count() == cells.null_count():
            return values
        places = (values.is_null() & cells.is_not_null()).arg_true()
        return values.scatter(places, map_distinct(cells.gather(places), read, pl.Float64()))

    def read_standard(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.String:
            cells = self._standard(cells)
        if self.type == "date" and cells.dtype.is_temporal():
            return cells.dt.epoch("us").cast(pl.Float64)
        if self.type == "number" and cells.dtype.is_numeric():
            values = cells.cast(pl.Float64)
            return values if math.isfinite(values.sum()) else values.set(~values.is_finite(), None)
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)

    def _standard(self, cells: pl.Series) -> pl.Series:
        cell = _CELL
        if self.type == "date":
            # Polars would take the 01 of 01-02-03 for a year, and a pattern may swap the rest.
            iso = cell.str.contains(r"^\d{4}-") & pl.lit("%" not in (self.style or ""))
            cell = pl.when(iso).then(cell.str.replace("T", " ", literal=True))
            patterns = "%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f"
            moments = pl.coalesce(cell.str.to_datetime(p, strict=False) for p in patterns)
            return cells.to_frame().select(moments).to_series()
        if self.style == ",":
            pointless = pl.when(~cell.str.contains(".", literal=True)).then(cell)
            cells = cells.to_frame().select(pointless.str.replace(",", ".", literal=True))[:, 0]
        return cells.cast(pl.Float64 if self.style else pl.Int64, strict=False)


def _styles(format: Format, text: str) -> tuple[str, ...]:
    styles = dict.fromkeys(filter(None, (*RIVALS[format.type], format.style)))
    return tuple(s for s in styles if format._replace(style=s).read(text) is not None)


# Numbers come in few shapes, such as -11.01, and all of one shape fit the same styles.
_styles_of_shape = lru_cache(2**12)(_styles)


def map_distinct(cells: pl.Series, function: Callable[[Any], Any], dtype: pl.DataType) -> pl.Series:
    """`function` of each cell, called once per distinct value, in order of first appearance."""
    if len(cells) < FEW_CELLS:
        few = cells.to_list()
        found = {value: function(value) for value in dict.fromkeys(few)}
        return pl.Series(cells.name, [found[value] for value in few], dtype)
    distinct = cells.unique(maintain_order=True)
    results = pl.Series([function(value) for value in distinct.to_list()], dtype=dtype)
    if distinct.null_count() == len(distinct):
        return results.new_from_index(0, len(cells))
    return cells.replace_strict(distinct, results, return_dtype=dtype)


def trimmed(cells: pl.Series, blanks: Collection[str] = ()) -> pl.Series:
    """As text without the spaces around it, and null where that is empty or one of `blanks`."""
    cells = cells if cells.dtype == pl.String else cells.cast(pl.String)
    if len(cells) < FEW_CELLS:
        texts = set(cells.to_list()) - {None}
        if all(text and text == text.strip() for text in texts) and texts.isdisjoint(blanks):
            return cells
    cells = cells.str.strip_chars()
    blank = cells.is_in(["", *blanks]) if blanks else cells == ""
    return cells.set(blank, None) if blank.any() else cells


def missing_numbers(markers: Iterable[str], format: Format) -> list[float]:
    """The numbers among a caller's own markers, so that -999 also covers -999.0."""
    return [number for text in markers if (number := format.read_any(text)) is not None]
