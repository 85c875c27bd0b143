"""The faults that callers are told about. Each class carries its HTTP status."""

from typing import ClassVar

from pydantic import BaseModel, Field


class Fault(BaseModel):
    """One place in a request or file, and what is wrong there."""

    message: str
    field: str | None = Field(None, description="Path of the request field or query option.")
    row: int | None = Field(None, description="Position in `rows`, from 0.")
    line: int | None = Field(None, description="Line of the file, from 1.")
    column: str | None = None


class Problem(Exception):
    """A refusal whose `detail` names the cause and the remedy."""

    status: ClassVar[int] = 500
    title: ClassVar[str] = "Internal error"

    def __init__(self, detail: str, *errors: Fault) -> None:
        super().__init__(detail, *errors)
        self.detail = detail
        self.errors = errors

    def __str__(self) -> str:
        return self.detail


class NotFound(Problem):
    status, title = 404, "Not found"


class Conflict(Problem):
    status, title = 409, "Conflict"


class TooLarge(Problem):
    status, title = 413, "Over a limit"


class Invalid(Problem):
    status, title = 422, "Invalid content"
