import inspect
from functools import cache
from typing import Annotated, Any

from fastapi import Body, Response
from pydantic import BaseModel, Field

from ordsel.catalogue import METHODS
from ordsel_server import demo
from ordsel_server.api.keys import Scope
from ordsel_server.api.parts import Use
from ordsel_server.api.routing import AnyName, examples, resource
from ordsel_server.api.v1.job_replies import FitJob, starts
from ordsel_server.api.v1.jobs import Submit
from ordsel_server.jobs.executors import Executors
from ordsel_server.registry.fitting.schemas import FitRequest
from ordsel_server.registry.fitting.service import Fitting

router = resource("Fitting")
methods = resource("Fitting", Scope.PREDICT)


class MethodDescription(BaseModel):
    kind: str
    family: str
    description: str
    parameters: dict[str, Any] = Field(description="A JSON Schema, with defaults and bounds.")


class Methods(BaseModel):
    items: list[MethodDescription]


@router.post("/v1/models/{name}/fit", **starts(FitJob))
async def fit(
    name: AnyName,
    body: Annotated[FitRequest, Body(openapi_examples=examples(**demo.FITS))],
    submission: Submit,
    fitting: Use[Fitting],
    executors: Use[Executors],
) -> Response:
    """Fit a new version of a model. The reply is a job: 201 if it ends within `wait`, else 202."""
    idempotency = submission.idempotency(body.model_dump_json())
    job = await executors.in_thread(fitting.submit, name, body, idempotency)
    return await submission.reply(job)


@methods.get("/v1/methods", response_model=Methods)
def list_methods() -> Response:
    """Every method that `fit` takes, with its parameters."""
    return Response(_methods(), media_type="application/json")


@cache
def _methods() -> str:
    """Made once: the schemas take most of a second, during which predictions would slow."""
    items = [
        MethodDescription(
            kind=kind,
            family=method.family,
            description=inspect.getdoc(method) or "",
            parameters=method.model_json_schema(),
        )
        for kind, method in METHODS.items()
    ]
    return Methods(items=items).model_dump_json()
