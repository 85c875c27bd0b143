"""What a caller may say about a file, and what the reader says back."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, field_validator

ColumnType = Literal["number", "category", "boolean", "date"]
Character = Annotated[str, StringConstraints(pattern=r"^[\t -/:-@\[-`{-~]$")]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_DATE_ORDERS = {"d": "dmy", "m": "mdy", "y": "ymd"}


@dataclass(frozen=True)
class TableLimits:
    max_bytes: int = 2 * 2**30
    max_columns: int = 10_000
    max_depth: int = 32
    max_rows: int = 100_000  # of one prediction; a dataset is bounded by its bytes
    max_reply_values: int = 24_000_000  # of one prediction
    max_reason_rows: int = 1000  # of one prediction
    max_reason_seconds: float = 120  # of one prediction, as estimated for one core
    max_document_bytes: int = 256 * 2**20  # JSON and workbooks, which are parsed whole


class ReadOptions(BaseModel):
    """Settles what a file leaves open. Whatever is not given is found from the file."""

    delimiter: Character | None = Field(
        None, description="The character between cells, or `tab`, `comma`, `semicolon`, `space`."
    )
    # Not `quote`, which would hide the function of that name in generated Python clients.
    quote_char: Literal['"', "'", "none"] | None = Field(None, description="The mark around cells.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    encoding: str | None = Field(None, description="Such as `utf-8`, `cp1251` or `shift_jis`.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    skip_rows: int | None = Field(None, ge=0, le=10_000, description="Lines above the table.")
    skip_lines: list[Annotated[int, Field(ge=1, lt=2**32)]] = Field(
        [], description="A line to leave out, counted from 1. Repeat it for several."
    )
    sheet: str | None = Field(None, description="A sheet's name, or its number from 1.")
    missing: list[str] = Field(
        [], description="A text that means a missing value in any column. Repeat it for several."
    )
    date_format: str | None = Field(
        None, max_length=64, description="`dmy`, `mdy`, `ymd`, or a pattern such as `%d/%m/%Y`."
    )
    categorical: list[str] = Field(
        [], description="A column to keep as text. Repeat it for several."
    )
    merge_spellings: bool = Field(True, description="Take `High` and `high` for one category.")
    infer_types: bool = Field(True, description="False keeps all text as text.")

    @field_validator("delimiter", mode="before")
    @classmethod
    def _named_delimiter(cls, value: object) -> object:
        return _DELIMITER_NAMES.get(str(value), value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode("utf-8" if value is None else value)
        except LookupError:
            raise ValueError("is not a known text encoding") from None
        return value

    @field_validator("date_format")
    @classmethod
    def _order_or_pattern(cls, value: str | None) -> str | None:
        if value is None or "%" in value:
            return value
        if order := _DATE_ORDERS.get(value[:1].lower()):
            return order
        raise ValueError("must be dmy, mdy, ymd or a pattern such as %d/%m/%Y")


class Reading(BaseModel):
    """How a file was read."""

    format: Literal["csv", "arff", "json", "jsonl", "parquet", "excel", "spss", "stata"]
    gzip: bool = False
    zip_member: str | None = Field(None, description="The file that was taken from a zip archive.")
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = Field(None, description="The `date_format` option.")
    sheet: str | None = None
    header_row: int | None = Field(None, description="The line of the column names, from 1.")
    missing: list[str] = Field([], description="The `missing` option.")


class ColumnDescription(BaseModel):
    name: str
    type: ColumnType
    missing: int
    format: str | None = Field(None, description="The decimal mark, or the order of a date.")
    unit: str = Field("", description="The numbers' unit or currency, or `%`.")
    order: list[str] | None = Field(None, description="The categories, as the file declares them.")
    words: list[str] | None = Field(None, description="What stood for false and true: no, yes.")
    quoted: bool = Field(False, description="Whether JSON or Parquet held the values as strings.")
    respelled: bool = Field(
        False, description="Whether spellings were merged, or numbers lost their leading zeros."
    )


class Column(ColumnDescription):
    """With what only the encoder needs to know."""

    heeds_units: bool = Field(
        False, description="Whether `12%` was read as 0.12. Version 0.1.0 read it as 12."
    )
    shown_as_percent: bool = Field(False, description="Whether a sheet shows 0.12 as `12%`.")
    largest: float = Field(0, description="The largest absolute value among the numbers.")


class TableInfo(BaseModel):
    rows: int
    columns: list[Column]
    reading: Reading
    warnings: list[str] = []
