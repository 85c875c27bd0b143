"""Writing a file so that nobody finds it half written."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, mode: int) -> Iterator[BinaryIO]:
    """Nothing reaches `path` unless the block succeeds. `mode` is that of a new file."""
    path = path.resolve()
    partial = path.with_name(f".ordsel-{secrets.token_hex(8)}.partial")
    try:
        partial.touch(path.stat().st_mode if path.exists() else mode, exist_ok=False)
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
