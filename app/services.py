"""The parts of a server process, wired together, and their start and stop."""

import gc
from contextlib import suppress

from app.access.guard import Guard
from app.batch import service as batch
from app.chores import Chores
from app.datasets.service import Datasets
from app.errors import DiskFull
from app.evaluation import assessments
from app.evaluation import service as evaluation
from app.fitting import service as fitting
from app.fitting.description import libraries
from app.jobs.service import Jobs
from app.monitoring.logs import RequestLog
from app.monitoring.metrics import Metrics
from app.prediction.service import Predictions
from app.registry.service import Registry
from app.registry.serving import Serving
from app.scoring.service import Scoring
from app.settings import Settings
from app.storage.intake import Intake
from app.storage.storage import Storage
from app.transfer import service as transfer
from app.workers.lanes import Lanes
from app.workers.quota import Quota
from models import kernels


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.table_limits
        self.ready = False
        self.storage = storage = Storage(settings)
        self.log = RequestLog(settings.log_level)
        self.metrics = metrics = Metrics(storage.presence)
        self.guard = Guard(settings)
        self.requests = Quota(settings.max_requests, "requests at once")
        self.buffers = Quota(settings.max_buffered_bytes, "bytes of requests in memory")
        self.lanes = lanes = Lanes(settings, warm_worker)
        self.jobs = jobs = Jobs(settings, storage, metrics, warm_worker)
        intake = Intake(storage, settings.max_uploads)
        self.datasets = datasets = Datasets(settings, storage, intake, lanes)
        self.serving = serving = Serving(storage, lanes, metrics, settings.cache_bytes)
        self.registry = Registry(storage, serving)
        self.assessments = jobs.kinds[assessments.KIND] = assessments.Assessments(storage, jobs)
        self.evaluations = evaluation.Evaluations(storage.files, datasets, jobs)
        jobs.kinds[evaluation.KIND] = self.evaluations
        self.predictions = Predictions(serving, lanes, metrics, self.assessments)
        self.scoring = Scoring(storage.files, datasets, self.registry, serving, lanes)
        self.fitting = fitting.Fitting(storage, datasets, jobs, serving.cache)
        jobs.kinds[fitting.KIND] = self.fitting
        self.batches = batch.Batches(storage, datasets, serving, jobs, lanes, self.assessments)
        self.transfer = transfer.Transfer(storage, intake, serving, jobs, self.fitting)
        jobs.kinds |= {batch.KIND: self.batches, transfer.KIND: self.transfer}
        storage.watcher.copies += [self.guard.copy, serving.copy]
        self._chores = Chores()

    def start(self) -> None:
        """Quick. Afterwards requests are answered, though the first may wait for their model."""
        self.storage.watcher.poll()
        self.jobs.runner.start()
        every = self._chores.every
        every(0.25, self.log.flush)
        every(0.25, self.jobs.runner.supervise)
        every(0.5, self.storage.watcher.poll)
        every(1, self.recover)
        every(1, self.storage.sweep)
        every(self.settings.lease_seconds / 4, self.storage.presence.renew)
        every(3600, self.jobs.forget_old)

    def warm(self) -> None:
        kernels.warm()
        self.serving.tend()
        with suppress(DiskFull):
            self.storage.catalogue.headroom.require()
        # The libraries' objects never die, and each full collection would stall to visit them.
        gc.freeze()

    def declare_ready(self) -> None:
        self._chores.every(0.25, self.serving.tend)
        self.ready = True
        # Only now, so that they neither slow the start nor compile the same kernels.
        if self.settings.warm_workers:
            self.jobs.workers.warm()
            self.lanes.helpers.warm()

    def stop(self) -> None:
        self.jobs.runner.stop()
        self.lanes.close()
        self._chores.stop()
        self.log.flush()
        self.storage.close()

    def recover(self) -> None:
        self.storage.presence.bury_dead(self.metrics.inherit)
        self.jobs.runner.recover()


def warm_worker() -> None:
    """A worker's first call. Importing this module has loaded all that its tasks need."""
    kernels.warm()
    libraries()
    gc.freeze()
