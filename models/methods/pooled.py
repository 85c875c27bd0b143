"""What methods with a pool share in a request: its members, and where the DSEL comes from."""

from abc import abstractmethod
from typing import Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter

from models.frozen import Block
from models.learners.base import check_size
from models.learners.catalogue import PoolEntry, default_pool
from models.learners.fitting import storable
from models.methods.base import Method
from models.predictor import Predictor
from models.selection.dsel import Dsel
from models.selection.pools import DSEL_ROWS, Recipe, held_apart, out_of_fold
from models.training import Outline, Refusal, Spec, Training

MAX_MEMBERS = 1000


class DselFraction(Spec):
    fraction: float = Field(gt=0, lt=1, description="The stratified share kept from the pool.")


class DselDataset(Spec):
    dataset: str = Field(max_length=200, description="Another dataset with the same columns.")


class Pooled(Method):
    family = "selection"

    pool: list[PoolEntry] = Field(
        [],
        max_length=MAX_MEMBERS,
        description="Default: logistic regression, random forest, extra trees, gradient boosting "
        "and, up to 5,000 rows, an SVM.",
    )
    dsel: Literal["out_of_fold"] | DselFraction | DselDataset | None = Field(
        None, description="Default: out_of_fold, or half the rows if the pool has bootstrap copies."
    )

    @abstractmethod
    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Predictor:
        """This method over a fitted pool and its DSEL."""

    def check_dsel(self, rows: int) -> None:
        """Refuse a DSEL that is too small for this method."""

    @property
    def dsel_dataset(self) -> str | None:
        return self.dsel.dataset if isinstance(self.dsel, DselDataset) else None

    def resolve(self, outline: Outline) -> Self:
        pool = self.pool or _ENTRIES.validate_python(
            [learner.model_dump() for learner in default_pool(outline)]
        )
        members = sum(entry.count for entry in pool)
        if members > MAX_MEMBERS:
            raise Refusal(f"The pool has {members:,} members; the limit is {MAX_MEMBERS:,}.")
        dsel, copies = self.dsel, members > len(pool)
        if dsel is None:
            half = DselFraction(fraction=min(0.5, DSEL_ROWS / outline.rows))
            dsel = half if copies else "out_of_fold"
        if isinstance(dsel, DselFraction):
            dsel_rows = int(dsel.fraction * outline.rows)
        elif isinstance(dsel, DselDataset):
            dsel_rows = outline.rows if outline.dsel_rows is None else outline.dsel_rows
        else:
            dsel_rows = min(outline.rows, DSEL_ROWS)
        self.check_dsel(dsel_rows)
        pool = [entry.resolve(outline) for entry in pool]
        opinions = 8 * dsel_rows * members * len(outline.class_counts)
        check_size(opinions + sum(entry.count * entry.size(outline) for entry in pool))
        return self.model_copy(update={"pool": pool, "dsel": dsel})

    def members(self, seed: int) -> list[Recipe]:
        entries = [entry for entry in self.pool for _ in range(entry.count)]
        seeds = np.random.default_rng(seed).integers(2**30, size=len(entries)).tolist()
        return [
            Recipe(entry.build(own), own if entry.count > 1 else None, entry.takes_weights)
            for entry, own in zip(entries, seeds, strict=True)
        ]

    def fit(self, training: Training) -> Predictor:
        members = self.members(training.seed)
        if self.dsel == "out_of_fold":
            pool, dsel = out_of_fold(members, training)
        else:
            pool, dsel = held_apart(members, training, getattr(self.dsel, "fraction", None))
        return storable(self.assemble(pool, dsel, training.seed))

    def describe(self) -> dict[str, object]:
        kinds = [(entry.kind, entry.count > 1) for entry in self.pool for _ in range(entry.count)]
        members = [
            {"index": index, "kind": kind, "bootstrap": bootstrap}
            for index, (kind, bootstrap) in enumerate(kinds)
        ]
        return {"members": members}


_ENTRIES = TypeAdapter(list[PoolEntry])
