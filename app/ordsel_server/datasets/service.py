import asyncio
from collections.abc import AsyncIterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from ordsel.tables import ReadOptions, TableInfo, TableLimits, json_rows
from ordsel_server.datasets import store
from ordsel_server.datasets.schemas import Dataset, Rows
from ordsel_server.datasets.tables import scan, store_table
from ordsel_server.datasets.uploads import Uploads
from ordsel_server.errors import Conflict, Damaged
from ordsel_server.jobs.executors import THREAD_BYTES, Executors
from ordsel_server.schemas import Paging
from ordsel_server.storage.files import StoredFile
from ordsel_server.storage.storage import Storage

MAX_PAGE_CELLS = 1_000_000


@dataclass(frozen=True)
class Datasets:
    storage: Storage
    uploads: Uploads
    executors: Executors
    limits: TableLimits

    async def upload(
        self, name: str, content: AsyncIterable[bytes], options: ReadOptions, replace: bool = False
    ) -> tuple[Dataset, bool]:
        """Returns the dataset, and whether the name is new."""
        how = options.model_dump_json(include=set(ReadOptions.model_fields), exclude_defaults=True)
        async with self.uploads.receive(content, how.encode()) as (upload, source):
            if not replace and (same := await asyncio.to_thread(self._find, name, source)):
                return same, False
            with ExitStack() as stack:
                key = await asyncio.to_thread(stack.enter_context, self.storage.reserved())
                small = upload.stat().st_size <= THREAD_BYTES
                run = self.executors.in_thread if small else self.executors.in_helper
                files = self.storage.files
                file, info = await run(store_table, upload, options, self.limits, files, key)
                return await asyncio.to_thread(self._publish, name, file, info, source, replace)

    def get(self, name: str) -> Dataset:
        with self.storage.catalogue.read() as db:
            return store.get(db, name)

    def listing(self, paging: Paging) -> dict[str, Any]:
        return self.storage.catalogue.page(store.LISTING, paging)

    def rows(self, name: str, paging: Paging) -> Rows:
        dataset = self.get(name)
        limit = min(paging.limit, MAX_PAGE_CELLS // len(dataset.info.columns))
        with scan(self.storage.files, dataset, verify=False) as table:
            rows = json_rows(table.slice(paging.offset, limit).collect())
        return Rows(rows=rows, total=dataset.info.rows)

    def delete(self, name: str) -> None:
        with self.storage.catalogue.write() as db:
            store.get(db, name)
            store.delete(db, name)

    def _find(self, name: str, source: str) -> Dataset | None:
        """The dataset, if it was made from this upload and its file is whole."""
        with self.storage.catalogue.read() as db:
            dataset = store.find(db, name, source)
        if dataset:
            with suppress(Damaged), self.storage.files.open(dataset.file, name):
                return dataset
        return None

    def _publish(
        self, name: str, file: StoredFile, info: TableInfo, source: str, replace: bool
    ) -> tuple[Dataset, bool]:
        """The same content takes the old file's place too, which mends a damaged one."""
        with self.storage.catalogue.write() as db:
            old = store.find(db, name)
            same = old and old.file.checksum == file.checksum and _alike(old.info, info)
            if old is None or replace or same or store.find(db, name, source):
                store.put(db, name, file, info, source)
                return store.get(db, name), old is None
        raise Conflict(
            f"The dataset {name!r} exists with other content. Add ?replace=true to replace it, "
            "or choose another name.",
            code="dataset_exists",
        )


def _alike(old: TableInfo, new: TableInfo) -> bool:
    """Whether the columns are the same, in as much as version 0.1.0 recorded of them."""
    unknown = {"heeds_units", "shown_as_percent", "largest"}
    before, after = ([c.model_dump(exclude=unknown) for c in i.columns] for i in (old, new))
    return before == after
