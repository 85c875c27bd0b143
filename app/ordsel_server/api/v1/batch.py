import asyncio
from typing import Annotated

from fastapi import Body, Query, Request, Response
from fastapi.responses import JSONResponse

from ordsel.core.errors import Invalid
from ordsel_server import demo
from ordsel_server.api.parts import Use
from ordsel_server.api.replies import Download
from ordsel_server.api.routing import FILE, ModelName, examples, resource
from ordsel_server.api.v1.job_replies import BatchJob, starts
from ordsel_server.api.v1.jobs import JobId, Submit
from ordsel_server.errors import NotFound
from ordsel_server.prediction.batch.download import MEDIA_TYPES, Format, content
from ordsel_server.prediction.batch.schemas import BatchRequest, BatchResult
from ordsel_server.prediction.batch.service import KIND, Batches
from ordsel_server.schemas import VersionNumber
from ordsel_server.storage.storage import Storage

router = resource("Batch")

_RESULTS = {kind: {"schema": FILE} for kind in MEDIA_TYPES.values()}
_RESULTS["application/json"] = {"schema": {"type": "object"}}


@router.post("/v1/models/{name}/batch", **starts(BatchJob))
async def batch(
    name: ModelName,
    body: Annotated[BatchRequest, Body(openapi_examples=examples(demo={"dataset": demo.DATASET}))],
    submission: Submit,
    batches: Use[Batches],
    version: Annotated[VersionNumber | None, Query(description="As in the body.")] = None,
) -> Response:
    """Answer every row of a dataset. The reply is a job, whose `result.download` has the file."""
    if version and body.version and version != body.version:
        raise Invalid("The query and the body name different versions. Give `version` once.")
    body.version = body.version or version
    idempotency = submission.idempotency(body.model_dump_json())
    return await submission.reply(await batches.submit(name, body, idempotency))


@router.get("/v1/jobs/{id}/result", response_class=Response, responses={200: {"content": _RESULTS}})
async def download_result(
    id: JobId,
    request: Request,
    batches: Use[Batches],
    storage: Use[Storage],
    format: Annotated[
        Format | None, Query(description="By default CSV, or Parquet if `Accept` names it.")
    ] = None,
) -> Response:
    """A batch's answers, which are kept as long as its job. Any other job's `result`, as JSON."""
    job = await asyncio.to_thread(batches.finished, id)
    if job.kind != KIND:
        if format not in (None, "json"):
            raise NotFound(f"The job {id} is no batch, so its result is only JSON.")
        return JSONResponse(job.result)
    format = format or ("parquet" if "parquet" in request.headers.get("accept", "") else "csv")
    result = BatchResult.model_validate(job.result)
    parts = content(storage.files, result, job.warnings, format)
    await asyncio.to_thread(next, parts)
    return Download(parts, f"{result.model}-{id}.{format}", MEDIA_TYPES[format], result.version)


@router.delete("/v1/jobs/{id}/result", status_code=204)
def delete_result(id: JobId, batches: Use[Batches]) -> None:
    """Delete a batch's answers before their job is forgotten. Other jobs hold no file."""
    batches.delete_result(id)
