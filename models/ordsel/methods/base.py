"""What a method is to the service: declared, bounded parameters and a way to fit them."""

from abc import abstractmethod
from typing import ClassVar, Literal

from pydantic import Field

from ordsel.core.errors import Refusal
from ordsel.core.schemas import Schema
from ordsel.core.training import Outline, Training
from ordsel.frozen.predictor import Predictor

# Those that can keep monotone constraints.
CONSTRAINED_KINDS = (
    "auto",
    "frank_hall_monotone",
    "frank_hall_tree",
    "continuation_ratio",
    "proportional_odds",
    "all_threshold",
    "immediate_threshold",
    "threshold_regression",
    "ordinal_blend",
)


class Method(Schema):
    family: ClassVar[Literal["auto", "ordinal", "selection"]]

    kind: str
    scale: bool = Field(True, description="Standardise number and date columns.")

    @property
    def needs_order(self) -> bool:
        return self.family == "ordinal"

    @property
    def dsel_dataset(self) -> str | None:
        """The name of the table whose rows the caller must pass as `Training.dsel`."""
        return None

    def check_constraints(self) -> None:
        """Raise `Refusal` unless its `fit` keeps `Training.monotone`."""
        if self.kind not in CONSTRAINED_KINDS:
            raise Refusal(
                f"{self.kind} cannot keep `monotone` constraints. These methods can: "
                f"{', '.join(CONSTRAINED_KINDS)}."
            )

    @abstractmethod
    def resolve(self, outline: Outline) -> Method:
        """This method with every default that depends on the data filled in.

        Raises `Refusal` for a fit that cannot work or would take too long.
        """

    @abstractmethod
    def fit(self, training: Training) -> Predictor:
        """Fit a resolved method."""

    def describe(self) -> dict[str, object]:
        """What the request alone says of the fitted model, such as its `members`."""
        return {}
