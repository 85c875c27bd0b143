from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from ordsel.core.errors import TooLarge
from ordsel.evaluation.conformal import Conformal
from ordsel.features.report import respelled
from ordsel.features.screening import reason_to_leave_out
from ordsel.model import FittedModel
from ordsel.tables.spelling import find_columns
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.datasets.service import Datasets
from ordsel_server.datasets.tables import scan
from ordsel_server.errors import Conflict, NotFound
from ordsel_server.evaluation.assessments import Assessments
from ordsel_server.jobs import store
from ordsel_server.jobs.executors import Executors
from ordsel_server.jobs.kinds import Commit, Finished, Idempotency, NewJob, Work
from ordsel_server.jobs.schemas import Job
from ordsel_server.jobs.service import Jobs
from ordsel_server.monitoring.metrics import Metrics
from ordsel_server.prediction.batch.schemas import BatchPayload, BatchRequest
from ordsel_server.prediction.batch.task import Scored, run_batch
from ordsel_server.prediction.call import choose_outputs
from ordsel_server.registry.serving import Serving
from ordsel_server.registry.versions import Version
from ordsel_server.storage import holds
from ordsel_server.storage.storage import Storage

KIND = "batch"
# Not a pool's competences: for millions of rows they would be gigabytes.
DEFAULT_OUTPUTS = ("labels", "probabilities", "sets")
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Batches:
    """Accepts batches, and is their `JobKind`."""

    run = staticmethod(run_batch)

    storage: Storage
    datasets: Datasets
    serving: Serving
    jobs: Jobs
    executors: Executors
    metrics: Metrics
    assessments: Assessments
    job_seconds: float

    async def submit(self, name: str, request: BatchRequest, once: Idempotency | None) -> Job:
        if earlier := await self.executors.in_thread(self.jobs.replay, once):
            return earlier

        async def act(version: Version, model: FittedModel) -> Job:
            conformal = model.conformal
            if conformal is None and (request.coverage or "sets" in (request.outputs or ())):
                conformal = await self.assessments.conformal(version, admin=True)
            return await self.executors.in_thread(
                self._submit, request, once, version, model, conformal
            )

        return await self.serving.use(name, request.version, act)

    def finished(self, id: str) -> Job:
        """The job, of any kind, if its result is there to be fetched."""
        with self.storage.catalogue.read() as db:
            return _finished(db, id)

    def delete_result(self, id: str) -> None:
        with self.storage.catalogue.write() as db:
            _finished(db, id)
            holds.release(db, store.result_holder(id))

    def prepare(self, work: Work, outcome: Scored) -> Commit:
        result = outcome.result

        def commit(db: sa.Connection) -> Finished:
            holds.publish(db, work.output, store.result_holder(work.id))
            self.metrics.drift(result.model, result.version, outcome.findings)
            return Finished(result.model_dump(mode="json"), outcome.warnings)

        return commit

    def _submit(
        self,
        request: BatchRequest,
        once: Idempotency | None,
        version: Version,
        model: FittedModel,
        conformal: Conformal | None,
    ) -> Job:
        usual = [name for name in model.default_outputs if name in DEFAULT_OUTPUTS]
        asked = request.outputs or usual
        outputs, coverage = choose_outputs(model, asked, True, request.coverage, conformal)
        dataset = self.datasets.get(request.dataset)
        if "reasons" in outputs:
            self._check_reasons(model, dataset.info.rows)
        names = {column.name: column for column in dataset.info.columns}
        features = find_columns(model.encoder.features, names, "features")
        model.encoder.check_stored(dataset.info)
        if request.id_column is not None:
            ids = find_columns([request.id_column], names, "id_column")
            if names[ids[0]].respelled:
                raise respelled(names[ids[0]], "identifiers must be exact", "id_column")
        else:
            exact = {name for name, column in names.items() if not column.respelled}
            others = exact - {*features, model.target.name}
            ids = self._identifiers(dataset, others) if request.identifiers else []
        payload = BatchPayload(
            version=version,
            dataset=dataset,
            outputs=list(outputs),
            coverage=coverage,
            numbered=request.identifiers,
            features=features,
            id_columns=ids,
        )
        new = NewJob(
            KIND,
            payload.model_dump(mode="json"),
            inputs=[dataset.file.key, version.file.key],
            model=version.model,
            version=lambda _: version.number,
            idempotency=once,
        )
        return self.jobs.submit(new)

    def _check_reasons(self, model: FittedModel, rows: int) -> None:
        """Or the job would be stopped after hours, with nothing to show."""
        if rows > (most := max(int(self.job_seconds / model.cost_of(["reasons"])), 1)):
            raise TooLarge(
                f"The dataset has {rows:,} rows, and in the time that a job may take this model "
                f"gives reasons for at most {most:,}. Use a smaller dataset, or raise "
                "ORDSEL_JOB_SECONDS.",
                code="too_many_rows",
            )

    def _identifiers(self, dataset: Dataset, among: set[str]) -> list[str]:
        """The first column that a fit would leave out as row identifiers."""
        names = [column.name for column in dataset.info.columns if column.name in among]
        with scan(self.storage.files, dataset, verify=False) as table:
            sample = table.head(SAMPLE_ROWS).select(pl.selectors.by_name(names)).collect()
        named = bool(dataset.info.reading.header_row)
        return [
            cells.name for cells in sample if reason_to_leave_out(cells, named) == "row identifiers"
        ][:1]


def _finished(db: sa.Connection, id: str) -> Job:
    job = store.get(db, id)
    if job.status != "succeeded":
        raise Conflict(f"The job {id} has no result: its status is {job.status}.", code="no_result")
    if job.kind == KIND and not holds.has_any(db, store.result_holder(id)):
        raise NotFound(
            f"The result of the job {id} was deleted. Run the batch again.", code="result_deleted"
        )
    return job
