"""What is unusual in the rows that a model is given, and the warnings that it earns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.special import xlogy

from ordsel.core.arrays import IndexMatrix
from ordsel.features.layout import Feature
from ordsel.features.usual import MANY, UNBOUNDED
from ordsel.kernels.encoding import COUNTED
from ordsel.tables.spelling import listing, show

# The chance that ordinary rows get a warning for something that training had too.
FALSE_ALARMS = 0.002
# What none of n training rows had, later rows may still have in a share of up to this over n.
UNMET = 16
# A batch stops collecting a column's unseen categories at this many.
MOST_UNSEEN = 100_000

# A feature, and one of `COUNTED`.
Oddity = tuple[str, str]


@dataclass(slots=True)
class Findings:
    """They add up, so that a table encoded in parts is judged as a whole."""

    rows: int = 0
    counts: dict[Oddity, int] = field(default_factory=dict)
    unseen: dict[str, dict[str, None]] = field(default_factory=dict)
    # About how a column's text was read.
    doubts: dict[str, str] = field(default_factory=dict)
    # Set by `Drift.judge`.
    warned: Sequence[Oddity] = ()

    def add(self, other: Findings) -> None:
        self.rows += other.rows
        for oddity, count in other.counts.items():
            self.counts[oddity] = self.counts.get(oddity, 0) + count
        for name, cells in other.unseen.items():
            if len(self.unseen.setdefault(name, {})) < MOST_UNSEEN:
                self.unseen[name] |= cells
        for name, doubt in other.doubts.items():
            self.doubts.setdefault(name, doubt)


class Drift:
    """`columns` are in the order of the rows of the kernels' counts."""

    def __init__(self, columns: Sequence[Feature]) -> None:
        self._columns = {column.name: column for column in columns}
        self._oddities = [(column.name, kind) for column in columns for kind in COUNTED]
        self._training = {
            (column.name, kind): (count, column.usual.rows)
            for column in columns
            if column.usual
            for kind, count in column.usual.counts.items()
        }
        # As many of the rarest as an ordinary row seldom has any of.
        shares = {oddity: count / rows for oddity, (count, rows) in self._training.items()}
        rarest = sorted(shares, key=shares.__getitem__)
        totals = zip(rarest, accumulate(map(shares.__getitem__, rarest)), strict=True)
        self._rare = {oddity for oddity, total in totals if total <= FALSE_ALARMS}
        # A small table may well have no gap in a column that often has them.
        small = (column for column in columns if column.usual and column.usual.rows < MANY)
        self._rare -= {(column.name, "missing") for column in small}

    def named(self, counts: IndexMatrix) -> dict[Oddity, int]:
        flat = counts.ravel()
        return {self._oddities[i]: flat.item(i) for i in flat.nonzero()[0].tolist()}

    def judge(self, findings: Findings) -> list[str]:
        """The warnings, with those about categories first."""
        if not findings.counts and not findings.doubts:
            return []
        strange = [one for one in findings.counts if self._is_strange(one, findings)]
        findings.warned = sorted(strange, key=lambda oddity: oddity[1] != "unseen")
        return [
            *(self._warning(one, findings) for one in findings.warned),
            *findings.doubts.values(),
        ]

    def _is_strange(self, oddity: Oddity, findings: Findings) -> bool:
        name, kind = oddity
        before, rows = self._training.get(oddity, (0, 0))
        if kind == "unseen" and not before and not 0 < rows < MANY:
            return True
        if not rows:
            return False
        counts = findings.counts[oddity], findings.rows, before, rows
        return (name, f"extremely {kind}") in findings.counts or (
            _too_many_rare(*counts)
            if oddity in self._rare
            else _too_many(*counts, len(self._training) - len(self._rare))
        )

    def _warning(self, oddity: Oddity, findings: Findings) -> str:
        name, kind = oddity
        column, where = self._columns[name], f"in {findings.counts[oddity]:,} of {findings.rows:,}"
        where = f" {where} rows" if findings.rows > 1 and column.usual else ""
        if kind == "unseen":
            return (
                f"Column {show(name)} has categories that the model has not seen, or saw too "
                f"rarely to keep{where}: {listing(findings.unseen[name], 5)}. They count as none "
                "of the known ones."
            )
        usual = describe(column)
        if kind == "missing":
            share = usual["missing_share"]
            then = f"in {share:.0%} of rows" if share else "seldom or never"
            return f"Column {show(name)} is missing{where}. In training it was missing {then}."
        low, high = (end if isinstance(end, str) else f"{end:,.12g}" for end in usual["range"])
        sides = ("before", "after") if column.type == "date" else ("below", "above")
        return (
            f"Column {show(name)} is {sides[kind == 'high']} its usual range{where}, which is "
            f"{low} to {high}{', or zero' * ('zero' in usual)}. The model has seen few such "
            "values or none, so its answer may be wrong."
        )


def describe(column: Feature) -> dict[str, Any]:
    """What is usual for a column that knows it, as JSON values."""
    usual = column.usual
    assert usual
    facts: dict[str, Any] = {"missing_share": round(usual.missing / usual.rows, 2)}
    if usual.range == UNBOUNDED:
        return facts
    if column.type == "date":
        days = np.clip(usual.range, -1e9, 1e9).astype("datetime64[D]")
        return facts | {"range": [*map(str, days)]}
    low, high = usual.range
    zero = {"zero": True} if usual.zero and low * high > 0 else {}
    return facts | {"range": [low, high]} | zero


def _too_many_rare(count: int, rows: int, before: int, rows_before: int) -> bool:
    """For what training seldom or never had: one row alone is too many, a few in many are not."""
    expected = rows * (UNMET + 3 * before) / rows_before
    return count > min(expected + min(rows / 40, 2), rows / 2)


@lru_cache(maxsize=4096)
def _too_many(count: int, rows: int, before: int, rows_before: int, tests: int) -> bool:
    """Whether `count` of `rows` is far more than training had, by a likelihood-ratio test."""
    share, usual = count / rows, before / rows_before
    if share <= min(2 * usual, (1 + usual) / 2):
        return False
    # The rows of a request are seldom independent, so a large one counts as fewer.
    size = min(rows, rows_before / 4)
    pooled = (share * size + before) / (size + rows_before)
    log_ratio = size * _divergence(share, pooled) + rows_before * _divergence(usual, pooled)
    return log_ratio > math.log(tests / FALSE_ALARMS)


def _divergence(p: float, q: float) -> float:
    return float(xlogy(p, p / q) + xlogy(1 - p, (1 - p) / (1 - q)))
