"""The terms that a user reads, each as a step in the encoded columns that a model reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from ordsel.coefficients.schemas import Term
from ordsel.core.arrays import Vector
from ordsel.features import Encoder, Plan
from ordsel.features.category import Category
from ordsel.features.dates import COLUMNS, Part
from ordsel.features.labels import Lookup, as_numbers
from ordsel.features.quantity import Quantity
from ordsel.kernels.encoding import BLANK, UNKNOWN

MISSING = "(missing)"
_STEPS: dict[Part, list[str]] = {
    "hour": [f"{hour:02}:00" for hour in range(24)],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
}


@dataclass
class Terms:
    """The `origin` is the encoded row in which every term is 0.

    `spare` columns repeat what the others of their feature say, as a reference level's does.
    """

    spans: dict[str, slice]
    origin: Vector
    listed: list[Term] = field(default_factory=list)
    learnt: set[str] = field(default_factory=set)
    spare: list[int] = field(default_factory=list)
    _steps: list[tuple[int, int, float]] = field(default_factory=list)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> Self:
        """For a matrix that is taken as it is."""
        terms = cls({name: slice(j, j + 1) for j, name in enumerate(names)}, np.zeros(len(names)))
        for j, name in enumerate(names):
            terms._add(j, [1.0], name, name)
        return terms

    @classmethod
    def of_encoder(cls, encoder: Encoder, plan: Plan, frame: pl.DataFrame) -> Self:
        """`frame` has the rows that were learnt from."""
        terms = cls(
            dict(zip(encoder.features, encoder.spans, strict=True)), np.zeros(encoder.width)
        )
        cells, orders = encoder.features_in(frame), {one.name: one.order for one in plan.columns}
        for column, span in zip(encoder.columns, encoder.spans, strict=True):
            at = span.start
            if isinstance(column, Quantity):
                at = terms._add_quantity(column, at, cells[column.name].null_count())
            elif isinstance(column, Category) and column.effects is None:
                terms._add_category(column, at, cells[column.name], orders[column.name] or ())
            if column.effects is not None:
                terms.learnt.add(column.name)
                for j, label in enumerate(column.labels[at - span.start :], at):
                    terms._add(j, [1.0], column.name, label)
        return terms

    @property
    def steps(self) -> Any:
        """Sparse, terms x columns: how an encoded row changes when a term rises by 1."""
        rows, columns, values = np.array(self._steps).reshape(-1, 3).T
        places = rows.astype(np.int64), columns.astype(np.int64)
        return sparse.csr_array((values, places), (len(self.listed), len(self.origin)))

    def _add(self, at: int, step: Any, feature: str, name: str, **facts: Any) -> None:
        self._steps += [(len(self.listed), at + j, step[j]) for j in np.flatnonzero(step).tolist()]
        self.listed.append(Term(name=name, feature=feature, **facts))

    def _add_levels(self, at: int, rows: dict[str, Vector], feature: str, name: str) -> None:
        """The first level is the reference."""
        (reference, base), *others = rows.items()
        self.origin[at : at + len(base)] = base
        for level, row in others:
            self._add(at, row - base, feature, f"{name}={level}", level=level, reference=reference)

    def _add_quantity(self, column: Quantity, at: int, missing: int) -> int:
        """Returns where its next column is."""
        name, unit = column.name, "day" if column.type == "date" else column.unit or None
        self.origin[at] = -column.centre / column.spread
        step = (0.01 if unit == "%" else 1) / column.spread  # 12% is stored as 0.12
        note = " ".join(_quantity_notes(column, missing)) or None
        self._add(at, [step], name, name, unit=unit, note=note)
        if column.flags_missing:
            self._add(at + 1, [1.0], name, f"{name}={MISSING}", level=MISSING, reference="(median)")
        at += 1 + column.flags_missing
        for part in column.date_parts:
            rows = np.column_stack([*COLUMNS[part].values()])
            if part in _STEPS:
                named = dict(zip(_STEPS[part], rows, strict=True))
                self._add_levels(at, named, name, f"{name} ({part})")
            else:
                self.origin[at] = rows[0, 0]
                self._add(at, rows[1] - rows[0], name, f"{name} (day of the month)", unit="day")
            at += rows.shape[1]
        return at

    def _add_category(
        self, column: Category, at: int, cells: pl.Series, order: Sequence[str]
    ) -> None:
        found = (column.code(value) for value in cells.cast(pl.String).unique())
        codes = {column.fill if code == BLANK else code for code in found} - {UNKNOWN}
        indicators = np.arange(column.indicator_of.max() + 1)
        rows = {
            MISSING if level is None else level: np.append(
                indicators == column.indicator_of[code], column.numbers[code]
            )
            for code, level in _in_order(column.levels, order)
            if code in codes
        }
        self._add_levels(at, rows, column.name, column.name)
        base = next(iter(rows.values()))
        spare = [*np.flatnonzero(base[indicators]), *range(len(indicators), len(base))]
        self.spare += [at + j for j in spare]


def _in_order(levels: list[str | None], order: Sequence[str]) -> list[tuple[int, str | None]]:
    """With their codes: in their own order, or else sorted, with the missing last."""
    named, lookup = [level for level in levels if level is not None], Lookup(order)
    values = dict(zip(named, as_numbers(named) or named, strict=True))

    def rank(pair: tuple[int, str | None]) -> tuple[int, Any]:
        if (level := pair[1]) is None:
            return 2, 0
        return (1, values[level]) if (position := lookup.find(level)) is None else (0, position)

    return sorted(enumerate(levels), key=rank)


def _quantity_notes(column: Quantity, missing: int) -> Iterator[str]:
    if column.bend and column.type == "date":
        yield "Extreme dates count for less."
    elif column.bend:
        # Rounded, since the ends would give training values away.
        ends = np.array(column.bend[:2]) * (100 if column.unit == "%" else 1)
        low, high = ends.round(1 - int(np.floor(np.log10(np.ptp(ends) or 1))))
        yield f"Holds from about {low:,.10g} to {high:,.10g}. Values beyond count for less."
    if missing and not column.flags_missing:
        yield "Missing values count as the median."
