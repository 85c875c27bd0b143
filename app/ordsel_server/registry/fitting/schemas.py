import time
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from ordsel.auto.search import AutoSpec
from ordsel.auto.summary import Prefer
from ordsel.catalogue import MethodRequest
from ordsel.core.decision import NO_COSTS, Costs
from ordsel.core.metrics import Metric
from ordsel.core.schemas import Direction, Either, Label
from ordsel.features import Plan
from ordsel.fitting import FitOptions
from ordsel_server.datasets.schemas import Dataset
from ordsel_server.schemas import Name


class Learning(FitOptions):
    """What a fit and an evaluation both say."""

    dataset: Name
    target: str = Field(description="The column that holds the classes.")
    class_order: list[Annotated[Label, Either]] | None = Field(
        None, description="Labels from low to high. Numbers order themselves."
    )
    features: list[str] | None = Field(
        None, description="By default, all but the target, the weight and row identifiers."
    )
    ignore: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Columns whose numbers or texts are categories.")
    text: list[str] = Field([], description="Columns of free text. By default they are recognised.")
    ordered: dict[str, Annotated[list[Label], Field(min_length=2, max_length=10_000)]] = Field(
        {}, description="For a feature, its levels from low to high. A file's own order counts too."
    )
    monotone: dict[str, Direction] = Field(
        {},
        description="With 1, raising the feature alone can only move a row toward higher classes. "
        "-1 is the reverse. For numbers, dates, true or false, and ordered features.",
    )
    weight: str | None = Field(None, description="A column of sample weights.")
    group: Annotated[str | Literal[False], Either] | None = Field(
        None,
        description="A column. Rows that share its value are held out together. By default, copied "
        "rows and repeated subjects are looked for; false says that rows are independent.",
    )
    time: str | None = Field(
        None, description="A date or number column. Tested rows are later than those learnt from."
    )

    @property
    def has_costs(self) -> bool:
        return isinstance(self.decision, Costs)

    def check_metrics(self, *metrics: Metric | None) -> None:
        if "cost" in metrics and not self.has_costs:
            raise ValueError(NO_COSTS)


class FitRequest(Learning):
    method: MethodRequest = Field(description="A name, or an object. See GET /v1/methods.")
    promote: StrictBool | None = Field(
        None, description="By default it goes live, unless it breaks callers or is plainly worse."
    )
    metric: Metric | None = Field(None, exclude=True, description="Short for `method.metric`.")
    time_budget: float | None = Field(
        None, ge=1, le=86_400, exclude=True, description="Short for `method.time_budget`."
    )
    prefer: Prefer | None = Field(None, exclude=True, description="Short for `method.prefer`.")
    ordinal: StrictBool | None = Field(
        None, exclude=True, description="Short for `method.ordinal`."
    )

    @model_validator(mode="after")
    def _pass_on_to_auto(self) -> Self:
        for name in ("metric", "time_budget", "prefer", "ordinal"):
            if (value := getattr(self, name)) is None:
                continue
            if isinstance(self.method, AutoSpec):
                if name in self.method.model_fields_set and getattr(self.method, name) != value:
                    raise ValueError(f"`{name}` and `method.{name}` differ. Give only one")
                self.method = self.method.model_copy(update={name: value})
            elif name != "ordinal" or value != self.method.needs_order:
                raise ValueError(f"`{name}` is for the method auto, not for {self.method.kind}")
        self.check_metrics(getattr(self.method, "metric", None))
        return self


class FitPayload(BaseModel):
    """A checked request, with its defaults filled in: what a fit job is given."""

    request: FitRequest
    plan: Plan
    dataset: Dataset
    dsel: Dataset | None = None
    accepted_at: float = Field(default_factory=time.time)
