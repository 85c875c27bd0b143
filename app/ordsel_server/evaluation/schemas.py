from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from ordsel.catalogue import MethodRequest
from ordsel.core.metrics import Metric
from ordsel.core.schemas import Label
from ordsel.evaluation.dependence import Dependence
from ordsel.evaluation.grouping import Validation
from ordsel.evaluation.leaderboard import Interval, Placing
from ordsel.evaluation.prevalence.recovery import Recovery
from ordsel.evaluation.trust import Trust
from ordsel.features import Plan
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.registry.fitting.schemas import Learning

MAX_METHODS = 50
MAX_FOLDS = 100


class EvaluationRequest(Learning):
    methods: list[MethodRequest] = Field(
        min_length=1, max_length=MAX_METHODS, description="Names or objects, as in a fit."
    )
    folds: int = Field(5, ge=2, le=MAX_FOLDS, strict=True)
    metric: Metric | None = Field(
        None,
        description="What the leaderboard is ranked by. Default: cost if the decision has "
        "costs, mae if there is a class order or an ordinal method, otherwise accuracy.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_metrics(self.metric, *(getattr(one, "metric", None) for one in self.methods))
        return self


class Entrant(BaseModel):
    """A resolved method to cross-validate."""

    name: str
    method: MethodRequest
    baseline: bool = False
    dsel: Dataset | None = None


class Refused(BaseModel):
    name: str
    detail: str


class EvaluationPayload(BaseModel):
    """A checked request: what an evaluation job is given."""

    request: EvaluationRequest
    plan: Plan
    dataset: Dataset
    metric: Metric
    group: str | None
    entrants: list[Entrant]
    refused: list[Refused]


class Evaluation(Validation):
    dataset: str
    target: str
    classes: list[Label]
    ordered: bool
    rows: int = Field(description="Those with a target and a weight above 0.")
    held_out_rows: int
    folds: int
    metric: Metric
    higher_is_better: bool
    leaderboard: list[Placing] = Field(description="Best first.")
    refused: list[Refused] = Field(description="The methods that cannot be fitted on this data.")


class Importance(BaseModel):
    feature: str
    loss: float = Field(description="How much worse the metric gets when it is shuffled.")
    standard_error: float

    @property
    def interval(self) -> Interval:
        return self.loss - self.standard_error, self.loss + self.standard_error


class ReasonSize(BaseModel):
    feature: str
    size: float = Field(description="The mean absolute contribution.")


class SetSize(BaseModel):
    coverage: float
    size: float


class Assessment(BaseModel):
    """What is stored with a version once it has been cross-validated."""

    evaluation: Evaluation
    importances: list[Importance]
    dependences: list[Dependence] = []
    trust: list[Trust] = []
    reasons: list[ReasonSize] = []
    set_sizes: list[SetSize]
    # The conformal threshold for each of `len(thresholds)` even steps of coverage, up to 1.
    thresholds: list[float]
    # As `Quantifier.to_json` gives it. An assessment of format 1 has none.
    quantifier: dict[str, Any] | None = None
    recovery: Recovery | None = None
    warnings: list[str]
