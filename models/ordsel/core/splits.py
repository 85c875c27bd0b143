"""The one splitter: every fold, hold-out and sample of rows in Ordsel comes from here.

It keeps the classes in proportion, however small they are. Rows of one group stay on one side.
With times, every test row is later than the rows that are learnt from. Rows of weight 0 are on
neither side, and with times the earliest rows are never tested.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ordsel.core.arrays import Flags, Indices, Vector, arrays_at
from ordsel.core.errors import Refusal

FOLDS = 5
# More held-out rows than this add little certainty, so a large table is split only once.
HELD_OUT_ROWS = 20_000
# With times, folds test this share of the rows. Models of less history would say too little.
LATEST_SHARE = 0.5
PLACED_GROUPS = 500


class Split(NamedTuple):
    train: Indices
    test: Indices


def tested(splits: list[Split]) -> Indices:
    return np.concatenate([split.test for split in splits])


@dataclass(frozen=True)
class Splitter:
    """`y` holds class positions, and `groups` numbers from 0.

    Groups that were `noticed`, not named, are subjects whom callers may ask about again. `copies`
    are then the smaller groups that must stay together even so.
    """

    y: Indices
    seed: int = 0
    weight: Vector | None = None
    groups: Indices | None = None
    time: Vector | None = None
    noticed: bool = False
    copies: Indices | None = None

    @property
    def rows(self) -> Indices:
        """Those that have weight."""
        return np.arange(len(self.y)) if self.weight is None else self.weight.nonzero()[0]

    @property
    def independent(self) -> bool:
        """Whether any row may go to either side."""
        return self.groups is None and self.time is None

    @property
    def for_known_subjects(self) -> Splitter | None:
        """The splitter that tests rows of subjects who have other rows to learn from."""
        return Splitter(self.y, self.seed, self.weight, self.copies) if self.noticed else None

    def subset(self, rows: Indices) -> Self:
        return replace(self, **arrays_at(self, rows))

    def folds(self, count: int, most: int | None = None, test_lone: bool = True) -> list[Split]:
        """Up to `count` splits that test no row twice, or one if folds would be over `most` rows.

        Without `test_lone`, a class's only row is learnt in every fold and never tested.
        """
        rows = self.rows
        if self.independent and not test_lone:
            rows = rows[np.bincount(self.y[rows])[self.y[rows]] > 1]
        if most and len(rows) > count * most:
            return [self._share(rows, most / len(rows))]
        if self.time is not None:
            return self._later(self.time, count, LATEST_SHARE)
        fold = self._deal(rows, count)
        splits = [self._rest_and(rows[fold == number]) for number in np.unique(fold)]
        return splits if self.independent else self._usable(splits)

    def share(self, share: float) -> Split:
        """One split that tests about this share of the rows."""
        return self._share(self.rows, share)

    def sample_order(self) -> Indices:
        """The rows, shuffled so that any run of them is a stratified sample.

        One row of each class comes first.
        """
        rows = self._by_class(self.rows)
        y = self.y[rows]
        counts = np.bincount(y)
        rank = np.arange(len(y)) - (counts.cumsum() - counts)[y]
        return np.asarray(rows[np.argsort((rank + 0.5 * (rank > 0)) / counts[y], kind="stable")])

    def runs(self, order: Indices, count: int, size: int = 0) -> list[Split]:
        """Folds, or one split that tests `size` rows, whose training rows keep a sample `order`.

        Independent rows are tested run by run, so the last split learns from the order's start.
        """
        rows = len(order)
        if self.independent:
            count = min(count, rows)
            edges = [rows - size, rows] if size else [rows * i // count for i in range(count + 1)]
            runs = [slice(*ends) for ends in pairwise(edges)]
            return [Split(np.delete(order, run), order[run]) for run in runs]
        splits = [self.share(size / rows)] if size else self.folds(count)
        return [Split(order[np.isin(order, train)], test) for train, test in splits]

    def with_every_class(self, train: Indices) -> Indices:
        """`train`, and the heaviest row of each class that it lacks, for a model that needs all."""
        rows = self.rows
        weight = 1 if self.weight is None else self.weight[rows]
        lacking = np.setdiff1d(self.y[rows], self.y[train])
        return np.union1d(train, rows[[((self.y[rows] == c) * weight).argmax() for c in lacking]])

    def _share(self, rows: Indices, share: float) -> Split:
        if self.time is not None:
            return self._later(self.time, 1, share)[0]
        count = int(share * len(rows))
        if self.groups is None:
            evenly = (2 * np.arange(count) + 1) * len(rows) // (2 * max(count, 1))
            return self._rest_and(np.sort(self._by_class(rows)[evenly]))
        return self._usable([self._rest_and(rows[self._some_groups(self.groups[rows], count)])])[0]

    def _by_class(self, rows: Indices) -> Indices:
        """Class after class, shuffled within each."""
        shuffled = rows[np.random.default_rng(self.seed).permutation(len(rows))]
        return shuffled[np.argsort(self.y[shuffled], kind="stable")]

    def _deal(self, rows: Indices, count: int) -> Indices:
        """A fold for each of the rows."""
        if self.groups is not None:
            return _deal_groups(self.y[rows], self.groups[rows], count, self.seed)
        fold = np.empty(len(self.y), np.int64)
        fold[self._by_class(rows)] = np.arange(len(rows)) % count
        return fold[rows]

    def _some_groups(self, groups: Indices, count: int) -> Flags:
        """Random whole groups of about `count` rows together: at least one, and never all."""
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        shuffled = np.random.default_rng(self.seed).permutation(len(sizes))
        taken = np.searchsorted(sizes[shuffled].cumsum() - sizes[shuffled] / 2, count)
        return np.isin(group, shuffled[: np.clip(taken, 1, len(sizes) - 1)])

    def _later(self, time: Vector, count: int, share: float) -> list[Split]:
        """The latest `share` of the rows in periods, each tested after learning all before it."""
        rows = self.rows
        moments = np.sort(time[rows])
        starts = moments[(len(rows) * (1 - share + share * np.arange(count) / count)).astype(int)]
        starts = np.unique(starts.clip(moments[moments > moments[0]].min(initial=np.inf)))
        if self.groups is None:
            periods = pairwise([*starts, np.inf])
            sides = [(time[rows] < a, (a <= time[rows]) & (time[rows] < b)) for a, b in periods]
        else:
            # Subjects may last through every period, so each fold has its own subjects instead.
            fold, late = self._deal(rows, max(count, 2)), time[rows] >= starts[0]
            sides = [(~late & (fold != i), late & (fold == i)) for i in np.unique(fold)]
        return self._usable([Split(rows[train], rows[test]) for train, test in sides])[:count]

    def _rest_and(self, test: Indices) -> Split:
        return Split(np.setdiff1d(self.rows, test, assume_unique=True), test)

    def _usable(self, splits: list[Split]) -> list[Split]:
        if usable := [split for split in splits if len(split.train) and len(split.test)]:
            return usable
        needed = "at least two groups" if self.time is None else "earlier rows and later ones"
        apart = " from different groups" * (self.time is not None and self.groups is not None)
        weighty = " of weight above 0" * (len(self.rows) < len(self.y))
        raise Refusal(f"Cross-validation needs {needed}{apart}. Add rows{weighty}.")


def _deal_groups(y: Indices, groups: Indices, folds: int, seed: int) -> Indices:
    """Each row's fold, with the classes spread as evenly as whole groups allow.

    The largest groups go first, each to the fold that has least of its classes so far. There are
    enough of any others for their turns to even out.
    """
    _, first, group, sizes = np.unique(groups, True, True, True)
    labels, ends = y[np.argsort(group, kind="stable")], sizes.cumsum()
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    largest, others = np.split(
        shuffled[np.argsort(-sizes[shuffled], kind="stable")], [PLACED_GROUPS]
    )
    totals = np.bincount(y)
    worth = 1 / np.maximum(totals, 1) ** 2
    folds = min(folds, len(sizes))
    load, filled = np.zeros((folds, len(totals))), np.zeros(folds)
    fold_of = np.empty(len(sizes), np.int64)
    for one in largest:
        counts = np.bincount(labels[ends[one] - sizes[one] : ends[one]], minlength=len(totals))
        fold = fold_of[one] = np.lexsort((filled, load @ counts))[0]
        load[fold] += counts * worth
        filled[fold] += sizes[one]
    fold_of[others[np.argsort(y[first[others]], kind="stable")]] = np.arange(len(others)) % folds
    return np.asarray(fold_of[group])
