"""What an export says about how its model came about."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field

from ordsel.auto.search import AutoSpec
from ordsel.auto_estimator import Auto
from ordsel.core.schemas import Label
from ordsel.evaluation.leaderboard import Estimate
from ordsel.learners.fitting import last_step
from ordsel.model import FittedModel


class Origin(BaseModel):
    """An estimator that was fitted in Python."""

    estimator: str = Field(description="Its class.")
    parameters: dict[str, Label] = Field(description="Those that are single values.")
    steps: list[str] = Field(description="The classes of a pipeline's steps before it.")
    learners: list[str] = Field(description="The classes of its members, or of its learner.")


@cache
def libraries() -> dict[str, str]:
    return {name: version(name) for name in ("ordsel", "scikit-learn", "numpy", "numba", "polars")}


def describe(
    estimator: Any, steps: list[tuple[str, Any]], model: FittedModel, held_out: Estimate | None
) -> dict[str, Any]:
    """An import adds all that follows from the model."""
    parameters = estimator.get_params(deep=False)
    origin = Origin(
        estimator=type(estimator).__name__,
        parameters={
            name: value
            for name, value in parameters.items()
            if type(value) in (bool, int, float, str)
        },
        steps=[_name(step) for _, step in steps],
        learners=_learners(estimator),
    )
    request: dict[str, Any] = {
        "dataset": "python",
        "target": model.target.name,
        "method": {"kind": estimator.kind},
        "decision": model.decision,
        "coverage": model.coverage,
    }
    description = {
        "python": origin.model_dump(),
        "request": request,
        "dataset": {"name": "python", "checksum": "", "rows": estimator._sketch.rows},
        "libraries": libraries(),
    }
    # After a pipeline's steps, its terms are no longer the caller's columns.
    if not origin.steps and (table := getattr(estimator, "coefficient_table_", None)):
        description["coefficient_table"] = table.model_dump(mode="json")
    if isinstance(estimator, Auto):
        search = estimator.search_.model_dump(mode="json")
        request |= search["request"] | {"monotone": model.encoder.monotone}
        request["class_order"] = model.target.classes if model.target.ordered else None
        asked = {name: parameters[name] for name in AutoSpec.model_fields if name in parameters}
        description |= {
            "search": search | {"request": request, "asked": AutoSpec(**asked).model_dump()},
            "validation": estimator.validation_.model_dump(mode="json"),
        }
    if held_out := held_out or getattr(estimator, "held_out_", None):
        description["held_out"] = held_out.model_dump(mode="json")
    return description


def _learners(estimator: Any) -> list[str]:
    if own := getattr(estimator, "_own", None):
        return [_name(member.learner) for member in own.members]
    if hasattr(estimator, "_default_kinds"):
        return list(estimator._default_kinds)
    learner = getattr(estimator, "estimator", [])
    return [*map(_name, learner if isinstance(learner, list) else [learner])]


def _name(learner: Any) -> str:
    return type(last_step(learner)).__name__
