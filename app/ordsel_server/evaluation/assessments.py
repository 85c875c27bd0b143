"""A version is cross-validated when it is first needed, so that no fit waits for that."""

import asyncio
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import sqlalchemy as sa

from ordsel.core.errors import Invalid
from ordsel.evaluation.conformal import Conformal
from ordsel.evaluation.prevalence.quantifier import Quantifier
from ordsel_server.datasets import store as datasets
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.errors import Conflict, Unavailable
from ordsel_server.evaluation.schemas import Assessment, EvaluationRequest
from ordsel_server.evaluation.service import inputs_of, make_payload
from ordsel_server.evaluation.task import run_assessment
from ordsel_server.jobs import store as job_store
from ordsel_server.jobs.kinds import Commit, Finished, Idempotency, NewJob, Work
from ordsel_server.jobs.schemas import ACTIVE, Job
from ordsel_server.jobs.service import Jobs
from ordsel_server.registry import store as registry
from ordsel_server.registry.fitting.schemas import Learning
from ordsel_server.registry.schemas import Description
from ordsel_server.registry.versions import Version
from ordsel_server.storage.schema import jobs, versions
from ordsel_server.storage.storage import Storage

KIND = "assessment"
# How long a prediction waits for its sets.
SETS_WAIT = 30
KEPT_CONFORMALS = 1024
FITTED_IN_PYTHON = (
    "This version was fitted in Python, so the service cannot cross-validate it. Score it on a "
    "dataset, or export it again with held-out rows as X and y."
)


@dataclass(frozen=True)
class AssessmentState:
    """A version's assessment, or else its job, or why it cannot have one."""

    assessment: Assessment | None = None
    job: Job | None = None
    obstacle: str | None = None

    @property
    def running(self) -> bool:
        return self.job is not None and self.job.status in ACTIVE


