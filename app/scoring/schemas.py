from pydantic import Field

from app.evaluation.quality import Quality
from app.schemas import Label, Name, Strict


class ScoreRequest(Strict):
    dataset: Name
    weight: str | None = Field(None, description="A column of sample weights.")


class Score(Quality):
    model: str
    version: int
    rows: int
    classes: list[Label]
    warnings: list[str]
