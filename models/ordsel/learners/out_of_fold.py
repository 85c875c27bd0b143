"""What learners predict for rows that they were not fitted on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ordsel.core.arrays import Array, Indices
from ordsel.core.errors import Refusal
from ordsel.core.parallel import spread
from ordsel.core.splits import Split, Splitter, tested

# For the folds inside one fit, which multiply those of any evaluation around it.
INNER_FOLDS = 3

Fit = Callable[[Indices], Any]  # from training rows to a model
Predict = Callable[[Any, Indices], Array]  # from a model and test rows to a value for each row


class OutOfFold(NamedTuple):
    rows: Indices  # those that were tested, fold after fold. With times, the earliest are not
    predictions: list[Array]  # for each fit, in the order of `rows`
    models: list[Any]  # for each fit, its model of the `refit` rows


def inner_folds(
    splitter: Splitter, count: int = INNER_FOLDS, most: int | None = None
) -> list[Split]:
    return _somehow(splitter, lambda rows: rows.folds(count, most))


def inner_share(splitter: Splitter, share: float) -> Split:
    return _somehow(splitter, lambda rows: rows.share(share))


def _somehow[T](splitter: Splitter, split: Callable[[Splitter], T]) -> T:
    """A fit may be left with one group or one moment, and then splits by what it still can."""
    for rows in splitter, replace(splitter, time=None), replace(splitter, groups=None):
        with suppress(Refusal):
            return split(rows)
    return split(replace(splitter, groups=None, time=None))


def with_every_class(splitter: Splitter, train: Indices) -> tuple[Indices, Splitter]:
    """A fold's training rows and their splitter, for a model that needs every class.

    A class that they lack lends them a row. With groups or times that row would give the tested
    ones away, so a training row of the nearest class stands in for it.
    """
    if splitter.independent:
        rows = splitter.with_every_class(train)
        return rows, splitter.subset(rows)
    y = splitter.y[train]
    lacking = np.setdiff1d(splitter.y[splitter.rows], y)
    rows = np.append(train, train[[np.abs(y - each).argmin() for each in lacking]])
    return rows, replace(splitter.subset(rows), y=np.append(y, lacking))


def for_calibration(
    y: Indices, rows: Indices, held_out: Array, in_sample: Callable[[Indices], Array]
) -> tuple[Indices, Array]:
    """Rows of every class, in order, and their predictions.

    A class that has none among the held-out `rows` makes do with those of the final model.
    """
    if len(others := np.flatnonzero(~np.isin(y, y[rows]))):
        rows, held_out = np.append(rows, others), np.concatenate([held_out, in_sample(others)])
    return np.sort(rows), held_out[rows.argsort()]


def out_of_fold(
    fits: Sequence[Fit],
    predict: Predict,
    folds: list[Split],
    refit: Indices | None = None,
    **joblib: Any,
) -> OutOfFold:
    """Run each fit on every fold, and on the `refit` rows if given, all in one parallel batch."""
    refits = [] if refit is None else [partial(fit, refit) for fit in fits]
    trials = [partial(_test, fit, predict, fold) for fit in fits for fold in folds]
    results = spread([*refits, *trials], **joblib)
    starts = range(len(refits), len(results), len(folds))
    predictions = [np.concatenate(results[start : start + len(folds)]) for start in starts]
    return OutOfFold(tested(folds), predictions, results[: len(refits)])


def _test(fit: Fit, predict: Predict, fold: Split) -> Array:
    return predict(fit(fold.train), fold.test)
