"""What goes wrong with a caller's data or request, in words that name the cause and the remedy."""

from typing import Any, Self

from pydantic import BaseModel, Field


class Fault(BaseModel):
    """One place in a request or file, and what is wrong there."""

    message: str
    field: str | None = Field(None, description="Path of the request field or query option.")
    row: int | None = Field(None, description="Position in `rows`, from 0.")
    line: int | None = Field(None, description="Line of the file, from 1.")
    column: str | None = None


class Problem(Exception):
    """An error whose `detail` can be shown to the caller.

    It has a `code` of its own if a program might act on it. `docs/api.md` lists them.
    """

    code: str | None = None
    # Not the underlying exception's message, which may quote a caller's data.
    detail = "Ordsel failed. The server's log shows where."

    def __init__(self, detail: str = "", *errors: Fault, code: str | None = None) -> None:
        super().__init__(detail, *errors)
        self.detail = detail or self.detail
        self.errors = errors
        self.code = code or self.code

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def at(cls, message: str, remedy: str = "", code: str | None = None, **place: Any) -> Self:
        """A problem with one fault. `place` is its `field`, `row`, `line` or `column`."""
        detail = f"{message.removesuffix('.')}. {remedy}" if remedy else message
        return cls(detail, Fault(message=message, **place), code=code)


class Invalid(Problem):
    """The content cannot be used."""


class TooLarge(Problem):
    """The content is over a stated limit."""


class Refusal(ValueError):
    """The method cannot be fitted on this data. scikit-learn expects a `ValueError` for that."""
