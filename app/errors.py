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
    headers: ClassVar[dict[str, str]] = {}
    # Not the fault's own message, which may quote a caller's data.
    detail = "Ordsel failed. The server's log shows where."

    def __init__(self, detail: str = "", *errors: Fault) -> None:
        super().__init__(detail, *errors)
        self.detail = detail or self.detail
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


class Unauthorized(Problem):
    status, title = 401, "Key needed"


class Forbidden(Problem):
    status, title = 403, "Forbidden"


class TooSlow(Problem):
    status, title = 408, "Too slow"


class Throttled(Problem):
    status, title = 429, "Too many requests"


class Unavailable(Problem):
    status, title = 503, "Unavailable"


class Outage(Unavailable):
    """The catalogue, the store or Dask is out of reach. A job waits for it to come back."""


class Damaged(Problem):
    """Not a 503: asking again will not help, but promoting another version will."""

    status, title = 409, "Damaged file"


class DiskFull(Problem):
    status, title = 507, "Storage is full"
    detail = (
        "The server's disk is full, so nothing was stored; what was there is unharmed. "
        "Delete datasets, versions or batch results, or give the data folder more space."
    )


class ProblemDetails(BaseModel):
    """The one shape of every error (RFC 9457)."""

    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")
    errors: list[Fault] = []

    @classmethod
    def of(cls, problem: Problem) -> "ProblemDetails":
        errors = list(problem.errors)
        return cls(title=problem.title, status=problem.status, detail=problem.detail, errors=errors)
