"""Rules that turn probabilities into a class."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ordsel.core.arrays import Indices, Matrix
from ordsel.core.schemas import Either

Cost = Annotated[float, Field(ge=-1e12, le=1e12)]
NO_COSTS = 'The metric cost needs costs. Give them as "decision": {"costs": [[0, 1], [5, 0]]}.'


class Costs(BaseModel):
    """Choose the class with the lowest expected cost."""

    model_config = ConfigDict(extra="forbid")

    costs: list[list[Cost]] = Field(description="Indexed by true, then predicted class.")


Decision = Annotated[Literal["mode", "median"] | Costs, Either]


def default_decision(constrained: bool) -> Literal["mode", "median"]:
    """The mode can move against monotone constraints, and the median cannot."""
    return "median" if constrained else "mode"


def decide(probabilities: Matrix, decision: Decision = "mode") -> Indices:
    """Each row's class position. Ties go to the lower one."""
    if isinstance(decision, Costs):
        # Summed class by class, not by BLAS, whose last bits depend on the size of the batch.
        expected = np.zeros_like(probabilities)
        for true, costs in enumerate(decision.costs):
            expected += probabilities[:, true, None] * costs
        return np.asarray(expected.argmin(axis=1))
    if decision == "median":
        return np.asarray((probabilities.cumsum(axis=1) >= 0.5).argmax(axis=1))
    return np.asarray(probabilities.argmax(axis=1))


def follows_order(decision: Decision, classes: int) -> bool:
    """Whether the label never falls when no cumulative probability rises.

    With costs, each step up of the label must pay off the more, the higher the true class is.
    """
    if isinstance(decision, Costs):
        gains = np.diff(np.diff(decision.costs, axis=1), axis=0)
        return bool((gains <= 1e-12 * np.abs(decision.costs).max()).all())
    return decision == "median" or classes == 2
