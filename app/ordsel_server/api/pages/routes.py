import asyncio
from typing import Annotated, Any

from fastapi import Query, Request
from fastapi.responses import HTMLResponse

from ordsel.core.errors import Problem
from ordsel.features.example import example_row
from ordsel.model import FittedModel
from ordsel_server.api.pages import specs, wording
from ordsel_server.api.pages.commands import Commands
from ordsel_server.api.pages.rendering import page
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import ModelName, VersionInQuery, resource
from ordsel_server.api.v1.jobs import JobId, Wait
from ordsel_server.datasets.service import Datasets
from ordsel_server.evaluation import service as evaluations
from ordsel_server.evaluation.assessments import Assessments, AssessmentState
from ordsel_server.evaluation.schemas import Evaluation
from ordsel_server.jobs.schemas import ACTIVE, JobQuery
from ordsel_server.jobs.service import Jobs
from ordsel_server.registry.fitting.schemas import FitRequest
from ordsel_server.registry.schemas import VersionDescription
from ordsel_server.registry.service import Registry
from ordsel_server.registry.serving import Serving
from ordsel_server.registry.versions import Version
from ordsel_server.schemas import MAX_INTEGER, Paging

router = resource("Pages")

LISTED = 100
RECENT_JOBS = 8
RECENT_EVALUATIONS = 15
REFRESH_SECONDS = 2


@router.get("/", response_class=HTMLResponse)
def overview(
    request: Request,
    registry: Use[Registry],
    datasets: Use[Datasets],
    queue: Use[Jobs],
    offset: Annotated[int, Query(ge=0, le=MAX_INTEGER, description="How many to skip.")] = 0,
) -> HTMLResponse:
    """A page that shows how to start, and lists the models, datasets, evaluations and jobs."""
    paging = Paging(offset=offset, limit=LISTED)
    jobs: dict[str, Any] = {}
    for query in (
        JobQuery(status="running"),
        JobQuery(status="queued"),
        JobQuery(limit=RECENT_JOBS),
    ):
        jobs |= {job["id"]: job for job in queue.listing(query)["items"]}
    busy = any(job["finished_at"] is None for job in jobs.values())
    finished = JobQuery(kind=evaluations.KIND, status="succeeded", limit=RECENT_EVALUATIONS)
    return page(
        "overview.html",
        request.scope,
        str(REFRESH_SECONDS) if busy else None,
        models=registry.listing(paging),
        datasets=datasets.listing(paging),
        evaluations=queue.listing(finished)["items"],
        steps=Commands(request).first_steps(),
        jobs=list(jobs.values()),
        paging=paging,
    )


@router.get("/v1/jobs/{id}/report", response_class=HTMLResponse)
def job_report(id: JobId, request: Request, queue: Use[Jobs]) -> HTMLResponse:
    """A self-contained page with an evaluation's winner and leaderboard.

    For a job that has not succeeded, or is of another kind, it shows the progress or the error.
    """
    job = queue.get(id)
    if job.kind != evaluations.KIND or job.result is None:
        refresh = str(REFRESH_SECONDS) if job.status in ACTIVE else None
        return page("job.html", request.scope, refresh, job=job, warnings=job.warnings)
    evaluation = Evaluation.model_validate(job.result)
    best = wording.own_entry(evaluation)
    return page(
        "evaluation.html",
        request.scope,
        job=job,
        warnings=job.warnings,
        classes=evaluation.classes,
        ordered=evaluation.ordered,
        members=specs.members(best.method or {}),
        evaluation=evaluation,
        validation=evaluation,
        quality=best,
        metric=evaluation.metric,
    )


@router.get("/v1/models/{name}/report", response_class=HTMLResponse)
async def report(
    name: ModelName,
    request: Request,
    registry: Use[Registry],
    serving: Use[Serving],
    assessments: Use[Assessments],
    version: VersionInQuery = None,
    wait: Wait = 20,
    again: Annotated[bool, Query(description="Repeat a cross-validation that failed.")] = False,
) -> HTMLResponse:
    """A self-contained page on what was fitted and how good it is, beside simple baselines.

    The first call starts a cross-validation, whose results are stored with the version. If it
    takes longer than `wait`, the page shows its progress and has a `Refresh` header.
    """
    about, versions = await asyncio.to_thread(_describe, registry, name, version)
    stored = await serving.find(name, about.version)
    state = await assessments.get(stored, wait, again)
    prediction = await _prediction(request, serving, about)
    return await asyncio.to_thread(_report, request, about, versions, state, prediction)


@router.get("/v1/models/{name}/request", response_class=HTMLResponse)
async def example_request(
    name: ModelName,
    request: Request,
    registry: Use[Registry],
    serving: Use[Serving],
    version: VersionInQuery = None,
) -> HTMLResponse:
    """A page with a `curl` command that asks the model about a made-up row."""
    about, _ = await asyncio.to_thread(_describe, registry, name, version)
    prediction = await _prediction(request, serving, about)
    return page("request.html", request.scope, about=about, prediction=prediction)


def _describe(
    registry: Registry, name: str, number: int | None
) -> tuple[VersionDescription, list[int]]:
    model = registry.describe(name)
    return registry.describe_version(name, number) if number else model, model.versions


async def _prediction(
    request: Request, serving: Serving, about: VersionDescription
) -> str | Problem:
    """A command that asks this version about a row, or why it cannot be asked."""

    async def command(_: Version, model: FittedModel) -> str:
        row = example_row(model.encoder, about.dataset.rows)
        return Commands(request).predict(about.name, row, None if about.live else about.version)

    try:
        return await serving.use(about.name, about.version, command)
    except Problem as problem:
        return problem


def _report(
    request: Request,
    about: VersionDescription,
    versions: list[int],
    state: AssessmentState,
    prediction: str | Problem,
) -> HTMLResponse:
    refresh = f"1; url=?version={about.version}&wait={REFRESH_SECONDS}"
    # As validated, since an imported description may leave out defaults.
    fit, assessment = FitRequest.model_validate(about.request), state.assessment
    evaluation = assessment and wording.with_own_figures(assessment.evaluation, about)
    method = fit.method.model_dump(mode="json")
    if about.python and not about.search:
        method = {"pool": [{"kind": one["kind"]} for one in dict(about).get("members", ())]}
    ranked = evaluation or about.search or about.held_out
    return page(
        "report.html",
        request.scope,
        refresh if state.running else None,
        about=about,
        extra=about.model_extra,
        fit=fit,
        versions=versions,
        state=state,
        assessment=assessment,
        prediction=prediction,
        warnings=assessment and assessment.warnings,
        classes=about.classes,
        ordered=about.ordered,
        members=specs.members(method),
        evaluation=evaluation,
        validation=about.validation or evaluation,
        quality=wording.own_entry(evaluation) if evaluation else about.held_out,
        metric=(ranked and ranked.metric) or "accuracy",
    )
