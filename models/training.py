"""What a fit is given, and how it declines."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from models.arrays import Array, Indices, Matrix, Vector

Share = Annotated[float, Field(gt=0, le=1)]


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

    def weighty_rows(self) -> Indices:
        return np.arange(len(self.y)) if self.weight is None else self.weight.nonzero()[0]

    def subset(self, rows: Indices) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weights_of(self.weight, rows))

    def outline(self, ordered: bool = False) -> Outline:
        counts = np.bincount(self.y[self.weighty_rows()], minlength=self.n_classes)
        return Outline(
            class_counts=tuple(counts.tolist()),
            n_features=self.X.shape[1],
            weighted=self.weight is not None,
            dsel_rows=None if self.dsel is None else len(self.dsel[1]),
            ordered=ordered,
        )


def weights_of(weight: Vector | None, rows: Array | slice) -> Vector | None:
    return None if weight is None else weight[rows]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
