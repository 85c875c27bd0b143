"""What a search reports."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from ordsel.core.decision import Decision
from ordsel.core.metrics import HIGHER_IS_BETTER, Metric
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.leaderboard import Leaderboard

# The entry that is chosen unless a rival is clearly better.
BLEND = "weighted blend"

Prefer = Literal["accuracy", "speed"]


class Recipe(BaseModel):
    """The fields of a fit request that give a model, on the same data and with the same seed."""

    method: dict[str, Any]
    decision: Decision


class Entry(Recipe):
    name: str
    score: float = Field(description="On held-out rows. The top scores are partly luck.")
    chosen: bool
    microseconds: float | None = Field(
        None, description="For a row of a large batch, estimated from a count of operations."
    )


class Summary(BaseModel):
    family: Literal["ordinal", "selection"] = Field(description="Which methods were searched.")
    metric: Metric
    prefer: Prefer = "accuracy"
    score: float = Field(0, description="On rows that neither the members nor the choice had seen.")
    standard_error: float = 0
    held_out_rows: int
    folds: int = Field(description="1 if a large table was split only once.")
    budget_bound: bool = Field(
        description="Whether time cut the search short. If not, it repeats exactly."
    )
    request: Recipe
    leaderboard: list[Entry] = Field(description="Best first.")

    def scored_on(self, answers: HeldOut) -> Self:
        """With one figure for the winner, here and on the leaderboard: that of these answers."""
        score, error = (
            answers.score(self.metric),
            Leaderboard([answers], self.metric).standard_error(0),
        )
        entries = [
            e.model_copy(update={"score": score}) if e.chosen else e for e in self.leaderboard
        ]
        entries.sort(key=lambda entry: entry.score, reverse=self.metric in HIGHER_IS_BETTER)
        return self.model_copy(
            update={"score": score, "standard_error": error, "leaderboard": entries}
        )
