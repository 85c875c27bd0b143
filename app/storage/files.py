"""Immutable files, by key, in a local folder or any store that fsspec reaches."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from app.errors import Damaged
from app.storage.folder import settle


@dataclass(frozen=True)
class StoredFile:
    key: str
    checksum: str


@dataclass(frozen=True)
class FileStore:
    """It can be pickled, so workers read and write the store themselves."""

    url: str

    @property
    def _system(self) -> Any:
        return fsspec.filesystem(fsspec.utils.get_protocol(self.url))

    def put(self, source: Path, key: str) -> StoredFile:
        """Store a local file, which may be moved. When this returns, it survives a power cut."""
        stored = StoredFile(key, checksum_of(source))
        if isinstance(self._system, LocalFileSystem):
            source.chmod(0o600)
            settle(source, Path(self._path(key)))
        else:
            self._system.put_file(str(source), self._path(key))
        return stored

    @contextmanager
    def open(self, stored: StoredFile, what: str, *, verify: bool = True) -> Iterator[BinaryIO]:
        """An open file, which locally stays readable even if it is deleted meanwhile."""
        try:
            if isinstance(self._system, LocalFileSystem):
                # Libraries map a plain file, where they would copy a wrapped one into memory.
                file = Path(self._path(stored.key)).open("rb")  # noqa: SIM115
            else:
                file = self._system.open(self._path(stored.key), "rb")
        except FileNotFoundError:
            raise Damaged(
                f"The file of {what} is gone. Unless it was just deleted or replaced, "
                "restore a backup or make it again."
            ) from None
        with file:
            if verify and hashlib.file_digest(file, "sha256").hexdigest() != stored.checksum:
                raise Damaged(
                    f"The file of {what} is damaged: it does not match its checksum. "
                    "Restore a backup, make it again or use another."
                )
            file.seek(0)
            yield file

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._system.rm_file(self._path(key))

    def _path(self, key: str) -> str:
        return f"{self.url}/{key}"


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
