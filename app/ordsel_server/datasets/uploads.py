"""Takes in the files that callers send, a bounded number at a time."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from ordsel.core.errors import Invalid
from ordsel_server.jobs.quota import Quota
from ordsel_server.storage.storage import Storage

WRITE_BYTES = 1 << 20


class Uploads:
    def __init__(self, storage: Storage, most: int) -> None:
        self._storage = storage
        self._quota = Quota(most, "uploads at once")

    @asynccontextmanager
    async def receive(
        self, content: AsyncIterable[bytes], salt: bytes
    ) -> AsyncIterator[tuple[Path, str]]:
        """The file, alone in a scratch folder, and a digest of `salt` and its bytes."""
        with self._quota:
            stack = ExitStack()
            try:
                path = stack.enter_context(self._storage.scratch()) / "upload"
                yield path, await _save(content, path, salt)
            finally:
                # Deleting gigabytes takes too long for the event loop.
                await asyncio.to_thread(stack.close)


async def _save(content: AsyncIterable[bytes], path: Path, salt: bytes) -> str:
    digest, pending = hashlib.sha256(salt), bytearray()
    with path.open("wb") as file:

        def write() -> None:
            digest.update(pending)
            file.write(pending)
            pending.clear()

        async for chunk in content:
            pending += chunk
            if len(pending) >= WRITE_BYTES:
                await asyncio.to_thread(write)
        await asyncio.to_thread(write)
        if not file.tell():
            raise Invalid("No file was sent, or it is empty. Choose a file.", code="file_needed")
    return digest.hexdigest()
