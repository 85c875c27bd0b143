"""A server process's view of all that is stored."""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from app.settings import Settings
from app.storage import holds, schema
from app.storage.catalogue import Catalogue
from app.storage.changes import Watcher
from app.storage.files import FileStore
from app.storage.folder import DataFolder
from app.storage.presence import Presence


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.folder = DataFolder(settings.data_dir)
        self.catalogue = Catalogue(self.folder)
        self.files = FileStore(str(self.folder.files))
        self.watcher = Watcher(self.catalogue.bell, self.catalogue.read)
        self.presence = Presence(self.folder, self.catalogue, settings.lease_seconds)
        self._abandoned: list[str] = []

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A local folder for work in progress. If this process dies, another clears it."""
        with tempfile.TemporaryDirectory(dir=self.presence.home, ignore_cleanup_errors=True) as at:
            yield Path(at)

    @contextmanager
    def reserved(self) -> Iterator[str]:
        """A key to write to. Its file is swept unless `holds.publish` takes it in this block."""
        with self.catalogue.write() as db:
            key = holds.reserve(db, self.presence.enter(db))
        try:
            yield key
        finally:
            self._abandoned.append(key)

    def sweep(self) -> None:
        if done := self._abandoned[:]:
            with self.catalogue.write() as db:
                for key in done:
                    holds.abandon(db, key)
            del self._abandoned[: len(done)]
        with self.catalogue.read() as db:
            garbage = holds.garbage(db)
        # While a backup holds the lock, garbage waits.
        with suppress(BlockingIOError), self.folder.lock("backup", fcntl.LOCK_SH | fcntl.LOCK_NB):
            for key in garbage:
                self.files.delete(key)
                with self.catalogue.write() as db:
                    db.execute(sa.delete(schema.files).where(schema.files.c.key == key))

    def close(self) -> None:
        # What cannot be noted now is noticed by the next process to start.
        with suppress(sa.exc.SQLAlchemyError):
            self.presence.leave()
        self.catalogue.close()
