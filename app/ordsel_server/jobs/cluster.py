"""A joblib backend that runs a job's tasks on a Dask cluster.

joblib's own fails tests/cluster/test_dask.py: it drops a learner's warnings, fails a job whose
scheduler restarts, and runs tasks on workers with other releases. It also waits for ever on a task
that Dask gives up, works locally when the cluster has one thread, and sends the training rows again
with each task.
"""

import io
import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase, SequentialBackend

from ordsel_server.errors import Outage, Unavailable
from ordsel_server.jobs import remote

CONNECT_SECONDS = 10
SHARED_BYTES = 1 << 20


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    logging.getLogger("distributed").handlers = logging.getLogger("ordsel").handlers
    with _explained():
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    with client:
        yield Cluster(client)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise Unavailable("Dask workers keep dying on it, perhaps for lack of memory.") from error
    except Exception as error:
        # A task's own errors come back as values, so this one is the cluster's.
        raise Outage(
            f"The Dask cluster failed ({type(error).__name__}). Check that ORDSEL_DASK_SCHEDULER "
            "can be reached, and that the scheduler and its workers have Ordsel installed."
        ) from error


class Cluster(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client
        self._sharing = threading.Lock()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        """At least two, or joblib would run the tasks here. With no worker, they wait for one."""
        with _explained():
            return max(2, int(sum(self._client.nthreads().values())))

    def get_nested_backend(self) -> tuple[Any, None]:
        return SequentialBackend(), None

    def start_call(self) -> None:
        self._shared: dict[int, tuple[Any, Any]] = {}
        # As many as joblib keeps in flight.
        self._senders = ThreadPoolExecutor(2 * self.effective_n_jobs(None), "dask")

    def stop_call(self) -> None:
        self._senders.shutdown(wait=False, cancel_futures=True)
        self._shared.clear()
        self.reset_batch_stats()

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Future[Any]:
        future = self._senders.submit(self._run, func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def _run(self, tasks: Callable[[], Any]) -> Any:
        pickler = _Pickler(pickled := io.BytesIO())
        pickler.dump(tasks)
        with _explained():
            arguments = (remote.releases(), pickled.getvalue(), *map(self._share, pickler.arrays))
            reply = self._client.submit(remote.run, *arguments, pure=False).result()
        outcome, notes = pickle.loads(reply)
        for message, category in notes:
            warnings.warn(message, category, stacklevel=1)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _share(self, array: Any) -> Any:
        """Sent once, as a task: unlike scattered data, that outlives the worker that holds it."""
        with self._sharing:
            if id(array) not in self._shared:
                # The array is kept so that no other gets its id.
                self._shared[id(array)] = array, self._client.submit(np.asarray, array, pure=False)
            return self._shared[id(array)][1]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sets large arrays aside."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.arrays: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is not np.ndarray or value.nbytes < SHARED_BYTES:
            return None
        self.arrays.append(value)
        return len(self.arrays) - 1
