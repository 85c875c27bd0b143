"""What a worker process does before its first task, so that the task does not wait."""

import gc

from numba.core import event

# A task arrives as a pickle, which would import its module only then.
import ordsel_server.evaluation.scoring
import ordsel_server.prediction.batch.service
import ordsel_server.prediction.rows
import ordsel_server.prediction.service
import ordsel_server.registry.transfer.service  # noqa: F401
from ordsel import kernels
from ordsel.exporting.description import libraries
from ordsel_server.jobs.fork_server import ForkServer


def warm_worker() -> None:
    kernels.warm()
    libraries()
    gc.freeze()


def start_fork_server() -> ForkServer:
    """Call it before this process uses a table, or has a connection or a pool of threads."""
    return ForkServer(_warm_from_cache)


def _warm_from_cache() -> bool:
    """Compiling takes many seconds, so it is left until the server can answer its probes."""
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            warm_worker()
    except _NotCached:
        return False
    finally:
        # A collection writes to the objects that it visits, and their pages would be copied.
        gc.freeze()
    return True


class _NotCached(Exception):
    pass


class _RefuseToCompile(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        raise _NotCached

    def on_end(self, _: object) -> None:
        pass


def dask_setup(worker: object) -> None:
    """Called by `dask worker --preload ordsel_server.warmup`."""
    warm_worker()
