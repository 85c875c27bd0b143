from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from app.schemas import Label, Moment, Strict, VersionNumber


class VersionSummary(BaseModel):
    version: int
    method: str
    live: bool
    created_at: Moment


class DataUsed(BaseModel):
    name: str
    checksum: str
    rows: int = Field(description="The rows that had a target.")


class Description(BaseModel):
    """What is recorded of a fit. A method adds its `members`, `cuts` or `tree`."""

    model_config = ConfigDict(extra="allow")

    classes: list[Label] = Field(description="In class order, if they have one.")
    ordered: bool
    features: list[str] = Field(description="The order of values in rows without `columns`.")
    feature_types: dict[str, str]
    outputs: list[str] = Field(description="What predict can be asked for.")
    request: dict[str, Any] = Field(description="The fit request with its defaults filled in.")
    dataset: DataUsed
    libraries: dict[str, str]


class VersionDescription(Description, VersionSummary):
    name: str
    format: int
    checksum: str


class ModelSummary(BaseModel):
    name: str
    live_version: int | None
    latest_version: int


class ModelDescription(VersionDescription):
    """The live version's description or, if none is live, the latest one's."""

    live_version: int | None
    versions: list[int]


class Promotion(Strict):
    version: VersionNumber = Field(strict=True)
