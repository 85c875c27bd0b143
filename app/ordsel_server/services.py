"""The parts of a server process, wired together, and their start and stop."""

import asyncio
import gc
from contextlib import suppress
from functools import partial

from ordsel import kernels
from ordsel_server import demo
from ordsel_server.api.bodies import Bodies
from ordsel_server.api.guard import Guard
from ordsel_server.api.health import Readiness
from ordsel_server.api.middleware import Middleware
from ordsel_server.api.v1 import prediction
from ordsel_server.api.v2 import routes as v2
from ordsel_server.datasets.service import Datasets
from ordsel_server.datasets.uploads import Uploads
from ordsel_server.errors import DiskFull, Unavailable
from ordsel_server.evaluation import assessments
from ordsel_server.evaluation import service as evaluation
from ordsel_server.evaluation.scoring import Scoring
from ordsel_server.jobs.executors import Executors
from ordsel_server.jobs.fork_server import ForkServer
from ordsel_server.jobs.kinds import JobKind
from ordsel_server.jobs.periodic import PeriodicTasks
from ordsel_server.jobs.quota import Quota
from ordsel_server.jobs.runner import Runner
from ordsel_server.jobs.service import Jobs
from ordsel_server.jobs.worker_pool import WorkerPool
from ordsel_server.monitoring.logs import RequestLog
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.prediction.batch import service as batch
from ordsel_server.prediction.prevalence.service import Prevalences
from ordsel_server.prediction.service import Predictions
from ordsel_server.registry.cache import ModelCache
from ordsel_server.registry.fitting import service as fitting
from ordsel_server.registry.service import Registry
from ordsel_server.registry.serving import Serving, VersionIndex
from ordsel_server.registry.transfer import service as transfer
from ordsel_server.settings import Settings
from ordsel_server.storage.storage import Storage
from ordsel_server.storage.watcher import Watcher
from ordsel_server.warmup import warm_worker


class Services:
    def __init__(self, settings: Settings, forks: ForkServer | None = None) -> None:
        self.settings, self._forks = settings, forks
        self.readiness = Readiness()
        self.storage = storage = Storage(settings)
        catalogue, files = storage.catalogue, storage.files
        self.log = RequestLog(settings.log_level)
        self.metrics = metrics = Metrics(storage.leases)
        pool = partial(WorkerPool, warm_worker, settings.worker_priority, forks)
        self.executors = executors = Executors(settings, pool())
        self.cache = cache = ModelCache(files, settings.cache_bytes, metrics)
        self.index = index = VersionIndex(cache)
        guard = Guard(settings)
        self.watcher = watcher = Watcher(catalogue, guard.copy, index.copy)
        uploads = Uploads(storage, settings.max_uploads)

        self.jobs = jobs = Jobs(settings, catalogue, watcher, metrics)
        self.datasets = datasets = Datasets(storage, uploads, executors, settings.table_limits)
        self.serving = serving = Serving(index, cache, watcher, files, executors, metrics)
        self.registry = Registry(catalogue, watcher, index, cache)
        self.assessments = assessments.Assessments(storage, jobs)
        self.evaluations = evaluation.Evaluations(files, datasets, jobs)
        self.predictions = Predictions(serving, executors, metrics, self.assessments)
        self.prevalences = Prevalences(
            storage, datasets, serving, executors, metrics, self.assessments, self.predictions
        )
        self.scoring = Scoring(files, datasets, self.registry, serving, executors, metrics)
        self.fitting = fitting.Fitting(catalogue, files, datasets, jobs, cache)
        self.batches = batch.Batches(
            storage,
            datasets,
            serving,
            jobs,
            executors,
            metrics,
            self.assessments,
            settings.job_seconds,
        )
        self.transfer = transfer.Transfer(storage, uploads, serving, jobs, self.fitting)

        kinds: dict[str, JobKind] = {
            assessments.KIND: self.assessments,
            batch.KIND: self.batches,
            evaluation.KIND: self.evaluations,
            fitting.KIND: self.fitting,
            transfer.KIND: self.transfer,
        }
        self._workers = pool()
        self.runner = Runner(settings, storage, jobs, self._workers, kinds)
        self._periodic = PeriodicTasks()

        self.bodies = Bodies(settings, storage.leases.home)
        requests = Quota(settings.max_requests, "requests at once")
        shortcuts = [prediction.shortcut, *v2.shortcuts]
        self.middleware = Middleware(
            guard, watcher, requests, metrics, self.log, settings.idle_seconds, shortcuts
        )

    def by_type(self) -> dict[type, object]:
        """The parts that a route can ask for with `Use`."""
        return {type(part): part for name, part in vars(self).items() if not name.startswith("_")}

    def start(self) -> None:
        """Quick. Afterwards requests are answered, though the first may wait for their model."""
        self.watcher.poll()
        self.runner.start()
        every = self._periodic.every
        every(0.25, self.log.flush)
        every(0.25, self.runner.supervise)
        every(0.5, self.watcher.poll)
        every(1, self.recover)
        every(1, self.storage.sweep)
        every(1, self.retire_idle_workers)
        every(self.settings.lease_seconds / 4, self.storage.leases.renew)
        every(3600, self.jobs.forget_old)

    async def get_ready(self) -> None:
        await asyncio.to_thread(self._warm)
        if self.settings.demo:
            catalogue = self.storage.catalogue
            await demo.install(catalogue, self.datasets, self.registry, self.fitting, self.jobs)
        self._periodic.every(0.25, self.index.preload)
        self.readiness.set()
        # Only now, so that they neither slow the start nor compile the same kernels.
        if self.settings.warm_workers:
            self._workers.warm()
            self.executors.helpers.warm()

    def stop(self) -> None:
        self.runner.stop()
        self.executors.close()
        self._periodic.stop()
        self.cache.close()
        self.log.flush()
        self.storage.close()

    def recover(self) -> None:
        self.storage.leases.clear_dead(self.metrics.inherit)
        self.runner.recover()

    def retire_idle_workers(self) -> None:
        self._workers.retire_idle()
        self.executors.helpers.retire_idle()

    def _warm(self) -> None:
        # The compiler never gives its memory back, so a worker fills the cache and is ended. A
        # second has the fork server load that cache, so that the first job need not wait.
        for _ in range(2 if self._forks and not self._forks.started_warm else 0):
            with suppress(Unavailable), self._workers.lend() as worker:
                worker.wait_until_warm()
                worker.kill()
        kernels.warm()
        self.index.preload()
        with suppress(DiskFull):
            self.storage.catalogue.disk_reserve.require()
        # The libraries' objects never die, and each full collection would stall to visit them.
        gc.freeze()
