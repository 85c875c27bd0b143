from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from ordsel_server.errors import ProblemDetails
from ordsel_server.schemas import Moment, Name, Paging

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")


class Job(BaseModel):
    id: str
    kind: str
    status: Status
    progress: float = Field(description="From 0 to 1. Within a long step, an estimate.")
    model: str | None
    version: int | None = Field(description="The version that a fit made.")
    warnings: list[str]
    result: dict[str, Any] | None
    error: ProblemDetails | None
    attempts: int
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None

    @model_validator(mode="after")
    def _hide_reserved_version(self) -> Job:
        if self.status != "succeeded":
            self.version = None
        return self


class JobQuery(Paging):
    status: Status | None = None
    kind: Name | None = Field(None, description="Such as `fit` or `evaluation`.")