class Assessments:
    """Finds or starts a version's assessment, and is its `JobKind`."""

    run = staticmethod(run_assessment)

    def __init__(self, storage: Storage, jobs: Jobs) -> None:
        self._storage = storage
        self._jobs = jobs
        self._conformals: dict[Version, Conformal] = {}

    async def get(
        self, version: Version, wait: float, again: bool = False, needed: str = "thresholds"
    ) -> AssessmentState:
        """The first call starts the job. One that failed is only repeated if asked `again`.

        An assessment of format 1 is made anew if it lacks the `needed` field.
        """
        state = await asyncio.to_thread(self._start, version, again, needed)
        if state.job and state.running:
            await self._jobs.wait(state.job, wait)
            state = await asyncio.to_thread(self._find, version, needed)
        return state

    async def conformal(self, version: Version, admin: bool) -> Conformal:
        """For a version that was fitted without sets."""
        if version not in self._conformals:
            conformal = await self._conformal(version, admin)
            if len(self._conformals) >= KEPT_CONFORMALS:
                del self._conformals[next(iter(self._conformals))]
            self._conformals[version] = conformal
        return self._conformals[version]

    async def _conformal(self, version: Version, admin: bool) -> Conformal:
        state = await self._for_caller(version, admin, SETS_WAIT, "thresholds")
        if found := state.assessment:
            steps = len(found.thresholds)
            return Conformal(
                ordered=found.evaluation.ordered,
                thresholds=np.array(found.thresholds),
                coverages=np.arange(1, steps + 1) / steps,
            )
        _check_ended(state, version, "sets", code="sets_pending")
        message, cause = _why_none(state, version, "sets")
        remedy = f'{cause} A fit with "coverage": 0.9 in its request always has them.'
        raise Invalid.at(message, remedy, field="coverage", code="sets_unavailable")

    async def quantifier(self, version: Version, admin: bool, wait: float) -> Quantifier:
        """For a version whose fit held no rows out."""
        state = await self._for_caller(version, admin, wait, "quantifier")
        if state.assessment and (fields := state.assessment.quantifier):
            return await asyncio.to_thread(Quantifier.from_json, fields)
        _check_ended(state, version, "prevalence", code="prevalence_pending")
        message, remedy = _why_none(state, version, "prevalence")
        if admin:
            remedy += " Or name as `labelled` a dataset of labelled rows that are new to it."
        raise Invalid.at(message, remedy, field="labelled", code="prevalence_unavailable")

    async def _for_caller(
        self, version: Version, admin: bool, wait: float, needed: str
    ) -> AssessmentState:
        """Only an admin may start a job."""
        if admin:
            return await self.get(version, wait, needed=needed)
        return await asyncio.to_thread(self._find, version, needed)

    def prepare(self, work: Work, outcome: Assessment) -> Commit:
        def commit(db: sa.Connection) -> Finished:
            # No row matches if the version was deleted meanwhile.
            own = sa.update(versions).where(versions.c.file == work.payload["file"])
            db.execute(own.values(assessment=outcome.model_dump(mode="json")))
            return Finished({"model": work.model, "version": work.version}, outcome.warnings)

        return commit

    def _find(self, version: Version, needed: str) -> AssessmentState:
        with self._storage.catalogue.read() as db:
            # The job first: once it has succeeded, its assessment is there to be read.
            last = _last_job(db, version)
            own = versions.c.file == version.file.key
            stored = db.scalar(sa.select(versions.c.assessment).where(own))
        if stored and stored.get(needed):
            return AssessmentState(Assessment.model_validate(stored))
        if last and last.status == "cancelled":
            return AssessmentState(job=last, obstacle="Its cross-validation was cancelled.")
        if last and last.error:
            return AssessmentState(
                job=last, obstacle=f"Its cross-validation failed. {last.error.detail}"
            )
        return AssessmentState(job=last)

    def _start(self, version: Version, again: bool, needed: str) -> AssessmentState:
        state = self._find(version, needed)
        if state.assessment or state.running or (state.obstacle and not again):
            return state
        with self._storage.catalogue.read() as db:
            about = registry.describe(db, version.model, version.number)
        if about.python:
            return AssessmentState(obstacle=FITTED_IN_PYTHON)
        find = partial(self._dataset, about)
        try:
            payload = make_payload(_request_of(about), find, self._storage.files)
        except (Conflict, Invalid) as problem:
            return AssessmentState(obstacle=problem.detail)
        # The figures must be those of columns that are read as the version reads them.
        payload.plan.traits = {name: one.traits for name, one in (about.encodings or {}).items()}
        # Visitors who come at once make the same id, and so share one job.
        tries = int(state.job.id.rpartition("-")[2]) if state.job else 0
        id = f"{version.file.key}-{tries + 1}"
        new = NewJob(
            KIND,
            {
                "order": payload.model_dump(mode="json"),
                "file": version.file.key,
                "version": asdict(version),
            },
            [*inputs_of(payload), version.file.key],
            model=version.model,
            version=lambda _: version.number,
            idempotency=Idempotency.of(KIND, id, ""),
            id=id,
        )
        return AssessmentState(job=self._jobs.submit(new))

    def _dataset(self, about: Description, name: str) -> Dataset:
        """The dataset, if it still is what the version was fitted on."""
        with self._storage.catalogue.read() as db:
            dataset = datasets.find(db, name)
        if dataset and dataset.file.checksum in about.checksums:
            return dataset
        fate = "replaced since the fit" if dataset else "deleted, or was never on this service"
        raise Conflict(
            f"The dataset {name!r} has been {fate}, so this version cannot be cross-validated. "
            "Upload the same file under that name."
        )


def _check_ended(state: AssessmentState, version: Version, wanted: str, code: str) -> None:
    if state.job and state.running:
        raise Unavailable(
            f"The job {state.job.id} is still cross-validating {version}, for the held-out "
            f"probabilities that its {wanted} will come from. Try again when it has ended.",
            code=code,
        )


def _why_none(state: AssessmentState, version: Version, wanted: str) -> tuple[str, str]:
    message = f"Held-out probabilities are needed for {wanted}, and {version} has none"
    when = f"when an admin key first asks for {wanted}, or opens the report"
    return message, state.obstacle or f"They are made {when}."


def _request_of(about: Description) -> EvaluationRequest:
    fields = {name: value for name, value in about.request.items() if name in Learning.model_fields}
    own = {"methods": [about.request["method"]], "metric": about.search and about.search.metric}
    # Whatever would be chosen today, the version has these features.
    return EvaluationRequest.model_validate(fields | own | {"features": about.features})


def _last_job(db: sa.Connection, version: Version) -> Job | None:
    own = (jobs.c.model == version.model) & jobs.c.id.startswith(f"{version.file.key}-")
    id = db.scalar(sa.select(jobs.c.id).where(own).order_by(jobs.c.created_at.desc()).limit(1))
    return job_store.get(db, id) if id else None
