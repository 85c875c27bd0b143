from typing import Annotated

from fastapi import Query, Response

from ordsel_server.api.bodies import Bodies
from ordsel_server.api.parts import Use
from ordsel_server.api.replies import Download
from ordsel_server.api.routing import (
    FILE,
    FILE_BODIES,
    AnyName,
    ModelName,
    VersionInQuery,
    documented_body,
    resource,
)
from ordsel_server.api.v1.job_replies import FitJob, starts
from ordsel_server.api.v1.jobs import Submit
from ordsel_server.registry.transfer.service import Transfer

# Exports are for admin keys too: a selection model holds its DSEL rows.
router = resource("Models")

_MEDIA_TYPE = "application/octet-stream"


@router.get(
    "/v1/models/{name}/export",
    response_class=Response,
    responses={200: {"content": {_MEDIA_TYPE: {"schema": FILE}}}},
)
async def export_model(
    name: ModelName, transfer: Use[Transfer], version: VersionInQuery = None
) -> Response:
    """A version as one file, for another service to import. It may hold training rows."""
    found, size, content = await transfer.export(name, version)
    reply = Download(content, f"{name}.ordsel", _MEDIA_TYPE, found.number)
    reply.headers["Content-Length"] = str(size)
    return reply


@router.post(
    "/v1/models/{name}/import",
    openapi_extra=documented_body(FILE_BODIES),
    **starts(FitJob),
)
async def import_model(
    name: AnyName,
    submission: Submit,
    bodies: Use[Bodies],
    transfer: Use[Transfer],
    promote: Annotated[
        bool | None, Query(description="By default it goes live, unless that would break callers.")
    ] = None,
) -> Response:
    """Check an export and add it as a new version. The reply is a job, as for a fit."""
    content = bodies.open(submission.request, "max_upload_bytes").content()
    job = await transfer.receive(name, content, promote, submission.idempotency)
    return await submission.reply(job)
