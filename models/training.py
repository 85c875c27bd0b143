"""What a fit is given, and how it declines."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from models.arrays import Indices, Matrix, Vector


class Refusal(ValueError):
    """The method cannot be fitted on this data. The message says why, and what to change."""


@dataclass(frozen=True)
class Outline:
    """What is known of the data before it is encoded."""

    class_counts: tuple[int, ...]
    n_features: int
    weighted: bool = False
    dsel_rows: int | None = None
    ordered: bool = False  # the caller or the file gave a class order, or asked for one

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
