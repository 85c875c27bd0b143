from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import ValidationError

from ordsel.core.errors import Invalid
from ordsel.tables import TableLimits, parse_json
from ordsel_server import demo
from ordsel_server.api import keys
from ordsel_server.api.bodies import Bodies, Buffer
from ordsel_server.api.negotiation import is_json
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import FILE_BODIES, ModelName, documented_body, resource
from ordsel_server.errors import invalid
from ordsel_server.prediction.prevalence.schemas import (
    DatasetRequest,
    Prevalence,
    PrevalenceQuery,
    PrevalenceRequest,
)
from ordsel_server.prediction.prevalence.service import Prevalences
from ordsel_server.prediction.prevalence.task import PrevalenceCall
from ordsel_server.prediction.service import INLINE_BYTES

router = resource("Prediction", keys.Scope.PREDICT)

_BODIES = {
    "application/json": {
        "schema": PrevalenceRequest.model_json_schema(),
        "example": {"dataset": demo.DATASET},
    },
    "text/csv": {"schema": {"type": "string"}, "example": demo.CSV},
    **FILE_BODIES,
}
_EITHER = (
    'The body needs either a dataset, as in {"dataset": "june"}, or at least one row, as in '
    '{"rows": [{"column": 1.5}]}.'
)


@router.post(
    "/v1/models/{name}/prevalence",
    response_model=Prevalence,
    openapi_extra=documented_body(_BODIES),
)
async def prevalence(
    name: ModelName,
    query: Annotated[PrevalenceQuery, Query()],
    request: Request,
    bodies: Use[Bodies],
    prevalences: Use[Prevalences],
) -> Response:
    """Estimate each class's share of a dataset, or of rows that are sent as JSON or as a file.

    The first call may have to cross-validate the version, which only an admin key can start.
    """
    caller, body = request.state.caller, bodies.open(request, "max_predict_bytes")
    with Buffer(bodies.buffers) as buffer:
        if not (chunks := await buffer.fill(body.content())):
            raise Invalid.at(_EITHER, field="rows", code="invalid_request")
        scratch = None if is_json(body.content_type, chunks[0]) else bodies.scratch
        # A longer body holds rows, and is parsed where that delays nobody.
        short = not scratch and buffer.size <= INLINE_BYTES
        if short and (dataset := _dataset_in(b"".join(chunks), bodies.limits)):
            reply = await prevalences.of_dataset(name, query, dataset, caller.admin)
        else:
            rest = (bodies.limits, caller.admin, caller.inspects, query, scratch)
            reply = await prevalences.of_rows(name, query, PrevalenceCall(chunks, *rest))
    return Response(reply, media_type="application/json")


def _dataset_in(content: bytes, limits: TableLimits) -> str | None:
    document = parse_json(content, limits)
    if not isinstance(document, dict) or ("dataset" in document) == bool(document.get("rows")):
        raise Invalid.at(_EITHER, field="rows", code="invalid_request")
    try:
        return DatasetRequest.model_validate(document).dataset if "dataset" in document else None
    except ValidationError as error:
        raise invalid(error.errors()) from error
