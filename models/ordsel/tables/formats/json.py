"""JSON documents and JSON Lines."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np
import orjson
import polars as pl

from ordsel.core.errors import Invalid, TooLarge
from ordsel.tables.formats.text import MOST_LINE, TextFile
from ordsel.tables.numbers import spell_number
from ordsel.tables.schemas import Reading, TableLimits
from ordsel.tables.spelling import show
from ordsel.tables.table import Table, check_width, name_columns, text_frame

# Also below a comment or a fence, so that the refusal speaks of JSON.
JSON = re.compile(r'\s*(\{|((//|#|```).*+\s++)++\[?\s*\{\s*"|\[\s*([\[{\]"]|-?[\d.]+\s*,|$))')

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NO_BRACKET = bytes(set(range(256)) - set(b"[{]}"))
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_SHAPES = 'Send {"rows": [{"name": value}]}, or {"rows": [[value]], "columns": ["name"]}.'

Records = Callable[[], Iterator[tuple[int, Any]]]


def parse_json(body: bytes, limits: TableLimits, first_line: int = 1) -> Any:
    # Brackets inside strings are set aside only when they could matter, as that is slow.
    if _too_deep(body, limits) and _too_deep(_STRING.sub(b"", body), limits):
        raise TooLarge(f"The JSON is nested deeper than the limit of {limits.max_depth} levels.")
    try:
        return orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        if not body.strip():
            raise Invalid(
                "The body is empty, but JSON was expected.", code="invalid_json"
            ) from None
        line, near = first_line + error.lineno - 1, error.doc[error.pos : error.pos + 20]
        message = f"The JSON is not valid at line {line}, character {error.colno}: {error.msg}."
        if re.match(r"-?(NaN|Inf)", near) or "infinity" in error.msg:
            message += f" NaN and infinity ({show(near)}) are not values: null is a missing one."
        raise Invalid.at(message, line=line, code="invalid_json") from None


def _too_deep(body: bytes, limits: TableLimits) -> bool:
    steps = body.translate(_STEPS, _NO_BRACKET)
    if len(steps) <= limits.max_depth:
        return False
    return bool(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max() > limits.max_depth)


def open_json(text: TextFile, limits: TableLimits, known: Collection[str]) -> Table:
    reading = Reading(format="json", encoding=text.encoding)
    with text.open() as file:
        first, rest, *_ = *re.split(r"[\r\n]+", file.read(MOST_LINE).strip(), maxsplit=1), ""
    columns = None
    if first.rstrip().endswith(("}", "]")) and rest.lstrip().startswith(("{", "[")):
        reading.format = "jsonl"
        return _table(lambda: _lines(text, limits), list(known) or None, reading, limits)
    if text.path.stat().st_size > limits.max_document_bytes:
        raise TooLarge(
            f"A JSON document is limited to {limits.max_document_bytes:,} bytes. "
            "Send a larger table as JSON Lines, CSV or Parquet."
        )
    with text.open() as file:
        rows = parse_json(file.read().encode(), limits)
    if isinstance(rows, dict):
        columns = rows.get("columns")
        rows = rows.get("rows", rows.get("data", [rows]))
    named = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    if not isinstance(rows, list) or not (named or columns is None):
        raise Invalid(f"`rows` must be a list, and `columns` a list of names. {_SHAPES}")
    return _table(lambda: enumerate(rows, 1), columns or list(known) or None, reading, limits)


def _lines(text: TextFile, limits: TableLimits) -> Iterator[tuple[int, Any]]:
    for number, line in text.lines():
        if line.strip():
            yield number, parse_json(line.rstrip().encode(), limits, number)


def _table(
    records: Records, columns: list[str] | None, reading: Reading, limits: TableLimits
) -> Table:
    """Objects name their own columns; `columns` names those of lists."""
    keys: dict[str, None] = {}
    for _, record in records():
        if isinstance(record, list):
            columns = columns or [f"column_{j + 1}" for j in range(len(record))]
            record = columns
        if isinstance(record, dict | list):
            keys.update(dict.fromkeys(record))
            check_width(len(keys), limits)
    if columns and len(set(columns)) < len(columns):
        raise Invalid("`columns` names a column twice.")
    if not keys:
        raise Invalid(f"The JSON holds no rows. {_SHAPES}")

    def refuse(line: int, message: str, column: str | None = None) -> Invalid:
        place, fault = table.place(line, message, column)
        return Invalid(f"{place}: {message}. {_SHAPES}", fault)

    def cells(line: int, record: Any) -> list[str | None]:
        if isinstance(record, list) and columns:
            if len(record) != len(columns):
                raise refuse(line, f"it has {len(record)} values for {len(columns)} columns")
            record = dict(zip(columns, record, strict=True))
        if not isinstance(record, dict):
            raise refuse(line, "a row must be an object or a list")
        row = list(map(record.get, keys))
        for j, value in enumerate(row):
            if isinstance(value, dict | list):
                raise refuse(line, "a value cannot be a list or an object", table.names[j])
            if value is not None and not isinstance(value, str):
                table.quoted.discard(table.names[j])
                row[j] = spell_number(value) if isinstance(value, float) else str(value).lower()
        return row

    def batches() -> Iterator[pl.DataFrame]:
        remaining = records()
        while chunk := list(islice(remaining, 1 + 500_000 // len(keys))):
            rows = [cells(line, record) for line, record in chunk]
            yield text_frame(rows, table.names, [line for line, _ in chunk])

    warnings: list[str] = []
    names = name_columns(list(keys), warnings)
    table = Table(names, batches, reading, warnings, quoted=set(names))
    return table
