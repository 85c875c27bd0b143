from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ordsel.auto.summary import Summary
from ordsel.coefficients.schemas import CoefficientTable
from ordsel.core.schemas import Direction, Label, Schema
from ordsel.evaluation.grouping import Validation
from ordsel.evaluation.leaderboard import Estimate
from ordsel.exporting.description import Origin
from ordsel.features.summary import Encoding
from ordsel_server.schemas import Moment, VersionNumber


class VersionSummary(BaseModel):
    version: int
    method: str
    live: bool
    created_at: Moment


class DataUsed(BaseModel):
    name: str
    checksum: str
    rows: int = Field(description="The rows that had a target.")


class Search(Summary):
    request: dict[str, Any] = Field(  # type: ignore[assignment]
        description="A whole fit request that gives the winner again, without a search."
    )
    asked: dict[str, Any] = Field(description="The `auto` method, with its defaults filled in.")


def _if_any(description: str) -> Any:
    return Field(None, exclude_if=lambda value: value is None, description=description)


class Description(BaseModel):
    """What is recorded of a fit. A method adds its `members`, `cuts` or `tree`."""

    model_config = ConfigDict(extra="allow")

    classes: list[Label] = Field(description="In class order, if they have one.")
    ordered: bool
    features: list[str] = Field(description="The order of values in rows without `columns`.")
    feature_types: dict[str, str]
    usual: dict[str, dict[str, Any]] = Field(
        {}, description="Each feature's `missing_share` in training, and its usual `range`."
    )
    encodings: dict[str, Encoding] | None = _if_any("How each feature is read. Not in format 1.")
    monotone: dict[str, Direction] = Field({}, description="The constraints that the model keeps.")
    outputs: list[str] = Field(description="What predict can be asked for.")
    request: dict[str, Any] = Field(description="The fit request with its defaults filled in.")
    dataset: DataUsed
    python: Origin | None = _if_any("If it was fitted in Python, and not on a dataset.")
    dsel_dataset: DataUsed | None = _if_any("If the DSEL was a dataset of its own.")
    libraries: dict[str, str]
    validation: Validation | None = _if_any("How rows are held out, in the fit and its report.")
    held_out: Estimate | None = _if_any("If the fit had `auto`, `calibrate` or `coverage`.")
    search: Search | None = _if_any("If `auto` chose the method.")
    coefficient_table: CoefficientTable | None = _if_any("Of a linear threshold model.")

    @property
    def checksums(self) -> list[str]:
        """Of the datasets that it learnt from."""
        return [data.checksum for data in (self.dataset, self.dsel_dataset) if data]


class VersionDescription(Description, VersionSummary):
    name: str
    format: int
    checksum: str


class FitResult(BaseModel):
    """Of a fit or an import."""

    model: str
    version: int
    live: bool = Field(description="Whether the version went live.")
    validation: Validation | None = _if_any("How rows were held out.")
    search: Search | None = _if_any("If `auto` chose the method.")


class ModelSummary(BaseModel):
    name: str
    live_version: int | None
    latest_version: int


class ModelDescription(VersionDescription):
    """The live version's description or, if none is live, the latest one's."""

    live_version: int | None
    versions: list[int]


class Promotion(Schema):
    version: VersionNumber = Field(strict=True)
