"""Fit a pool, and find its members' probabilities on the DSEL."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ordsel.core.arrays import Cube, Indices, Matrix, subset_of
from ordsel.core.parallel import spread
from ordsel.core.splits import Splitter
from ordsel.core.training import Training
from ordsel.frozen import Block, pool_of
from ordsel.frozen.predictor import in_chunks
from ordsel.learners.fitting import fit_frozen
from ordsel.learners.out_of_fold import Fit, Predict, inner_folds, inner_share, out_of_fold
from ordsel.selection.dsel import Dsel

# The search takes longer with each row, long after competences have stopped improving.
DSEL_ROWS = 100_000


@dataclass(frozen=True)
class LearnerMember:
    """How to fit one member: an unfitted classifier, and the seed of its bootstrap if any."""

    learner: Any
    bootstrap: int | None = None
    takes_weights: bool = True

    def __call__(self, training: Training, rows: Indices) -> Block:
        return fit_frozen(self.learner, *self.sample(training, rows), training.n_classes)

    def sample(self, training: Training, rows: Indices) -> tuple[Matrix, Splitter]:
        """The rows that this member learns from."""
        weight = subset_of(training.weight, rows)
        if self.bootstrap is not None:
            drawn = np.random.default_rng(self.bootstrap).integers(len(rows), size=len(rows))
            if self.takes_weights:
                drawn, times = np.unique(drawn, return_counts=True)
                weight = times * (1.0 if weight is None else weight[drawn])
            rows = rows[drawn]
        return training.X[rows], replace(training.splitter.subset(rows), weight=weight)


Member = Callable[[Training, Indices], Block]


def answers_of(pool: Block, X: Matrix) -> Cube:
    return in_chunks(lambda chunk: {"all": pool(chunk)}, X, pool.cost)["all"]


def fit_members(
    members: Sequence[Member], training: Training, fraction: float | None, n_jobs: int | None = None
) -> tuple[Block, Dsel]:
    """The frozen pool and its DSEL, as `fit_and_judge` makes them."""
    fits = [partial(member, training) for member in members]
    return fit_and_judge(
        fits,
        lambda pool, rows: answers_of(pool, training.X[rows]),
        pool_of,
        training,
        fraction,
        n_jobs,
    )


def fit_and_judge[P](
    fits: Sequence[Fit],
    predict: Predict,
    join: Callable[[list[Any]], P],
    training: Training,
    fraction: float | None,
    n_jobs: int | None,
) -> tuple[P, Dsel]:
    """Keep a stratified fraction of the rows from the members as the DSEL.

    With none, cross-validate each member for the DSEL, then refit it on all rows.
    """
    splitter = training.splitter
    if fraction is None:
        folds = inner_folds(splitter, most=DSEL_ROWS)
        rows, by_member, members = out_of_fold(fits, predict, folds, splitter.rows, n_jobs=n_jobs)
        kept = _shuffled(len(rows), training.seed)[:DSEL_ROWS]
        pool, rows, answers = join(members), rows[kept], np.concatenate(by_member, axis=1)[kept]
    else:
        train, rows = inner_share(splitter, fraction)
        pool = join(spread([partial(fit, train) for fit in fits], n_jobs))
        rows = rows[_shuffled(len(rows), training.seed)]
        answers = predict(pool, rows)
    return pool, Dsel.of(training.X[rows], training.y[rows], rows, answers)


def fit_beside_dsel(members: Sequence[Member], training: Training) -> tuple[Block, Dsel]:
    """Fit the members on all rows, and judge them on `training.dsel`."""
    if training.dsel is None:
        raise ValueError("The DSEL needs a fraction of the rows, or rows of its own")
    pool = pool_of(
        spread([partial(member, training, training.splitter.rows) for member in members])
    )
    X, y = training.dsel
    rows = _shuffled(len(y), training.seed)
    return pool, Dsel.of(X[rows], y[rows], rows, answers_of(pool, X[rows]))


def _shuffled(count: int, seed: int) -> Indices:
    """Ties in distance go to the lower position, which must not favour a file's first class."""
    return np.random.default_rng([seed, count]).permutation(count)
