"""How a number or a date is encoded."""

import math
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from ordsel.core.arrays import Indices, Matrix, Vector
from ordsel.core.schemas import Direction
from ordsel.core.storable import Storable
from ordsel.features.dates import COLUMNS, Part, encode_parts
from ordsel.features.levels import (
    MOST_KEPT,
    LevelMeans,
    effect_labels,
    effects_fit,
    no_effects,
)
from ordsel.features.residuals import OtherColumns
from ordsel.features.tails import Bend, bend_of
from ordsel.features.traits import Recipe, known_values
from ordsel.features.usual import Usual
from ordsel.kernels.encoding import LARGEST, UNKNOWN, bend
from ordsel.tables.dates import DAY
from ordsel.tables.numbers import is_sign
from ordsel.tables.spelling import tidy
from ordsel.tables.units import bare_limit
from ordsel.tables.values import Format, is_marker

MOST_FRACTION = 2


class Quantity(Storable):
    """A number, or a date as days since 1970: `(value - centre) / spread`, `fill` if missing.

    With a `bend`, extreme values are compressed first. Further columns say whether it is missing,
    and hold the `date_parts` or the `effects` of whole numbers that are `codes`.
    """

    form: ClassVar[str] = "quantity"

    name: str
    type: Literal["number", "date"]
    style: str | None
    unit: str
    fill: float
    centre: float
    spread: float
    usual: Usual | None = None
    heeds_units: bool = False
    largest: float = 0.0  # in the whole dataset
    bend: Bend | None = None
    flags_missing: bool = False
    takes_truth: bool = False  # whether true and false are read as 1 and 0
    date_parts: list[Part] = Field(default_factory=list)
    codes: Vector | None = None
    effects: Matrix | None = None
    direction: Direction | None = None

    @classmethod
    def fit(cls, cells: pl.Series, recipe: Recipe) -> Self:
        column, known = recipe.column, known_values(cells)
        kind: Literal["number", "date"] = "date" if column.type == "date" else "number"
        fill, centre, spread = float(np.median(known)) if len(known) else 0.0, 0.0, 1.0
        tails = bend_of(known) if recipe.scale and "tails" in recipe.traits else None
        codes = None
        if "effects" in recipe.traits:
            codes, counts = np.unique(known, return_counts=True)
            codes = np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_KEPT]])
        if recipe.scale:
            filled = np.append(known, np.full(cells.null_count(), fill))
            if tails:
                bend(filled, *tails)
            varies = filled.min() < filled.max()
            centre, spread = float(filled.mean()), float(varies and filled.std()) or 1.0
        style = column.format or ("." if kind == "number" else None)
        return cls(
            name=column.name,
            type=kind,
            style=style,
            unit=column.unit,
            heeds_units=column.heeds_units,
            largest=column.largest,
            fill=fill,
            centre=centre,
            spread=spread,
            usual=Usual.of_quantity(known, len(cells), dates=kind == "date"),
            bend=tails,
            flags_missing="missing" in recipe.traits,
            date_parts=recipe.date_parts,
            codes=codes,
            effects=None if codes is None else no_effects(len(codes), recipe.scores),
            direction=recipe.direction,
        )

    def is_sound(self) -> bool:
        if self.type == "number":
            styled = self.style in (".", ",")
        else:
            styled = self.style in (None, "dmy", "mdy", "ymd") or "%" in str(self.style)
        bounded = all(abs(value) <= 2 * LARGEST for value in (self.fill, self.centre, self.spread))
        low, high, width = self.bend or (0, 0, 1)
        bounded &= -8 * LARGEST <= low <= high <= 8 * LARGEST and 0 < width <= 2 * LARGEST
        if self.codes is None or self.effects is None:
            coded = self.codes is self.effects
        else:
            coded = effects_fit(self.effects, len(self.codes)) and all(np.diff(self.codes) > 0)
        return styled and bounded and coded and self.largest >= 0 and self.spread > 0

    @property
    def labels(self) -> list[str]:
        """A name for each of its columns of the matrix."""
        return [
            self.name,
            *[f"{self.name}=(missing)"] * self.flags_missing,
            *(f"{self.name} ({part}{own})" for part in self.date_parts for own in COLUMNS[part]),
            *effect_labels(self.name, self.effects),
        ]

    @property
    def rising(self) -> range:
        """Among its columns, those that rise with the value."""
        return range(1)

    def derived(self, values: Vector) -> list[Matrix]:
        """The columns of its parts and effects, from values that are not scaled yet."""
        parts = encode_parts(values, self.date_parts) if self.date_parts else []
        return parts if self.effects is None else [*parts, self.effects[self._code(values)]]

    def learner(self, cells: pl.Series, others: OtherColumns) -> LevelMeans:
        codes = self._code(cells.cast(pl.Float64).to_numpy())
        return LevelMeans(codes, len(self._codes) - 1, others)

    def _code(self, values: Vector) -> Indices:
        places = self._codes.searchsorted(values)
        return np.where(self._codes[places] == values, places, UNKNOWN)

    @cached_property
    def _codes(self) -> Vector:
        """NaN sorts last, so a search always ends on an entry."""
        return np.append([] if self.codes is None else self.codes, np.nan)

    @cached_property
    def format(self) -> Format:
        return Format(self.type, self.style, self.unit, self.heeds_units)

    @cached_property
    def bare_limit(self) -> float:
        """A larger number without the column's unit is likely to be on another scale."""
        return bare_limit(self.unit, self.largest) if self.heeds_units else math.inf

    def takes(self, unit: str) -> bool:
        """Whether numbers in `unit` are on the scale of those in training."""
        if unit in ("", self.unit) or (is_sign(unit) and not self.heeds_units):
            return True
        # Fractions are percentages by another name, and plain amounts may be in any currency.
        return not self.unit and (self.largest <= MOST_FRACTION if unit == "%" else is_sign(unit))

    @property
    def step(self) -> float:
        """What one unit of the feature is in the units of its format."""
        return DAY if self.type == "date" else 1.0

    def read(self, value: object) -> float | None:
        """A cell in the units of its format: NaN if it is missing, `None` if it is no value."""
        if isinstance(value, str):
            if is_marker(value) and tidy(value).lower() != "nan":
                return math.nan
            return self.format.read_any(value)
        if isinstance(value, int | float) and type(value) is not bool and self.type == "number":
            return float(value) if abs(value) < 1e308 else None
        return math.nan if value is None else None
