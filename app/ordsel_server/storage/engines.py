"""Connections to SQLite and to PostgreSQL, set up to behave alike."""

import os
import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ordsel.core.errors import Invalid
from ordsel_server.errors import Unavailable

# Parameters hold users' labels and key digests, which must not reach a log.
_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_pre_ping": True}

# With libpq's defaults, a host that has vanished is waited for during minutes or hours.
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
# A replica that freezes inside a write must not keep the lock from all the others.
_WRITE_LIMITS = (
    "SELECT set_config('idle_in_transaction_session_timeout', '20s', true), "
    "set_config('lock_timeout', '30s', true)"
)


def sqlite(path: Path) -> sa.Engine:
    os.close(os.open(path, os.O_CREAT, 0o600))
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), pool_size=16, **_OPTIONS)
    sa.event.listen(engine, "connect", _configure_sqlite)
    sa.event.listen(engine, "begin", lambda db: db.exec_driver_sql("BEGIN"))
    return engine


def postgres(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address).set(drivername="postgresql+psycopg")
    except sa.exc.ArgumentError, ValueError:
        raise Invalid("ORDSEL_DATABASE_URL is not postgresql://user@host:port/database.") from None
    engine = sa.create_engine(
        url.set(query=_TIMEOUTS | dict(url.query)),
        # Reads see one moment, as in SQLite.
        isolation_level="REPEATABLE READ",
        # Every server process has a pool, and all share the database's `max_connections`.
        pool_size=4,
        max_overflow=6,
        # Behind a transaction pooler, the next transaction may be on another connection.
        connect_args={"prepare_threshold": None},
        **_OPTIONS,
    )
    # Before SQLAlchemy's first query, which would fail on the bytes that come in place of text.
    sa.event.listen(engine, "connect", _require_encoding, insert=True)
    try:
        engine.connect().close()
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        raise Unavailable(f"ORDSEL_DATABASE_URL does not lead to a database: {cause}") from None
    return engine


def for_writing(engine: sa.Engine) -> sa.Engine:
    """A writer waits for its turn, and must then see what the one before it wrote."""
    if engine.dialect.name == "sqlite":
        return engine
    writer = engine.execution_options(isolation_level="READ COMMITTED")
    sa.event.listen(writer, "begin", lambda db: db.exec_driver_sql(_WRITE_LIMITS))
    return writer


def _require_encoding(connection: Any, _: object) -> None:
    if connection.info.parameter_status("client_encoding") == "SQL_ASCII":
        connection.close()
        raise Invalid(
            "The database in ORDSEL_DATABASE_URL has the encoding SQL_ASCII, which does not define "
            "text. Make one with: CREATE DATABASE ordsel ENCODING 'UTF8' TEMPLATE template0"
        )


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The driver's own transactions would leave out reads and migrations.
    connection.isolation_level = None
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL"):
        connection.execute(f"PRAGMA {pragma}")
