"""From a file as people save it to a typed table, and back out as JSON or CSV."""

from app.tables.conversion import convert
from app.tables.formats.json import parse_json
from app.tables.output import json_rows, write_csv
from app.tables.schemas import Column, Reading, ReadOptions, TableInfo, TableLimits

__all__ = [
    "Column",
    "ReadOptions",
    "Reading",
    "TableInfo",
    "TableLimits",
    "convert",
    "json_rows",
    "parse_json",
    "write_csv",
]
