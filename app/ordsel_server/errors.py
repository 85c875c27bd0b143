"""The problems of a service, beside the library's, and the HTTP status of each."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field, model_validator

from ordsel.core.errors import Fault, Invalid, Problem, TooLarge


class NotFound(Problem): ...


class Conflict(Problem): ...


class Unauthorized(Problem): ...


class SignIn(Unauthorized):
    """Makes a browser ask its user for the key."""


class Forbidden(Problem): ...


class TooSlow(Problem): ...


class Throttled(Problem): ...


class Unavailable(Problem): ...


class Outage(Unavailable):
    """The catalogue, the store or Dask is out of reach. A job waits for it to come back."""

    code = "outage"


class Damaged(Problem):
    """Not a 503: asking again will not help, but promoting another version will."""

    code = "damaged_file"


class DiskFull(Problem):
    detail = (
        "The server's disk is full, so nothing was stored; what was there is unharmed. "
        "Delete datasets, versions or batch results, or give the data folder more space."
    )


_STATUSES: dict[type, tuple[int, str]] = {
    Unauthorized: (401, "Key needed"),
    Forbidden: (403, "Forbidden"),
    NotFound: (404, "Not found"),
    TooSlow: (408, "Too slow"),
    Conflict: (409, "Conflict"),
    Damaged: (409, "Damaged file"),
    TooLarge: (413, "Over a limit"),
    Invalid: (422, "Invalid content"),
    Throttled: (429, "Too many requests"),
    Problem: (500, "Internal error"),
    Unavailable: (503, "Unavailable"),
    DiskFull: (507, "Storage is full"),
}
# For a problem with no code of its own.
GENERAL_CODES = {
    400: "bad_request",
    401: "key_needed",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "too_slow",
    409: "conflict",
    413: "too_large",
    422: "invalid_content",
    429: "rate_limited",
    431: "headers_too_large",
    500: "internal_error",
    503: "unavailable",
    507: "disk_full",
}
_WORDING = {
    "extra_forbidden": "Unknown field; check its spelling against /docs",
    "model_attributes_type": "Expected a JSON object",
    "string_pattern_mismatch": (
        "A name has 1 to 128 letters, digits, dots, hyphens or underscores, "
        "and starts with a letter or digit"
    ),
}


class ProblemDetails(BaseModel):
    """The one shape of every error (RFC 9457)."""

    title: str
    status: int
    code: str = Field(description="Stable, for programs to act on: `class_order_needed`.")
    detail: str = Field(description="The cause and the remedy.")
    errors: list[Fault] = []

    @model_validator(mode="before")
    @classmethod
    def _general_code(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Also for the jobs that failed under release 0.1.0, which had no codes."""
        general = GENERAL_CODES.get(fields["status"], "bad_request")
        return fields | {"code": fields.get("code") or general}

    @classmethod
    def of(cls, problem: Problem) -> ProblemDetails:
        status, title = next(_STATUSES[kind] for kind in type(problem).mro() if kind in _STATUSES)
        own = {"code": problem.code, "detail": problem.detail, "errors": problem.errors}
        return cls.model_validate({"title": title, "status": status, **own})

    @classmethod
    def of_status(cls, status: int, detail: str, title: str) -> ProblemDetails:
        """For a request that reached no route."""
        return cls.model_validate({"title": title, "status": status, "detail": detail})


def invalid(findings: Sequence[Mapping[str, Any]]) -> Invalid:
    """Pydantic's findings as a refusal that names the fields."""
    faults = [
        Fault(
            field=".".join(map(str, finding["loc"]))[:200] or "body",
            message=_WORDING.get(finding["type"], finding["msg"][:1000]),
        )
        for finding in findings[:20]
    ]
    detail = " ".join(f"`{fault.field}`: {fault.message.rstrip('.')}." for fault in faults[:5])
    return Invalid(detail, *faults, code="invalid_request")
