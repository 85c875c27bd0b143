"""Which rows are held out together. Every method of an evaluation gets the same folds."""

from dataclasses import dataclass

import numpy as np

from app.errors import Invalid
from app.evaluation.schemas import Order
from app.features import Labelled
from app.tables.spelling import listing
from models.arrays import Flags, Indices
from models.folds import stratified_folds


@dataclass(frozen=True)
class Folds:
    """Positions in the labelled rows. A fold learns from all `rows` that it does not test."""

    rows: Indices
    tests: list[Indices]
    # For each labelled row, what it is drawn with in a bootstrap: its group, or itself.
    units: Indices
    warnings: list[str]

    @property
    def tested(self) -> Indices:
        return np.concatenate(self.tests)


def make_folds(order: Order, data: Labelled) -> Folds:
    request, classes, y = order.request, order.plan.classes, data.y
    rows = np.arange(len(y)) if data.weight is None else data.weight.nonzero()[0]
    counts = np.bincount(y[rows], minlength=len(classes))
    warnings = []

    def warn(which: Flags, message: str) -> None:
        if which.any():
            warnings.append(f"{message}: {listing([classes[i] for i in np.flatnonzero(which)])}.")

    if order.group is None:
        units, free = np.arange(len(y)), rows[counts[y[rows]] > 1]
        tests = [free[test] for _, test in stratified_folds(y[free], request.folds, request.seed)]
        warn(counts == 1, "Classes with one row are learnt in every fold and never tested")
    else:
        units = data.frame[order.group].rank("dense").to_numpy().astype(np.int64)
        tests = [rows[t] for t in group_folds(y[rows], units[rows], request.folds, request.seed)]
        folds_with = np.sum([np.bincount(y[t], minlength=len(classes)) > 0 for t in tests], axis=0)
        warn(folds_with == 1, "Classes that lie in one fold are tested without having been learnt")
    if len(tests) < 2:
        needed = "two groups" if order.group else "a class with two rows"
        weighty = " of weight above 0" if request.weight else ""
        raise Invalid(f"Cross-validation needs at least {needed}{weighty}. Add rows.")
    if len(tests) < request.folds:
        unit = "groups" if order.group else "rows to test"
        warnings.append(f"There are only {len(tests)} {unit}, so there are {len(tests)} folds.")
    rare = (counts > 1) & (counts < len(tests))
    warn(rare, "Classes with fewer rows than folds make the class-averaged metrics uncertain")
    return Folds(rows, tests, units, warnings)


def group_folds(y: Indices, groups: Indices, folds: int, seed: int) -> list[Indices]:
    """The test rows of each fold: whole groups, with the classes spread as evenly as they allow.

    The largest group goes first, each to the fold that has least of its classes so far.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    labels = np.split(y[np.argsort(group, kind="stable")], sizes.cumsum()[:-1])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    totals = np.bincount(y)
    worth = 1 / np.maximum(totals, 1) ** 2
    folds = min(folds, len(sizes))
    load, filled = np.zeros((folds, len(totals))), np.zeros(folds)
    fold_of = np.empty(len(sizes), np.int64)
    for one in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        counts = np.bincount(labels[one], minlength=len(totals))
        fold = fold_of[one] = np.lexsort((filled, load @ counts))[0]
        load[fold] += counts * worth
        filled[fold] += sizes[one]
    return [np.flatnonzero(fold_of[group] == fold) for fold in range(folds)]
