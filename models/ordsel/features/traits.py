"""What each column needs beyond a scaled number or one 0/1 column for each category.

Traits are settled in the plan, so that every fold reads a column alike. A column without any is
read as in model format 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ordsel.core.arrays import Indices, Vector
from ordsel.core.schemas import Direction
from ordsel.features.codes import are_codes
from ordsel.features.dates import COLUMNS, Part, varying_parts
from ordsel.features.scores import score_count
from ordsel.features.tails import bend_of
from ordsel.kernels.encoding import LARGEST
from ordsel.tables import Column
from ordsel.tables.dates import DAY

Trait = Literal["text", "effects", "order", "tails", "missing", "constant"] | Part

# Up to this many levels get a 0/1 column each. Among more, a level needs this share of the rows.
MOST_LEVELS, COMMON_SHARE = 64, 0.03
# Fewer missing values than this, or than this share of the rows, are only filled in.
FEWEST_MISSING, MISSING_SHARE = 3, 0.001


@dataclass(frozen=True)
class Recipe:
    """How to encode a column. The target has so many `classes`, which may be `ordered`."""

    column: Column
    traits: Sequence[Trait] = ()
    scale: bool = True
    classes: int = 2
    ordered: bool = False
    direction: Direction | None = None

    @property
    def scores(self) -> int:
        """How many numbers it learns from the classes, if it learns any."""
        return score_count(self.classes, self.ordered, self.type == "text")

    @property
    def type(self) -> str:
        return "text" if "text" in self.traits else self.column.type

    @property
    def date_parts(self) -> list[Part]:
        return [part for part in COLUMNS if part in self.traits]

    def width(self, cells: pl.Series) -> int:
        """The columns of the matrix that `cells` will take."""
        if self.type == "text":
            return self.scores
        own = 1
        if self.type in ("category", "boolean"):
            own = int(self.indicated(cells.alias("").value_counts()["count"]).sum())
            own -= self.direction is not None  # the lowest level has no step
        own += ("missing" in self.traits) + ("order" in self.traits)
        own += sum(len(COLUMNS[part]) for part in self.date_parts)
        return own + ("effects" in self.traits) * (2 * self.scores + 1)

    def indicated(self, counts: pl.Series) -> pl.Series:
        """Which of the levels, which have these `counts` of rows, get a 0/1 column."""
        if "effects" in self.traits:
            return counts >= max(COMMON_SHARE * int(counts.sum()), 2)
        return counts.rank("ordinal", descending=True) <= MOST_LEVELS


def traits_of(cells: pl.Series, column: Column, y: Indices) -> list[Trait]:
    """Of a column that is not free text. `y` holds class positions."""
    return _FINDERS[column.type](cells, column, y)


def known_values(cells: pl.Series) -> Vector:
    """The numbers, or the days since 1970, that are not missing."""
    values = cells.dt.epoch("us") / DAY if cells.dtype.is_temporal() else cells.cast(pl.Float64)
    # A larger value is refused, with its row, when the table is encoded.
    return values.drop_nulls().to_numpy().clip(-LARGEST, LARGEST)


def has_gaps(cells: pl.Series) -> bool:
    return max(FEWEST_MISSING, MISSING_SHARE * len(cells)) <= cells.null_count() < len(cells)


def _of_number(cells: pl.Series, _: Column, y: Indices) -> list[Trait]:
    constant = cells.min() == cells.max()
    return present_traits(
        {
            "tails": bend_of(known_values(cells)) is not None,
            "missing": has_gaps(cells),
            "constant": constant,
            "effects": not constant and are_codes(cells, y),
        }
    )


def _of_date(cells: pl.Series, *_: object) -> list[Trait]:
    days = known_values(cells)
    own = present_traits({"tails": bend_of(days) is not None, "missing": has_gaps(cells)})
    return [*own, *varying_parts(days)]


def _of_category(cells: pl.Series, column: Column, _: Indices) -> list[Trait]:
    return present_traits(
        {"order": len(column.order or ()) > 2, "effects": cells.n_unique() > MOST_LEVELS}
    )


def present_traits(found: dict[Trait, bool]) -> list[Trait]:
    return [trait for trait, present in found.items() if present]


_FINDERS: dict[str, Callable[[pl.Series, Column, Indices], list[Trait]]] = {
    "number": _of_number,
    "date": _of_date,
    "category": _of_category,
    "boolean": lambda *_: [],
}
