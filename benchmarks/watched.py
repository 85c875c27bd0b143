"""A server with given settings, whose processes can be measured or killed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks import servers


@contextmanager
def ordsel(folder: Path, **settings: Any) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    port = servers.free_port()
    variables = [f"ORDSEL_{name.upper()}={value}" for name, value in settings.items()]
    options = ["--host", "127.0.0.1", "--port", str(port), "--data-dir", str(folder / "data")]
    command = ["env", *variables, sys.executable, "-m", "app.cli", "serve", *options]
    before = set(psutil.Process().children())
    with servers.running(command, port, "/readyz", folder) as client:
        (server,) = set(psutil.Process().children()) - before
        yield client, server


def megabytes(server: psutil.Process) -> float:
    """The resident memory of a server and all its descendants. Shared pages count in each."""
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6
