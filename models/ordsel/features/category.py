"""How a category, or a column of true and false, is encoded."""

import math
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices, Matrix, Vector, within
from ordsel.core.schemas import Direction
from ordsel.core.storable import Storable
from ordsel.features.labels import Lookup
from ordsel.features.levels import (
    LevelMeans,
    by_rank,
    effect_labels,
    effects_fit,
    in_order,
    no_effects,
    worth_keeping,
)
from ordsel.features.residuals import OtherColumns
from ordsel.features.scores import is_bounded
from ordsel.features.traits import Recipe
from ordsel.features.usual import Usual
from ordsel.kernels.encoding import BLANK, UNKNOWN
from ordsel.tables.spelling import tidy
from ordsel.tables.values import is_marker, map_distinct


class Category(Storable):
    """`levels` has `None` if training had missing values. A missing value is `levels[fill]`.

    Each level has a 0/1 column, unless `indicators` say which it has, or that it has none. The
    `positions` of ordered levels and the `effects` of many levels follow those columns.

    With a `direction`, ordered levels have `steps` instead of 0/1 columns of their own: for each
    of those levels, a further column says whether it is reached.
    """

    form: ClassVar[str] = "category"

    name: str
    type: Literal["category", "boolean"]
    levels: list[str | None]
    fill: int
    usual: Usual | None = None
    indicators: Indices | None = None
    positions: Vector | None = None
    effects: Matrix | None = None
    direction: Direction | None = None
    steps: Indices | None = None

    @classmethod
    def fit(cls, cells: pl.Series, recipe: Recipe) -> Self:
        # In order of appearance, so that the matrix does not depend on how they are spelled.
        texts = cells.cast(pl.String).alias("level").replace("?", None).to_frame()
        counts = texts.group_by("level", maintain_order=True).len()
        counts = counts.with_columns(indicated=recipe.indicated(counts["len"]))
        learnt = "effects" in recipe.traits
        if learnt:
            kept = counts.filter(worth_keeping(counts["level"], counts["len"]))
            if kept.is_empty():  # identifiers, of which none is stored
                kept = counts.clear(1).with_columns(len=pl.lit(0), indicated=False)
        else:
            kept = counts.filter(pl.col("indicated") | pl.col("level").is_null())
        levels = kept["level"].to_list()
        # R writes a missing category as NA, which stays a category but also takes the nulls.
        blank = [levels.index(level) for level in (None, "NA", "N/A") if level in levels]
        sizes = kept["len"].to_numpy()
        named, missing = sizes[kept["level"].is_not_null().to_numpy()], int(sizes[blank].sum())
        indicated = kept["indicated"].to_numpy() | (not learnt)
        steps = None
        if recipe.direction:
            ranked = by_rank(levels, recipe.column.order or ())
            indicated[ranked], steps = False, ranked[1:]
        indicators, positions = np.where(indicated, indicated.cumsum() - 1, UNKNOWN), None
        if "order" in recipe.traits:
            levels, nearest, positions = in_order(levels, sizes, recipe.column.order or ())
            indicators = indicators[nearest]
        return cls(
            name=cells.name,
            type="boolean" if recipe.type == "boolean" else "category",
            levels=levels,
            fill=blank[0] if blank else kept["len"].arg_max() or 0,
            usual=Usual.of_category(named, len(cells), missing, len(cells) - int(sizes.sum())),
            indicators=indicators if learnt or positions is not None else None,
            positions=positions,
            effects=no_effects(len(levels), recipe.scores) if learnt else None,
            direction=recipe.direction,
            steps=steps,
        )

    def is_sound(self) -> bool:
        count = len(self.levels)
        if self.indicators is not None:
            used = np.unique(self.indicators[self.indicators != UNKNOWN])
            if len(self.indicators) != count or not np.array_equal(used, np.arange(len(used))):
                return False
        placed = self.positions is None or (
            len(self.positions) == count and is_bounded(self.positions)
        )
        if self.steps is not None:
            placed &= self.positions is not None and within(self.steps, count)
        distinct = 0 <= self.fill < count == len(set(self.levels))
        return distinct and placed and effects_fit(self.effects, count) and bool(self.labels)

    @cached_property
    def indicator_of(self) -> Indices:
        """By code. `UNKNOWN` is the last, and has none."""
        own = np.arange(len(self.levels)) if self.indicators is None else self.indicators
        return np.append(own, UNKNOWN)

    @cached_property
    def numbers(self) -> Matrix:
        """By code, the columns after the 0/1 columns."""
        table = np.empty((len(self.levels) + 1, 0))
        if self.positions is not None:
            table = np.append(self.positions, 0)[:, None]
        if self.steps is not None:
            table = np.hstack([table, table >= table[self.steps].T])
        return table if self.effects is None else np.hstack([table, self.effects])

    @property
    def labels(self) -> list[str]:
        """A name for each of its columns of the matrix."""
        levels = (self.levels[i] for i in np.unique(self.indicator_of, return_index=True)[1][1:])
        return [
            *(f"{self.name}={'(missing)' if level is None else level}" for level in levels),
            *[f"{self.name} (position)"] * (self.positions is not None),
            *(f"{self.name}>={self.levels[i]}" for i in (() if self.steps is None else self.steps)),
            *effect_labels(self.name, self.effects),
        ]

    @property
    def rising(self) -> range:
        """Among the columns of one with a `direction`, those that rise with the level."""
        return range(self.indicator_of.max() + 1, len(self.labels))

    def learner(self, cells: pl.Series, others: OtherColumns) -> LevelMeans:
        codes = map_distinct(cells.cast(pl.String), self.code, pl.Int64()).to_numpy()
        return LevelMeans(np.where(codes == BLANK, self.fill, codes), len(self.levels), others)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.levels)

    def code(self, value: object) -> int | None:
        """A cell's position in `levels`, `BLANK` or `UNKNOWN`; `None` if it is no value."""
        if not is_value(value):
            return None
        if value is None:
            return BLANK
        if (position := self.lookup.find(value)) is not None:
            return position
        # Unlike NA, `none` may well be a category that training lacked.
        text = tidy(str(value)).lower()
        return BLANK if is_marker(text) and text != "none" else UNKNOWN


def is_value(cell: object) -> bool:
    """Whether a JSON value can be spelled as a category or a text."""
    return math.isfinite(cell) if isinstance(cell, float) else not isinstance(cell, dict | list)
