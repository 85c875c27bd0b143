"""Takes jobs from the catalogue, runs them in worker processes and watches over them."""

import logging
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from ordsel.core.errors import Problem, TooLarge
from ordsel_server.errors import Outage, Unavailable
from ordsel_server.jobs import memory, store
from ordsel_server.jobs.kinds import JobKind, Work, perform
from ordsel_server.jobs.periodic import attempt
from ordsel_server.jobs.service import Jobs
from ordsel_server.jobs.worker_pool import Worker, WorkerPool
from ordsel_server.settings import Settings
from ordsel_server.storage.catalogue import Row
from ordsel_server.storage.outages import as_problem
from ordsel_server.storage.storage import Storage

log = logging.getLogger("ordsel")

POLL_SECONDS = 0.5
# A job seldom causes an outage or its server's death, so it survives more of those than crashes.
INTERRUPTIONS_PER_CRASH = 4
LONGEST_PAUSE = 60


@dataclass
class Attempt:
    job: Row
    worker: Worker | None = None
    started: float | None = None
    progress: float = 0.0
    over_limit: Problem | None = None
    # The marks of the jobs that it was stopped to leave memory for.
    yields_to: Collection[Path] = ()


class Runner:
    def __init__(
        self,
        settings: Settings,
        storage: Storage,
        jobs: Jobs,
        workers: WorkerPool,
        kinds: Mapping[str, JobKind],
    ) -> None:
        self._settings = settings
        self._storage = storage
        self._catalogue = storage.catalogue
        self._jobs = jobs
        self._workers = workers
        self.kinds = kinds
        # The rest is for the server: Kubernetes kills a whole container that passes its limit.
        share = max(memory.total() * 3 // 4, settings.job_memory_bytes or 0)
        self._total_memory = settings.total_job_memory_bytes or share
        self._job_memory = min(settings.job_memory_bytes or self._total_memory, self._total_memory)
        self._most_attempts = settings.job_attempts * INTERRUPTIONS_PER_CRASH
        self._attempts: dict[str, Attempt] = {}
        # Keeps `recover` from taking a job for dropped between its claim and its entry above.
        self._claiming = threading.Lock()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._serve, name="job", daemon=True)
            for _ in range(settings.job_workers)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Running jobs go back to the queue."""
        self._stopping.set()
        self._jobs.queued.release(len(self._threads))
        self._workers.close()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()

    def supervise(self) -> None:
        """Enforce limits and cancellations, and record progress."""
        for running in list(self._attempts.values()):
            if (worker := running.worker) is None:
                continue
            size = memory.resident(worker.pid)
            running.over_limit = running.over_limit or self._over_limit(running, size)
            running.yields_to = running.yields_to or self._crowded(running, size)
            if running.over_limit or running.yields_to or not self._is_current(running):
                worker.kill()
            elif worker.progress != running.progress:
                running.progress = worker.progress
                with self._catalogue.write() as db:
                    if store.is_current(db, running.job):
                        store.update(db, running.job["id"], progress=running.progress)

    def recover(self) -> None:
        """Queue again the jobs of dead servers."""
        with self._catalogue.read() as db:
            if not store.orphans(db, self._storage.leases.id, list(self._attempts)):
                return
        with self._claiming, self._catalogue.write() as db:
            for job in store.orphans(db, self._storage.leases.id, list(self._attempts)):
                if job["attempts"] < self._most_attempts:
                    store.requeue(db, job["id"])
                else:
                    cause = f"The server died or lost the job in all {job['attempts']} attempts."
                    store.fail(
                        db, job["id"], Unavailable(f"{cause} Try less data.", code="job_crashed")
                    )
        self._jobs.queued.release()

    def _serve(self) -> None:
        fine = True
        while not self._stopping.is_set():
            fine = attempt(self._work_through_queue, quietly=not fine)
            self._jobs.queued.acquire(timeout=POLL_SECONDS)

    def _work_through_queue(self) -> None:
        while not self._stopping.is_set() and (running := self._claim()):
            try:
                self._run(running)
            except Exception as error:
                if running.yields_to and not running.over_limit:
                    self._wait_for_memory(running)
                else:
                    self._retry_or_fail(running, error)
            finally:
                with self._claiming:
                    if self._attempts.get(running.job["id"]) is running:
                        del self._attempts[running.job["id"]]
            self._jobs.attempt_ended(running.job["id"])

    def _claim(self) -> Attempt | None:
        with self._catalogue.read() as db:
            if store.next_queued(db, self.kinds) is None:
                return None
        with self._claiming:
            with self._catalogue.write() as db:
                if (id := store.next_queued(db, self.kinds)) is None:
                    return None
                job = store.claim(db, id, self._storage.leases.enter(db))
            running = self._attempts[id] = Attempt(job)
        return running

    def _run(self, running: Attempt) -> None:
        job, storage = running.job, self._storage
        kind = self.kinds[job["kind"]]
        with storage.reserved() as output, storage.scratch() as scratch:
            fields = {name: job[name] for name in ("id", "payload", "model", "version")}
            work = Work(**fields, files=storage.files, output=output, scratch=scratch)
            with (
                self._workers.lend() as worker,
                memory.marked(scratch, job["created_at"], worker.pid),
            ):
                running.worker = worker
                try:
                    worker.wait_until_warm()
                    running.started = time.monotonic()
                    outcome = worker.call(perform, kind.run, work, self._settings.dask_scheduler)
                finally:
                    running.worker = None
            commit = kind.prepare(work, outcome)
            with self._catalogue.change() as db:
                if not store.is_current(db, job):
                    return
                if (done := commit(db)) is None:
                    store.requeue(db, job["id"])
                else:
                    warnings = list(dict.fromkeys([*job["warnings"], *done.warnings]))
                    ending = {"result": done.result, "warnings": warnings, "progress": 1}
                    store.end(db, job["id"], "succeeded", **ending)

    def _retry_or_fail(self, running: Attempt, error: Exception) -> None:
        job = running.job
        problem = running.over_limit or as_problem(error)
        if problem is None:
            log.error("A job failed", exc_info=error, extra={"fields": {"job": job["id"]}})
            problem = Problem()
        attempts, crashes = job["attempts"], job["crashes"] + (not isinstance(problem, Outage))
        again = attempts < self._most_attempts and crashes < self._settings.job_attempts
        if again and isinstance(problem, Outage):
            self._wait_out(job, problem)
        with self._catalogue.write() as db:
            if not store.is_current(db, job):
                return
            if not isinstance(problem, Unavailable):
                store.fail(db, job["id"], problem)
            elif self._stopping.is_set():
                store.requeue(db, job["id"], attempts=attempts - 1)
            elif again:
                store.requeue(db, job["id"], crashes=crashes)
            else:
                detail = f"The job failed in {attempts} attempts. {problem}"
                store.fail(db, job["id"], Unavailable(detail, code=problem.code or "job_crashed"))

    def _wait_out(self, job: Row, outage: Outage) -> None:
        """The job stays in hand meanwhile, or the next in the queue would fail the same way."""
        self._warn_of_wait(job, str(outage))
        self._stopping.wait(min(2 ** (job["attempts"] - 1), LONGEST_PAUSE))

    def _wait_for_memory(self, running: Attempt) -> None:
        """Until one of the earlier jobs ends. The attempt does not count: it was no fault."""
        job = running.job
        cause = f"Together with earlier jobs, it passed {self._total_memory:,} bytes of memory."
        self._warn_of_wait(job, cause)
        while all(map(Path.exists, running.yields_to)) and self._is_current(running):
            if self._stopping.wait(POLL_SECONDS):
                break
        with self._catalogue.write() as db:
            if store.is_current(db, job):
                store.requeue(db, job["id"], attempts=job["attempts"] - 1)

    def _warn_of_wait(self, job: Row, cause: str) -> None:
        warning = f"The job had to wait and run again. {cause}"
        with self._catalogue.write() as db:
            store.update(db, job["id"], warnings=list(dict.fromkeys([*job["warnings"], warning])))

    def _is_current(self, running: Attempt) -> bool:
        # While the catalogue is out of reach, the work goes on.
        with suppress(sa.exc.SQLAlchemyError), self._catalogue.read() as db:
            return store.is_current(db, running.job)
        return True

    def _crowded(self, running: Attempt, size: int) -> Collection[Path]:
        """The earlier jobs, if this one does not fit beside them. The earliest never waits."""
        earlier = memory.earlier_jobs(self._storage.leases.homes(), running.job["created_at"])
        return earlier if size + sum(earlier.values()) > self._total_memory else ()

    def _over_limit(self, running: Attempt, size: int) -> Problem | None:
        seconds = self._settings.job_seconds
        if running.started and time.monotonic() - running.started > seconds:
            limit, setting = f"time limit of {seconds:g} s", "JOB_SECONDS"
        elif size > self._job_memory:
            limit = f"memory limit of {self._job_memory:,} bytes"
            by_total = self._job_memory == self._settings.total_job_memory_bytes
            setting = "TOTAL_JOB_MEMORY_BYTES" if by_total else "JOB_MEMORY_BYTES"
        else:
            return None
        return TooLarge(
            f"The job was stopped at its {limit}. Use fewer rows or a lighter learner, "
            f"or raise ORDSEL_{setting}.",
            code="job_over_limit",
        )
