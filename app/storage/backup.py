"""A data folder as one tar file, and back."""

import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from app.errors import Conflict, Damaged, NotFound
from app.storage import holds, schema
from app.storage.catalogue import Catalogue
from app.storage.files import FileStore, StoredFile
from app.storage.folder import DataFolder, private, settle, sync


def back_up(folder: DataFolder, archive: Path) -> None:
    """Copy one moment of the catalogue with the files that it needs. Servers keep running."""
    if not folder.catalogue.exists():
        raise NotFound(f"{folder.root} holds no Ordsel data. Name the folder with --data-dir.")
    if archive.exists():
        raise Conflict(f"{archive} exists. Choose another name.")
    folder.prepare()
    with folder.lock("backup"), tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        copy = DataFolder(Path(scratch))
        copy.prepare()
        with (
            closing(sqlite3.connect(folder.catalogue)) as source,
            closing(sqlite3.connect(copy.catalogue)) as target,
        ):
            source.backup(target)
        with closing(Catalogue(copy)) as catalogue, catalogue.write() as db:
            # Servers and their unfinished files are no part of a backup; their jobs run again.
            db.execute(sa.delete(schema.servers))
            db.execute(
                sa.delete(schema.holds).where(schema.holds.c.holder.startswith(holds.WRITER))
            )
            keys = db.scalars(sa.select(schema.holds.c.file).distinct()).all()
        draft = copy.root / "archive"
        with open(draft, "wb", opener=private) as file, tarfile.open(None, "w", file) as tar:
            for path in (copy.marker, copy.catalogue):
                tar.add(path, str(path.relative_to(copy.root)))
            for key in keys:
                if (folder.files / key).exists():
                    tar.add(folder.files / key, f"{folder.files.name}/{key}")
        settle(draft, archive)


def restore(archive: Path, folder: DataFolder) -> list[str]:
    """Unpack into an empty folder. Returns a message for each file that fails its checksum."""
    if folder.root.exists() and any(folder.root.iterdir()):
        raise Conflict(
            f"{folder.root} is not empty, and a restore overwrites nothing. "
            "Restore into a new folder with --data-dir, then serve from it."
        )
    folder.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.root) as scratch:
        copy = DataFolder(Path(scratch))
        try:
            with tarfile.open(archive) as tar:
                tar.extractall(copy.root, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise Damaged(f"{archive} is not a whole Ordsel backup.") from error
        if not copy.catalogue.exists():
            raise Damaged(f"{archive} is not an Ordsel backup: it holds no catalogue.")
        faults = _verify(copy)
        shutil.rmtree(copy.run)
        for path in copy.root.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
            sync(path)
        # The catalogue comes last, so that an interrupted restore shows nothing half there.
        for part in (copy.files, copy.marker, copy.catalogue.parent):
            settle(part, folder.root / part.name)
    folder.root.chmod(0o700)
    return faults


def _verify(folder: DataFolder) -> list[str]:
    with closing(Catalogue(folder)) as catalogue, catalogue.read() as db:
        named = [(f"dataset {row.name!r}", row) for row in db.execute(sa.select(schema.datasets))]
        for row in db.execute(sa.select(schema.versions)):
            named.append((f"version {row.version} of {row.model!r}", row))
    faults = []
    store = FileStore(str(folder.files))
    for what, row in named:
        try:
            with store.open(StoredFile(row.file, row.checksum), what):
                pass
        except Damaged:
            faults.append(f"The file of {what} is damaged or missing in the backup.")
    return faults
