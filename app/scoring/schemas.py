from pydantic import BaseModel, Field

from app.schemas import Label, Name, Strict


class ScoreRequest(Strict):
    dataset: Name
    weight: str | None = Field(None, description="A column of sample weights.")


class Score(BaseModel):
    model: str
    version: int
    rows: int
    classes: list[Label]
    metrics: dict[str, float | None]
    confusion: list[list[float]] = Field(description="Indexed by true, then predicted class.")
    warnings: list[str]
