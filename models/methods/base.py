"""What a method is to the service: declared, bounded parameters and a way to fit them."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from models.arrays import Indices, Matrix, Vector
from models.predictor import Predictor


class Refusal(ValueError):
    """The method cannot be fitted on this data. The message says why, and what to change."""


@dataclass(frozen=True)
class Outline:
    """What is known of the data before it is encoded."""

    class_counts: tuple[int, ...]
    n_features: int
    weighted: bool = False
    dsel_rows: int | None = None

    @property
    def rows(self) -> int:
        return sum(self.class_counts)


@dataclass(frozen=True)
class Training:
    """Encoded rows. `y` holds class positions; a class may have no rows."""

    X: Matrix
    y: Indices
    n_classes: int
    weight: Vector | None = None
    seed: int = 0
    dsel: tuple[Matrix, Indices] | None = None


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Method(Spec):
    family: ClassVar[Literal["ordinal", "selection"]]

    kind: str
    scale: bool = Field(True, description="Standardise number and date columns.")

    @property
    def needs_order(self) -> bool:
        return self.family == "ordinal"

    @property
    def dsel_dataset(self) -> str | None:
        """The name of the table whose rows the caller must pass as `Training.dsel`."""
        return None

    @abstractmethod
    def resolve(self, outline: Outline) -> "Method":
        """This method with every default that depends on the data filled in.

        Raises `Refusal` for a fit that cannot work or would take too long.
        """

    @abstractmethod
    def fit(self, training: Training) -> Predictor:
        """Fit a resolved method."""

    def describe(self) -> dict[str, object]:
        """What the request alone says of the fitted model, such as its `members`."""
        return {}
