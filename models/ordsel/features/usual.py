"""What a feature's training values were like."""

import math
from typing import ClassVar, Self

import numpy as np

from ordsel.core.arrays import Array
from ordsel.core.storable import Storable

# The share of values at each end that has no say in the usual range.
TAIL = 0.01
# Fewer values show no range, and fewer than `MANY` cannot show that something never happens.
FEW, MANY = 10, 100
# Values that span more interquartile ranges than this may go on to any size.
LONG_TAIL = 10
YEAR = 365.25

Range = tuple[float, float]
UNBOUNDED = (-1e300, 1e300)


class Usual(Storable):
    """Of the training `rows`, how many were `missing`, too `low`, too `high` or `unseen`.

    Callers can find any bound by trial, so each is far from the values and coarsely rounded.
    """

    form: ClassVar[str] = "usual"

    rows: int
    missing: int
    low: int = 0
    high: int = 0
    unseen: int = 0
    range: Range = UNBOUNDED
    # One value outside these is worth a warning, among any number of rows.
    extremes: Range = UNBOUNDED
    # Whether zero is usual, even if it is outside the range.
    zero: bool = False

    @classmethod
    def of_quantity(cls, known: Array, rows: int, dates: bool) -> Self:
        if len(known) < FEW:
            return cls(rows=rows, missing=rows - len(known))
        # Without the zeros, since a column of mostly zeros says little about its other values.
        values = known if dates else known[known != 0]
        zero = not dates and (len(values) < len(known) or _nears_zero(values))
        (low, high), extremes = _date_ranges(values) if dates else _number_ranges(values)
        if zero and len(values) < MANY:
            low, high = min(low, 0), max(high, 0)
        return cls(
            rows=rows,
            missing=rows - len(known),
            low=int((values < low).sum()),
            high=int((values > high).sum()),
            range=(low, high),
            extremes=extremes,
            zero=zero,
        )

    @classmethod
    def of_category(cls, kept: Array, rows: int, missing: int, dropped: int) -> Self:
        """`kept` has each level's rows. New levels are as common as those met once (Good 1953)."""
        rare = kept[(kept <= max(5, rows / 500)) & (kept < rows / 10)]
        # Levels that were kept for being the commonest owe some of their rows to luck.
        lucky = min(dropped, int(2 * np.sqrt(kept).sum()))
        unseen = min(rows, dropped + lucky + max(int((rare == 1).sum()), min(len(rare), 1)))
        return cls(rows=rows, missing=missing, unseen=unseen)

    def is_sound(self) -> bool:
        counted = all(0 <= count <= self.rows < 2**53 for count in self.counts.values())
        return self.rows > 0 and counted and all(map(math.isfinite, self.range + self.extremes))

    @property
    def counts(self) -> dict[str, int]:
        return {"missing": self.missing, "low": self.low, "high": self.high, "unseen": self.unseen}


def _ends(values: Array) -> list[float]:
    """The least, a low, the middle, a high and the greatest value."""
    inner = int(TAIL * len(values))
    ends: list[float] = np.sort(values)[[0, inner, len(values) // 2, -1 - inner, -1]].tolist()
    return ends


def _nears_zero(values: Array) -> bool:
    sizes = np.abs(values)
    least, _, middle, _, _ = _ends(sizes)
    return least < middle / 8 or (least <= 3 and bool((sizes % 1 == 0).all()))


def _number_ranges(values: Array) -> tuple[Range, Range]:
    if not len(values):
        return (0, 0), UNBOUNDED
    least, low, middle, high, most = _ends(values)
    if high < 0:
        usual, extremes = _number_ranges(-values)
        return (-usual[1], -usual[0]), (-extremes[1], -extremes[0])
    quarter, three_quarters = np.quantile(values, [0.25, 0.75]).tolist()
    long_tailed = most - least > LONG_TAIL * (three_quarters - quarter)
    # The fewer the values, the less of their tails they show.
    doubt = (24 if long_tailed else 8) / math.sqrt(len(values))
    usual = _widened(low, middle, high, 2 + 2 * doubt, 0.5 + doubt, low > 0)
    if long_tailed or len(values) < 2 * MANY:
        return usual, UNBOUNDED
    # Only values that bunch above zero show that they cannot cross it, or come near it.
    bunched = least > 0 and high - middle > 1.5 * (middle - low)
    bottom, top = _widened(least, middle, most, 16, 2.5, bunched)
    return usual, (0 if bunched and least < middle / 8 else bottom, top)


def _widened(
    low: float, middle: float, high: float, widths: float, power: float, positive: bool
) -> Range:
    """Some widths further out. Positive values also spread by factors, and stay above zero."""
    margin = max(widths * (high - low or abs(high)), 1e-300)
    bottom, top = low - margin, high + margin
    if not positive:
        return _rounded(bottom, margin, -1), _rounded(top, margin, 1)
    top = max(top, high * min(high / middle, 1e6) ** power)
    floor = max(low * min((low / middle) ** max(power, 1.5), 1 / widths) / 2, 1e-300)
    bottom = _rounded(bottom, margin, -1) if bottom > low / 2 else _rounded(floor, floor, -1)
    return bottom, _rounded(top, max(top - high, margin), 1)


def _rounded(value: float, margin: float, direction: int) -> float:
    """Up or down, to the place of the first digit of `margin`."""
    place = math.floor(math.log10(margin))
    return float(f"{direction * math.ceil(direction * value / 10.0**place)}e{place}")


def _date_ranges(days: Array) -> tuple[Range, Range]:
    """Time goes on, so at least the year after training is usual, but never more than six."""
    least, low, _, high, most = _ends(days)
    ahead = min(max((high - low) / 2, YEAR), 5 * YEAR)
    far = max(3 * (most - least), 6 * YEAR)
    usual = _new_year(low - max(high - low, YEAR), 0), _new_year(high + ahead, 1)
    return usual, (_new_year(least - far, 0), _new_year(most + far, 1))


def _new_year(day: float, later: int) -> float:
    year = np.datetime64(int(day), "D").astype("datetime64[Y]") + np.timedelta64(later, "Y")
    return float(year.astype("datetime64[D]").astype(np.int64))
