"""The geometry and colours of the charts. The templates draw them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from ordsel.core.schemas import Label
from ordsel_server.api.pages import wording

SHADES = 8
# In pixels: what a matrix has for its cells on a phone and on a wide screen, and what they take.
MATRIX_ROOM = {"small": 310, "large": 690}
CHARACTER, GAP = 8.3, 4


def scale(intervals: Iterable[Sequence[float]], *more: Sequence[float]) -> Callable[[float], float]:
    """Maps values to shares of a chart's width, which holds all the intervals."""
    ends = [*chain(*intervals, *more)]
    room = 0.04 * (max(ends) - min(ends)) or 0.5
    low, high = min(ends) - room, max(ends) + room
    return lambda value: (value - low) / (high - low)


def stacked(shares: Sequence[float]) -> list[tuple[float, float]]:
    """Each share, after the sum of those before it."""
    return [*zip(accumulate(shares, initial=0.0), shares, strict=False)]


def colours(classes: int) -> list[str]:
    """From blue to orange, which colour-blind readers tell apart too. All bear dark text."""
    blue, pale, orange = (96, 150, 232), (226, 224, 216), (238, 132, 58)
    places = np.linspace(0, 2, classes)
    channels = [np.interp(places, [0, 1, 2], ends) for ends in zip(blue, pale, orange, strict=True)]
    return ["#" + bytes(map(round, colour)).hex() for colour in zip(*channels, strict=True)]


def shades(counts: Sequence[float]) -> list[int]:
    """How dark each cell in a row of the confusion matrix is. Only an empty one is blank."""
    shares = np.divide(counts, sum(counts) or 1)
    return [int(shade) for shade in np.ceil(shares * SHADES).clip(max=SHADES)]


def matrix_size(confusion: Sequence[Sequence[float]]) -> str | None:
    """The least of `MATRIX_ROOM` that shows every count whole, if any does."""
    texts = {str(len(confusion)), *map(wording.count, set(chain(*confusion)))}
    return next((size for size in MATRIX_ROOM if _fit(texts, len(confusion), size)), None)


def heads_fit(classes: Sequence[Label], size: str | None) -> bool:
    """Whether the classes' names have room above the columns of a matrix."""
    return size is not None and _fit(map(wording.label, classes), len(classes), size)


def _fit(texts: Iterable[str], columns: int, size: str) -> bool:
    longest = max(sum(1 + (east_asian_width(c) in "WF") for c in text) for text in texts)
    return columns * (longest * CHARACTER + GAP) <= MATRIX_ROOM[size]


def commonest_mistakes(confusion: Sequence[Sequence[float]], most: int) -> list[tuple[int, int]]:
    """True and predicted classes, for a matrix that is too large to read."""
    wrong = np.array(confusion)
    np.fill_diagonal(wrong, 0)
    cells = np.argsort(-wrong, axis=None, kind="stable")[:most].tolist()
    return [divmod(cell, len(wrong)) for cell in cells if wrong.flat[cell]]


def highest_class(branch: dict[str, Any]) -> Any:
    """Of a branch of a described cut tree."""
    return branch["class"] if "class" in branch else highest_class(branch["right"])
