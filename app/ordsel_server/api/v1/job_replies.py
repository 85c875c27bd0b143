"""Jobs as the OpenAPI document has them. A reply holds the `result` as it was stored."""

from typing import Any

from pydantic import BaseModel, Field

from ordsel_server.evaluation.schemas import Evaluation
from ordsel_server.jobs import schemas
from ordsel_server.prediction.batch.schemas import BatchResult
from ordsel_server.registry.schemas import FitResult


class AssessmentResult(BaseModel):
    """The version that was cross-validated for its report."""

    model: str
    version: int


class Job(schemas.Job):
    result: FitResult | Evaluation | BatchResult | AssessmentResult | None = Field(  # type: ignore[assignment]
        description="By `kind`: of a `fit` or `import`, `evaluation`, `batch` or `assessment`."
    )


class FitJob(Job):
    result: FitResult | None


class EvaluationJob(Job):
    result: Evaluation | None


class BatchJob(Job):
    result: BatchResult | None


def starts(job: type[Job]) -> dict[str, Any]:
    """The options of a route that starts such a job."""
    later = {"model": job, "description": "Not done yet. Poll the `Location`."}
    return {"status_code": 201, "response_model": job, "responses": {202: later}}
