"""What the schemas of several resources share."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from ordsel.core.schemas import Schema

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"
MAX_INTEGER = 2**31 - 1

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
VersionNumber = Annotated[int, Field(ge=1, le=MAX_INTEGER)]
# The catalogue holds seconds since 1970, which Pydantic reads as UTC.
Moment = datetime


class Paging(Schema):
    offset: int = Field(0, ge=0, le=MAX_INTEGER, description="How many to skip.")
    limit: int = Field(100, ge=0, le=10_000, description="How many to return at most.")


class Page[T](BaseModel):
    items: list[T]
    total: int
