"""Where a request says that the DSEL comes from."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from models.frozen import Block
from models.selection.dsel import Dsel
from models.selection.pools import DSEL_ROWS, Member, held_apart, out_of_fold
from models.training import Outline, Spec, Training


class DselFraction(Spec):
    fraction: float = Field(gt=0, lt=1, description="The stratified share kept from the pool.")


class DselDataset(Spec):
    dataset: str = Field(max_length=200, description="Another dataset with the same columns.")


DselSource = Literal["out_of_fold"] | DselFraction | DselDataset


def dataset_of(source: DselSource | None) -> str | None:
    return source.dataset if isinstance(source, DselDataset) else None


def dsel_rows(source: DselSource | None, outline: Outline) -> int:
    if isinstance(source, DselFraction):
        return int(source.fraction * outline.rows)
    if isinstance(source, DselDataset) and outline.dsel_rows is not None:
        return outline.dsel_rows
    return min(outline.rows, DSEL_ROWS)


def fit_pool(
    source: DselSource | None, members: Sequence[Member], training: Training
) -> tuple[Block, Dsel]:
    if source == "out_of_fold":
        return out_of_fold(members, training)
    return held_apart(members, training, getattr(source, "fraction", None))
