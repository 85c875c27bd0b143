"""The files that commands write, and the names that they take from files."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ordsel.core.files import replacing
from ordsel_server.cli.failures import USAGE, Failure

STANDARD_STREAM = Path("-")


def name_of(file: Path) -> str:
    """`Wine 2024.csv.gz` gives `Wine-2024`."""
    stem = Path(file.name.removesuffix(".gz")).stem
    return re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")[:100] or "data"


@contextmanager
def rereadable(file: Path) -> Iterator[Path]:
    """The file or, for `-` or a pipe, a copy of what comes through."""
    if file != STANDARD_STREAM and file.is_file():
        yield file
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "data")
        with (
            copy.open("wb") as to,
            sys.stdin.buffer if file == STANDARD_STREAM else file.open("rb") as pipe,
        ):
            shutil.copyfileobj(pipe, to)
        yield copy


@contextmanager
def atomic_output(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Nothing reaches `path`, or standard output for `-`, unless the block succeeds."""
    if path == STANDARD_STREAM or (path.exists() and not path.is_file()):
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            if path == STANDARD_STREAM:
                shutil.copyfileobj(file, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with path.open("wb") as device:
                    shutil.copyfileobj(file, device)
        return
    if not (folder := path.resolve().parent).is_dir():
        raise Failure(f"There is no folder {folder} to write to.", USAGE)
    with replacing(path, mode) as output:
        yield output
