"""Every error as one kind of reply, but for those of the Open Inference Protocol."""

import asyncio
import logging
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from ordsel.core.errors import Problem
from ordsel_server.errors import ProblemDetails, SignIn, TooSlow, Unavailable, invalid
from ordsel_server.storage.outages import as_problem

MEDIA_TYPE = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_BASIC = {"WWW-Authenticate": 'Basic realm="Ordsel", charset="UTF-8"'}
_MEANINGS = {
    401: "The key is absent, unknown or revoked.",
    403: "The key's scope, or a caller without a key, may not do this.",
    404: "No such name.",
    408: "The body arrived too slowly.",
    409: "It conflicts with what is stored.",
    413: "Over a limit.",
    422: "Invalid content.",
    429: "Over the key's rate. See `Retry-After`.",
    503: "Overloaded, or storage is out of reach. See `Retry-After`.",
    507: "Storage is full.",
}
# The schema is in the OpenAPI document as that of a job's `error`.
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
    }
    for status, meaning in _MEANINGS.items()
}


def reply(details: ProblemDetails, **headers: str) -> Response:
    body = details.model_dump_json(exclude_none=True)
    return Response(body, details.status, _HEADERS.get(details.status, {}) | headers, MEDIA_TYPE)


def _reply_on(scope: Scope, details: ProblemDetails, **headers: str) -> Response:
    """Under /v2, the protocol's own shape, and its status for bad content."""
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    if not f"{path}/".startswith("/v2/"):
        return reply(details, **headers)
    status = 400 if details.status == 422 else details.status
    return JSONResponse({"error": details.detail}, status, _HEADERS.get(status, {}) | headers)


def reply_to(error: BaseException, scope: Scope, request_id: str) -> Response:
    if isinstance(error, ClientDisconnect):
        error = TooSlow("The connection closed before the body was complete.")
    elif isinstance(error, asyncio.CancelledError):
        error = Unavailable("The server stopped before it could answer. Try again shortly.")
    problem = as_problem(error)
    if problem is None:
        fields = {"fields": {"request_id": request_id}}
        logging.getLogger("ordsel").error("A request failed", exc_info=error, extra=fields)
        problem = Problem(f"{Problem.detail} Look for {request_id}.")
    headers = _BASIC if isinstance(problem, SignIn) else {}
    return _reply_on(scope, ProblemDetails.of(problem), **headers)


async def on_invalid(request: Request, error: RequestValidationError) -> Response:
    # The first step of each path says only "body", "query" or "path".
    faults = [fault | {"loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()]
    return _reply_on(request.scope, ProblemDetails.of(invalid(faults)))


async def on_unrouted(request: Request, error: HTTPException) -> Response:
    detail = f"There is no {request.method} {request.scope['path'][:200]}. See /docs for what is."
    details = ProblemDetails.of_status(error.status_code, detail, error.detail)
    return _reply_on(request.scope, details, **(error.headers or {}))
