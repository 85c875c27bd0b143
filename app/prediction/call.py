"""What the prediction service needs of a request, whichever protocol it came by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from app.prediction.decoding import Batch
from app.registry.fitted import FittedModel, Version
from models.arrays import Array
from models.predictor import Answer
from models.uncertainty import Conformal


@dataclass(slots=True)
class Reply:
    body: bytes
    # Bytes to send after the body.
    tensors: Sequence[Array]
    version: Version
    rows: int
    # How many rows got each class, if labels were asked for.
    tally: list[int]
    warnings: list[str]

    @classmethod
    def of(
        cls,
        body: bytes,
        version: Version,
        batch: Batch,
        answer: Answer,
        tensors: Sequence[Array] = (),
    ) -> Self:
        tally = np.bincount(answer["labels"]).tolist() if "labels" in answer else []
        return cls(body, tensors, version, len(batch.X), tally, batch.warnings)


class Call(Protocol):
    """It may be pickled, to be answered in a helper process."""

    @property
    def admin(self) -> bool: ...

    @property
    def parsed_bytes(self) -> int:
        """How much of the request is text, whose parsing holds the GIL."""

    @property
    def replies_in_text(self) -> bool:
        """Whether writing the reply holds the GIL. Asked after `decode`."""

    def is_light(self, model: FittedModel) -> bool:
        """Whether a few rows take only microseconds to read and write: no table is involved."""

    def decode(self, model: FittedModel) -> Batch: ...

    def borrow(self, conformal: Conformal) -> None:
        """Take what `decode` needs for the sets of a version that was fitted without them."""

    def respond(self, version: Version, model: FittedModel, batch: Batch) -> Reply: ...
