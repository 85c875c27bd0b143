import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy.exc import OperationalError

from ordsel_server.errors import Unavailable
from ordsel_server.jobs import store
from ordsel_server.jobs.kinds import Idempotency, NewJob
from ordsel_server.jobs.schemas import ACTIVE, Job, JobQuery
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.settings import Settings
from ordsel_server.storage.catalogue import Catalogue
from ordsel_server.storage.watcher import Watcher

# Only for a job that another process runs; this process's own wake their waiters.
POLL_SECONDS = 0.2


class Jobs:
    """The queue, as those who submit to it see it. A `Runner` works through it."""

    def __init__(
        self, settings: Settings, catalogue: Catalogue, watcher: Watcher, metrics: Metrics
    ) -> None:
        self._settings = settings
        self._catalogue = catalogue
        self._watcher = watcher
        self._metrics = metrics
        self._waiters: list[tuple[str, Callable[[], object]]] = []
        # Released for each new job, to wake a runner's thread.
        self.queued = threading.Semaphore(0)

    def replay(self, idempotency: Idempotency | None) -> Job | None:
        with self._catalogue.read() as db:
            return store.replay(db, idempotency)

    def submit(self, new: NewJob) -> Job:
        with self._catalogue.write() as db:
            if earlier := store.replay(db, new.idempotency):
                return earlier
            if store.counts(db).get("queued", 0) >= (limit := self._settings.max_queued_jobs):
                raise Unavailable(
                    f"The queue is full, with {limit} jobs. Try again later.", code="queue_full"
                )
            job = store.add(db, new)
        self.queued.release()
        return job

    def get(self, id: str) -> Job:
        with self._catalogue.read() as db:
            # Another host may have run it.
            self._watcher.keep_up_with(db)
            return store.get(db, id)

    def listing(self, query: JobQuery) -> dict[str, Any]:
        return self._catalogue.page(store.listing(query), query)

    def counts(self) -> dict[str, int]:
        with self._catalogue.read() as db:
            return store.counts(db)

    def cancel(self, id: str) -> Job:
        with self._catalogue.write() as db:
            before = store.get(db, id)
            store.end(db, id, "cancelled")
            job = store.get(db, id)
        if before.status in ACTIVE:
            self._announce(job)
        return job

    async def wait(self, job: Job, seconds: float) -> Job:
        """The job once it has ended, or as it stands when the time is up."""
        deadline = time.monotonic() + seconds
        ended = asyncio.Event()
        waiter = (job.id, partial(asyncio.get_running_loop().call_soon_threadsafe, ended.set))
        self._waiters.append(waiter)
        try:
            while job.status in ACTIVE and seconds > 0:
                ended.clear()
                job = await asyncio.to_thread(self.get, job.id)
                seconds = deadline - time.monotonic()
                if job.status in ACTIVE:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(ended.wait(), min(seconds, POLL_SECONDS))
        except OperationalError, asyncio.CancelledError:
            # An outage, or the end of a drain. The job is accepted: the caller must learn its id.
            pass
        finally:
            self._waiters.remove(waiter)
        return job

    def forget_old(self) -> None:
        with self._catalogue.write() as db:
            store.forget(db, time.time() - self._settings.job_history_days * 86400)

    def attempt_ended(self, id: str) -> None:
        if (job := self.get(id)).status in ("succeeded", "failed"):
            self._announce(job)

    def _announce(self, job: Job) -> None:
        self._metrics.add(("jobs_finished", job.kind, job.status))
        fields = job.model_dump(include={"kind", "status", "model", "version", "attempts"})
        logging.getLogger("ordsel").info("job", extra={"fields": {"job": job.id, **fields}})
        for id, wake in self._waiters[:]:
            if id == job.id:
                wake()
