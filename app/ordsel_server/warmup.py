"""What a worker process does before its first task, so that the task does not wait."""

import gc

# A task arrives as a pickle, which would import its module only then.
import ordsel_server.evaluation.scoring
import ordsel_server.prediction.batch.service
import ordsel_server.prediction.rows
import ordsel_server.prediction.service
import ordsel_server.registry.transfer.service  # noqa: F401
from ordsel import kernels
from ordsel.exporting.description import libraries


def warm_worker() -> None:
    kernels.warm()
    libraries()
    gc.freeze()


def dask_setup(worker: object) -> None:
    """Called by `dask worker --preload ordsel_server.warmup`."""
    warm_worker()
