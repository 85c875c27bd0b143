"""A dataset's file, written and read. Servers and workers both run this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ordsel.tables import ReadOptions, TableInfo, TableLimits, convert
from ordsel.tables.spelling import ROW
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.storage.files import FileStore, StoredFile


def store_table(
    upload: Path, options: ReadOptions, limits: TableLimits, files: FileStore, key: str
) -> tuple[StoredFile, TableInfo]:
    table = upload.with_name("table.parquet")
    info = convert(upload, table, options, limits)
    return files.put(table, key), info


@contextmanager
def scan(files: FileStore, dataset: Dataset, *, verify: bool = True) -> Iterator[pl.LazyFrame]:
    """Without `verify`, the whole file is only read to explain why Polars has failed."""
    what = f"dataset {dataset.name!r}"
    with files.open(dataset.file, what, verify=verify) as file:
        try:
            yield pl.scan_parquet(file)
        except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
            with files.open(dataset.file, what):
                raise


def waves(
    files: FileStore, dataset: Dataset, columns: Sequence[str], size: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """`size` numbered rows at a time, each wave with its first row's number."""
    with files.open(dataset.file, f"dataset {dataset.name!r}") as file:
        for start in range(0, dataset.info.rows, size):
            # Scanned anew, since a scan keeps every page that it has read mapped in memory.
            rows = pl.scan_parquet(file).slice(start, size).select(pl.selectors.by_name(columns))
            yield start, rows.collect().with_row_index(ROW, start)
