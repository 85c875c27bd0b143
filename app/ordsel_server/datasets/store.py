"""Datasets in the catalogue."""

import time

import sqlalchemy as sa

from ordsel.tables import TableInfo
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.errors import NotFound
from ordsel_server.storage import holds
from ordsel_server.storage.files import StoredFile
from ordsel_server.storage.schema import datasets

LISTING = sa.select(*datasets.c["name", "rows", "checksum", "created_at"]).order_by(datasets.c.name)


def find(db: sa.Connection, name: str, source: str | None = None) -> Dataset | None:
    """The dataset of that name; given `source`, only if it was made from that upload."""
    query = sa.select(datasets).where(datasets.c.name == name)
    row = db.execute(query.where(datasets.c.source == source) if source else query).first()
    if row is None:
        return None
    file = StoredFile(row.file, row.checksum)
    return Dataset(name=name, file=file, info=row.info, created_at=row.created_at)


def get(db: sa.Connection, name: str) -> Dataset:
    if dataset := find(db, name):
        return dataset
    raise NotFound(
        f"There is no dataset {name!r}. Upload it with PUT /v1/datasets/{name}.",
        code="dataset_not_found",
    )


def put(db: sa.Connection, name: str, file: StoredFile, info: TableInfo, source: str) -> None:
    delete(db, name)
    holds.publish(db, file.key, f"dataset/{name}")
    row = {"file": file.key, "checksum": file.checksum, "source": source, "rows": info.rows}
    described = info.model_dump(mode="json")
    db.execute(sa.insert(datasets).values(name=name, info=described, created_at=time.time(), **row))


def delete(db: sa.Connection, name: str) -> None:
    db.execute(sa.delete(datasets).where(datasets.c.name == name))
    holds.release(db, f"dataset/{name}")
