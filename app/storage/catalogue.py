"""Transactions on the catalogue, the same on SQLite and PostgreSQL."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.schemas import Paging
from app.storage.changes import Bell
from app.storage.folder import FORMAT, DataFolder, refuse_newer
from app.storage.schema import state

Row = sa.RowMapping


class Catalogue:
    def __init__(self, folder: DataFolder, url: sa.URL | None = None) -> None:
        folder.prepare()
        url = url or sa.URL.create("sqlite", database=str(folder.catalogue))
        # Parameters hold users' labels and key digests, which must not reach a log.
        self.engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, pool_size=16)
        self._writing = threading.Lock()
        with folder.lock("setup"):
            if self.engine.dialect.name == "sqlite":
                os.close(os.open(folder.catalogue, os.O_CREAT, 0o600))
                sa.event.listen(self.engine, "connect", _configure_sqlite)
                sa.event.listen(self.engine, "begin", lambda db: db.exec_driver_sql("BEGIN"))
            try:
                self.migrate()
            except BaseException:
                self.engine.dispose()
                raise
            self.bell = Bell(folder.run / "changes")

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that no other writer overlaps, in any process or on any host.

        Writes are few and short, so one row lock costs little, and whatever is read inside
        stays true until the commit.
        """
        with self._writing, self.engine.begin() as db:
            db.execute(sa.update(state).values(revision=state.c.revision))
            yield db

    @contextmanager
    def change(self) -> Iterator[sa.Connection]:
        """A write to models or keys, which serving processes hold in memory."""
        with self.write() as db:
            db.execute(sa.update(state).values(revision=state.c.revision + 1))
            yield db
        self.bell.ring()

    def migrate(self) -> None:
        with self.engine.begin() as db:
            if db.dialect.name == "postgresql":
                # Replicas may start together, before there is a row to lock.
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext("ordsel"))))
            found = 0
            if sa.inspect(db).has_table("alembic_version"):
                found = int(db.scalar(sa.text("SELECT version_num FROM alembic_version")))
            refuse_newer("The catalogue", found, FORMAT)
            if found < FORMAT:
                # Imported here since an ordinary restart has no use for it.
                from alembic import command, config

                scripts = str(Path(__file__).with_name("migrations")).replace("%", "%%")
                setup = config.Config(attributes={"connection": db})
                setup.set_main_option("script_location", scripts)
                command.upgrade(setup, str(FORMAT))

    def close(self) -> None:
        self.engine.dispose()


def page(db: sa.Connection, query: sa.Select[Any], paging: Paging) -> dict[str, Any]:
    total = db.scalar(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
    items = db.execute(query.offset(paging.offset).limit(paging.limit)).mappings().all()
    return {"items": items, "total": total}


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The driver's own transactions would leave out reads and migrations.
    connection.isolation_level = None
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL"):
        connection.execute(f"PRAGMA {pragma}")
