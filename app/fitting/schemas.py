from pydantic import BaseModel, Field, StrictBool

from app.datasets.schemas import Dataset
from app.features import Plan
from app.schemas import Label, Name, Strict
from models.decision import Decision
from models.methods import MethodRequest


class FitRequest(Strict):
    dataset: Name
    target: str = Field(description="The column that holds the classes.")
    method: MethodRequest = Field(description="A name, or an object. See GET /v1/methods.")
    class_order: list[Label] | None = Field(
        None, description="Labels from low to high. Numbers order themselves."
    )
    features: list[str] | None = Field(
        None, description="By default, all but the target, the weight and row identifiers."
    )
    ignore: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Columns whose numbers are categories.")
    weight: str | None = Field(None, description="A column of sample weights.")
    seed: int = Field(0, ge=0, lt=2**32, strict=True)
    decision: Decision = Field("mode", description="How probabilities become a label.")
    promote: StrictBool | None = Field(
        None, description="By default the version goes live, unless that would break callers."
    )


class Order(BaseModel):
    """A checked request, with its defaults filled in: the payload of a fit job."""

    request: FitRequest
    plan: Plan
    dataset: Dataset
    dsel: Dataset | None = None
