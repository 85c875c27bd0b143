"""What is known about the columns that a learner or a step reads, while it is being frozen.

Frozen forms read only numbers. So a missing value is NaN, and a text is the code of its level.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from numbers import Number
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from ordsel.core.arrays import Array, Indices, Vector
from ordsel.core.cells import as_floats, holds, is_missing
from ordsel.core.sketch import SKETCH_ROWS
from ordsel.frozen.block import Block, Chain, Columns
from ordsel.frozen.missing import Fill

SourceType = Literal["number", "boolean", "date", "category"]

# Times its code, a text among numbers: an imputer may write "missing" into any column.
_FAR = 1e140


class Unfrozen(ValueError):
    """A learner or a step has no frozen form. The message leads to it from the outside in."""


@contextmanager
def inside(place: str, part: Any) -> Iterator[None]:
    """Names a part in any `Unfrozen` that comes from it."""
    try:
        yield
    except Unfrozen as error:
        raise Unfrozen(f"{place} ({type(part).__name__}): {error}") from None


@dataclass(eq=False)
class Source:
    """One of the caller's columns. Its type and levels are gathered from those who read it."""

    name: str
    type: SourceType | None = None
    codes: dict[str | None, int] = field(default_factory=lambda: {None: 0})
    # To scikit-learn, None among texts is a level like any other, and only NaN is missing.
    blank_is_none: bool = False
    categories: list[Any] | None = None  # if it has the pandas type of that name

    def meet(self, column: Any) -> None:
        """Learn from some of its cells, as a data frame or an array holds them."""
        cells = np.asarray(column)
        known = [cell for cell in cells if not is_missing(cell)]
        if (categories := getattr(column.dtype, "categories", None)) is not None:
            self.categories = list(categories)
            known = known or self.categories
        self.blank_is_none |= isinstance(column, pl.Series) or any(one is None for one in cells)
        if known or cells.dtype != object:
            self.type = self.type or _type_of(np.array(known, cells.dtype))

    def key(self, value: Any) -> float:
        """The number that stands for one of its values."""
        if isinstance(value, bool | np.bool_) and self.type in (None, "number"):
            self.type = "boolean"
        if value is None and self.type == "category":
            return 0
        if is_missing(value):
            return np.nan
        if not isinstance(value, str) and self.type != "category":
            return float(value)
        code = self.codes.setdefault(str(value), len(self.codes))
        return code if self.type == "category" else code * _FAR


def _type_of(known: Array) -> SourceType:
    if known.dtype == bool or (known.dtype == object and holds(known, bool | np.bool_)):
        return "boolean"
    if known.dtype.kind == "M" or (known.dtype == object and holds(known, date)):
        return "date"
    return "number" if holds(known, Number) else "category"


@dataclass(frozen=True)
class Inputs:
    """Only `raw` columns, those of an export, may hold missing values and codes."""

    sources: list[Source | None]  # None once a step has computed with the column
    typical: Vector  # NaN where nothing is known
    dtypes: Sequence[DTypeLike]
    raw: bool
    sparse: bool = False
    # Whether a step has computed in float32, and its frozen form may differ in the last bits.
    inexact: bool = False

    @classmethod
    def finite(cls, width: int, dtype: DTypeLike = float) -> Self:
        return cls([None] * width, np.zeros(width), [dtype] * width, raw=False)

    @property
    def single(self) -> bool:
        """Whether scikit-learn computes with these columns in float32."""
        return bool(np.result_type(bool, *set(self.dtypes)) == np.float32)

    def __len__(self) -> int:
        return len(self.sources)

    def seen_in(self, table: Any) -> Self:
        """With the types and the medians that a table of these columns shows."""
        sparse, typical, dtypes = issparse(table), self.typical.copy(), []
        table = table[:SKETCH_ROWS].toarray() if sparse else table
        columns = [table[name] for name in table.columns] if hasattr(table, "columns") else table.T
        for j, (source, column) in enumerate(zip(self.sources, columns, strict=True)):
            if source:
                source.meet(column)
            cells = np.asarray(column)
            dtypes.append(cells.dtype if cells.dtype.kind in "biuf" else float)
            if holds(cells, Number | np.bool_):
                values = as_floats(cells)
                if len(known := values[np.isfinite(values)]):
                    typical[j] = np.median(known)
        return replace(self, typical=typical, dtypes=dtypes, sparse=self.sparse or sparse)

    def take(self, columns: Indices) -> Self:
        sources, dtypes = [self.sources[j] for j in columns], [self.dtypes[j] for j in columns]
        return replace(self, sources=sources, typical=self.typical[columns], dtypes=dtypes)

    def require_raw(self) -> None:
        """For a step that refuses some rows. In Python it is left to do so itself."""
        if not self.raw:
            raise Unfrozen("it is frozen only for an export")

    def require_numbers(self) -> None:
        for source in filter(None, self.sources):
            if source.type == "category":
                raise Unfrozen(f"it reads the text of the column {source.name!r} as numbers")
            source.type = source.type or "number"

    def keys(self, column: int, values: Iterable[Any]) -> Vector:
        """The numbers that stand for these values of a column."""
        source, values = self.sources[column], list(values)
        if source is None:
            source = Source("", "number")
        elif source.type is None:
            source.type = "category" if any(isinstance(one, str) for one in values) else "number"
        source.blank_is_none |= any(one is None for one in values)
        return np.array([*map(source.key, values)], np.float64)

    def for_numbers(self, block: Block) -> Block:
        """A block that takes no missing values, given typical ones in their place."""
        self.require_numbers()
        return Chain(steps=[self.fill, block]) if self.raw else block

    @cached_property
    def fill(self) -> Fill:
        return Fill(values=np.nan_to_num(self.typical))

    def through(self, block: Block, **changes: Any) -> Step:
        """A step that computes new columns, unless `sources` says which they still are."""
        typical = block(self.typical[None]).ravel()
        changes.setdefault("sources", [None] * len(typical))
        changes.setdefault("dtypes", [np.float32 if self.single else float] * len(typical))
        return Step(block, replace(self, typical=typical, **changes))

    def computing(self, block: Block, **changes: Any) -> Step:
        """A step whose form computes in float64, whatever its source does."""
        return self.through(block, inexact=self.inexact or self.single, **changes)

    def picking(self, columns: Indices) -> Step:
        return Step(Columns(columns=columns, n_features=len(self)), self.take(columns))


class Step(NamedTuple):
    """A frozen transformer, and the columns that it gives."""

    block: Block
    outputs: Inputs

    def then(self, step: Step) -> Step:
        return Step(chained([self.block, step.block]), step.outputs)


def chained(blocks: Sequence[Block]) -> Block:
    """One after another, less the steps that change nothing."""
    steps = [one for block in blocks for one in (block.steps if type(block) is Chain else [block])]
    steps = [step for step in steps if not (isinstance(step, Columns) and step.keeps_all)]
    return Chain(steps=steps) if len(steps) > 1 else (steps or blocks)[0]
