"""A result is stored as Parquet. It is turned into CSV or JSON a slice at a time, as it is sent."""

import io
from collections.abc import Generator, Iterator, Sequence
from typing import Any, Literal

import orjson
import polars as pl

from ordsel.outputs import OUTPUTS, OneColumn
from ordsel.tables import write_csv
from ordsel.tables.output import as_cells
from ordsel_server.prediction.batch.schemas import BatchResult
from ordsel_server.storage.files import FileStore

Format = Literal["csv", "parquet", "json"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}
READ_BYTES = 1 << 20
READ_VALUES = 1 << 21
# Making Python values holds the GIL, so JSON is written in smaller steps than it is read.
JSON_VALUES = 1 << 14
_IDS = OneColumn("ids", "id", Any)


def content(
    files: FileStore, result: BatchResult, warnings: Sequence[str], format: Format
) -> Generator[bytes]:
    """The first item is empty. Taking it opens and verifies the file, before a reply has begun."""
    with files.open(result.file, "the result") as file:
        yield b""
        if format == "parquet":
            yield from iter(lambda: file.read(READ_BYTES), b"")
        elif format == "csv":
            yield from _csv(pl.scan_parquet(file), result.rows)
        else:
            yield from _json(pl.scan_parquet(file), result, warnings)


def _slices(table: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    size = 1 + READ_VALUES // table.collect_schema().len()
    return (table.slice(start, size).collect() for start in range(0, rows, size))


def _csv(table: pl.LazyFrame, rows: int) -> Iterator[bytes]:
    for i, frame in enumerate(_slices(table, rows)):
        write_csv(as_cells(frame), text := io.BytesIO(), header=i == 0)
        text.seek(0)
        while part := text.read(READ_BYTES):
            yield part


def _json(table: pl.LazyFrame, result: BatchResult, warnings: Sequence[str]) -> Iterator[bytes]:
    """The reply that predict would give."""
    yield orjson.dumps(result.model_dump(include={"model", "version", "classes"}))[:-1]
    for name, columns in result.columns.items():
        output = OUTPUTS.get(name, _IDS)
        opening = b',"%s":[' % name.encode()
        for frame in _slices(table.select(pl.selectors.by_name(columns)), result.rows):
            for piece in frame.iter_slices(1 + JSON_VALUES // frame.width):
                yield opening + orjson.dumps(output.json_from_columns(piece))[1:-1]
                opening = b","
        yield b"]"
    yield b',"warnings":%s}' % orjson.dumps(warnings)
