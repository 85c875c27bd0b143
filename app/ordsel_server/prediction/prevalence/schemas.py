from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ordsel.core.schemas import Label, Schema
from ordsel.tables import ReadOptions
from ordsel_server.schemas import Name, VersionNumber


class PrevalenceQuery(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    version: VersionNumber | None = Field(None, description="By default the live one.")
    labelled: Name | None = Field(
        None,
        description="A dataset of labelled rows that the version has not learnt from, to use in "
        "place of its held-out rows. It needs an admin key.",
    )
    wait: float = Field(
        300, ge=0, le=86400, description="Seconds to wait if the version must be cross-validated."
    )


class DatasetRequest(Schema):
    dataset: Name


class Envelope(Schema):
    """A JSON request but for its rows."""

    columns: list[str] | None = Field(
        None, description="Names for rows given as lists. By default the model's `features`."
    )


class PrevalenceRequest(Envelope):
    """Either `dataset` or `rows`."""

    dataset: Name | None = Field(None, description="It needs an admin key.")
    rows: list[dict[str, Any] | list[Any]] | None = Field(None, min_length=1)


class Prevalence(BaseModel):
    model: str
    version: int
    classes: list[Label]
    rows: int
    prevalence: list[float] = Field(description="Each class's share of the rows. They sum to 1.")
    intervals: list[list[float]] = Field(description="For each share, low and high, at 95%.")
    warnings: list[str]
