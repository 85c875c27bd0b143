"""The job routes, and the reply of every route that starts a job."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Query, Request, Response
from pydantic import BaseModel

from ordsel_server import demo
from ordsel_server.api import problems
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import name_in_path, resource
from ordsel_server.api.v1 import job_replies
from ordsel_server.errors import Conflict, ProblemDetails
from ordsel_server.jobs.kinds import Idempotency
from ordsel_server.jobs.runner import Runner
from ordsel_server.jobs.schemas import ACTIVE, Job, JobQuery
from ordsel_server.jobs.service import Jobs
from ordsel_server.schemas import Page

router = resource("Jobs")

JobId = Annotated[str, name_in_path(demo.JOB)]
Wait = Annotated[float, Query(ge=0, le=86400, description="Seconds to wait for the job to end.")]


@dataclass(frozen=True)
class Submission:
    """What every route that starts a job takes from its request, and how it replies."""

    request: Request
    jobs: Use[Jobs]
    wait: Wait = 30
    idempotency_key: Annotated[
        str | None,
        Header(
            max_length=255, description="A retry with the same key gets the first request's job."
        ),
    ] = None

    def idempotency(self, body: str) -> Idempotency | None:
        caller, path = self.request.state.caller.id, self.request.url.path
        key = self.idempotency_key
        return Idempotency.of(caller, key, path + body) if key else None

    async def reply(self, job: Job) -> Response:
        job = _linked(await self.jobs.wait(job, self.wait), self.request)
        location = f"{self.request.scope.get('root_path', '')}/v1/jobs/{job.id}"
        if job.status == "cancelled":
            job.error = ProblemDetails.of(
                Conflict(f"The job {job.id} was cancelled.", code="job_cancelled")
            )
        if job.error:
            return problems.reply(job.error, Location=location)
        return _json(job, 202 if job.status in ACTIVE else 201, Location=location)


Submit = Annotated[Submission, Depends()]


@router.get("/v1/jobs", response_model=Page[job_replies.Job])
def list_jobs(query: Annotated[JobQuery, Query()], request: Request, jobs: Use[Jobs]) -> Response:
    """The jobs, newest first."""
    page = jobs.listing(query)
    items = [_linked(Job.model_validate(row), request) for row in page["items"]]
    return _json(Page[Job](items=items, total=page["total"]))


@router.get("/v1/jobs/{id}", response_model=job_replies.Job)
def get_job(id: JobId, request: Request, jobs: Use[Jobs]) -> Response:
    """A job's status and progress, and its result or error."""
    return _json(_linked(jobs.get(id), request))


@router.delete("/v1/jobs/{id}", response_model=job_replies.Job)
def cancel_job(id: JobId, request: Request, jobs: Use[Jobs], runner: Use[Runner]) -> Response:
    """Stop a job. One that has already ended is returned as it is."""
    job = jobs.cancel(id)
    if job.status == "cancelled":
        runner.supervise()
    return _json(_linked(job, request))


def _json(document: BaseModel, status: int = 200, **headers: str) -> Response:
    return Response(document.model_dump_json(), status, headers, "application/json")


def _linked(job: Job, request: Request) -> Job:
    """A batch's link is stored without the proxy's prefix, which may change."""
    if job.result and "download" in job.result:
        job.result["download"] = request.scope.get("root_path", "") + job.result["download"]
    return job
