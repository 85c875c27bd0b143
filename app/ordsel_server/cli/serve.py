import logging
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from ordsel_server.cli.data import DEFAULT_DATA_DIR, DataDir

if TYPE_CHECKING:
    from fastapi import FastAPI

# The most that macOS grants.
OPEN_FILES = 10_240


def serve(
    host: Annotated[
        str, typer.Option(envvar="ORDSEL_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="ORDSEL_PORT", help="The port to listen on.")] = 8000,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    workers: Annotated[int, typer.Option(envvar="ORDSEL_WORKERS", help="Server processes.")] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", envvar="ORDSEL_DEMO", help="Fit two models on made-up data.")
    ] = False,
    root_path: Annotated[
        str, typer.Option(envvar="ORDSEL_ROOT_PATH", help="A proxy's path prefix, such as /ordsel.")
    ] = "",
) -> None:
    """Run the service."""
    import uvicorn

    from ordsel_server.api.connection import Connection
    from ordsel_server.api.guard import is_loopback
    from ordsel_server.api.keys import Keys
    from ordsel_server.monitoring import logs
    from ordsel_server.settings import Settings
    from ordsel_server.storage.storage import Storage

    # Server processes are started afresh, and read their settings from the environment.
    options = {"host": host, "port": port, "data_dir": data_dir, "workers": workers, "demo": demo}
    options["root_path"] = root_path
    os.environ.update({f"ORDSEL_{name.upper()}": str(value) for name, value in options.items()})
    settings = Settings()
    logs.configure(settings.log_level)
    with closing(Storage(settings)) as storage:
        key_file = storage.folder.root / "api-key"
        if not (is_loopback(host) or settings.api_key):
            Keys(storage.catalogue).ensure_one(key_file)
        if key_file.exists():
            logging.getLogger("ordsel").warning("The generated API key is in %s", key_file)
    _allow_open_files()
    uvicorn.run(
        f"{__name__}:server_process",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        lifespan="on",
        http=Connection,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=settings.drain_seconds,
        # Importing the libraries on a busy machine can take longer than the default allows.
        timeout_worker_healthcheck=60,
    )


def _allow_open_files() -> None:
    """Each connection is one, and the usual limit of 1,024 is below that on requests in hand."""
    import resource  # absent on Windows, where the client commands still run

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    if soft != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _import_scikit_learn() -> None:
    """By itself it would import pandas, if that is installed: 60 MB that a server never uses."""
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        import sklearn  # noqa: F401

        del sys.modules["pandas"]


def server_process() -> FastAPI:
    _import_scikit_learn()
    from ordsel_server.main import create_app
    from ordsel_server.warmup import start_fork_server

    # On macOS, the system's own libraries are unsafe after a fork.
    forks = start_fork_server() if sys.platform == "linux" else None
    if supervisor := multiprocessing.parent_process():

        def follow() -> None:
            # If the supervisor is killed, its orphans would keep the port from a new one.
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=follow, daemon=True).start()
    return create_app(forks=forks)
