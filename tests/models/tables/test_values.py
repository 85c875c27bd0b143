import io
from datetime import UTC, datetime

import polars as pl
import pytest

from ordsel.tables.dates import parse_date
from ordsel.tables.numbers import parse_number, spell_number
from ordsel.tables.output import write_csv
from ordsel.tables.values import FEW_CELLS, Format, map_distinct, trimmed


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("12", 12, 12),
        ("-.5", -0.5, None),
        ("1,5", None, 1.5),
        ("1,234", 1234, 1.234),
        ("0,234", None, 0.234),
        ("1.234,5", None, 1234.5),
        ("1,234,567.5", 1234567.5, None),
        ("12,34,567", 1234567, None),
        ("1\u202f234,5", None, 1234.5),
        ("1'234.5", 1234.5, None),
        ("-$1.5", -1.5, None),
        ("($ 1.5)", -1.5, None),
        ("1,5 €", None, 1.5),
        ("12.5%", 12.5, None),
        ("\u22123", -3, -3),
        ("3-", -3, -3),
        ("1,5E3", None, 1500),
        *[
            (text, None, None)
            for text in ["", "-", "$", "14.6 9", "1e999", "inf", "5+", "(5", "1_0"]
        ],
    ],
)
def test_numbers(text, point, comma):
    assert (parse_number(text, "."), parse_number(text, ",")) == (point, comma)


@pytest.mark.parametrize("number", [1.234, -12.345, 1e-7, 1e300, 5.0, 0.1])
def test_a_typed_number_is_spelled_with_one_reading(number):
    assert Format("number", ",").read_any(spell_number(number)) == number


@pytest.mark.parametrize(
    ("text", "style", "moment"),
    [
        ("2024-02-01", "mdy", (2024, 2, 1)),
        ("2024/2/1", "dmy", (2024, 2, 1)),
        ("01.02.2024", "dmy", (2024, 2, 1)),
        ("2/1/24", "mdy", (2024, 2, 1)),
        ("24/02/01", "ymd", (2024, 2, 1)),
        ("01-Feb-85", "mdy", (1985, 2, 1)),
        ("Thursday, February 1st, 2024", "dmy", (2024, 2, 1)),
        ("2/1/2024 12:30 AM", "mdy", (2024, 2, 1, 0, 30)),
        ("2024-02-01T10:00:00+02:00", "dmy", (2024, 2, 1, 8)),
        ("20240201", "%Y%m%d", (2024, 2, 1)),
    ],
)
def test_dates(text, style, moment):
    assert parse_date(text, style) == datetime(*moment, tzinfo=UTC).timestamp() * 1e6


@pytest.mark.parametrize("text", ["30/02/2024", "1.2.10", "10-14", "1 2 2024", "a b 1", "1/2/345"])
def test_not_dates(text):
    assert parse_date(text, "dmy") is None


@pytest.mark.parametrize(
    "format",
    [Format("number", style) for style in (None, ".", ",")]
    + [Format("date", style) for style in (None, "dmy", "%Y-%d-%m")],
)
def test_a_column_reads_as_its_cells_do(format):
    cells = ["5", "+5", "5.", ".5", "0.1", "1,5", "1.234", "1,234", "1e3", "inf", "nan", " 7", ""]
    cells += ["2024-02-01", "01-02-03", "2024-02-01T10:00:00.25", "2024-02-30", "9" * 25]
    column = format.read_column(pl.Series(cells), format.read)
    assert column.to_list() == [format.read(cell) for cell in cells]


@pytest.mark.parametrize("blanks", [(), ["-"]])
@pytest.mark.parametrize("odd", ["b", "-", "", " b", "b\xa0", "\x1fb", "=1", "\u2003@b", None])
def test_a_few_cells_are_treated_as_many_are(odd, blanks):
    def treated(times):
        cells = pl.Series("x", ["a", odd] * times)
        write_csv(cells.to_frame(), file := io.BytesIO(), header=False)
        spelled = map_distinct(cells, repr, pl.String())
        return trimmed(cells, blanks).to_list(), spelled.to_list(), file.getvalue()

    assert treated(FEW_CELLS) == tuple(part * FEW_CELLS for part in treated(1))
