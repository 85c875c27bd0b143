"""A regressor on class positions, with thresholds and a noise scale that give probabilities."""

from dataclasses import field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from ordsel.core.arrays import Indices, Matrix, Vector, subset_of
from ordsel.core.parallel import spread
from ordsel.core.splits import Splitter
from ordsel.core.validation import dense, monotone_of, with_copies
from ordsel.frozen import Average, Block, Chain, Layer, freeze
from ordsel.frozen.thresholds import Link, RegressorThresholds
from ordsel.learners.constraints import constrained
from ordsel.learners.fitting import fit_rows
from ordsel.learners.out_of_fold import for_calibration, inner_folds, out_of_fold
from ordsel.learners.thresholds import LIKELIHOODS, Loss, solve
from ordsel.ordinal.estimator import OneScoreClassifier

# Keeps the noise above 0 when the out-of-fold predictions separate the classes.
PENALTY = 0.01
# In class steps. At this noise every row gets the classes' shares.
MAX_NOISE = 1e6


class ThresholdRegression(OneScoreClassifier, kind="threshold_regression"):
    """A regressor on class positions, with thresholds and noise fitted out of fold.

    P(class <= i) = F((thresholds_[i] - prediction) / noise_).

    The thresholds and the noise are fitted to out-of-fold predictions, since a regressor's errors
    on its own training rows are too small.

    - `estimator`: a regressor, or a list of them to average. A classifier predicts the mean
      position under its probabilities.
    - `link`: F, "logit" or "probit".
    """

    estimator: Any = None
    link: Link = "logit"
    n_jobs: Any = None
    class_order: Any = None
    class_weight: Any = None
    random_state: Any = 0
    monotone: Any = field(default=None, kw_only=True)

    @classmethod
    def build(cls, seed: int, **parameters: Any) -> Self:
        regressors = parameters.pop("learner").build_regressors(seed)
        return cls(regressors, random_state=seed, **parameters)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        if self.estimator is None:
            raise ValueError("estimator is None: pass a regressor")
        X, splitter = self._rows(X, y, sample_weight, groups, time)
        X = dense(X)
        splitter = with_copies(replace(splitter, seed=self.random_state), X, groups)
        present, ranks = np.unique(splitter.y, return_inverse=True)
        learners = self.estimator if isinstance(self.estimator, list) else [self.estimator]
        directions = monotone_of(self)
        if any(directions) and any(map(is_classifier, learners)):
            raise ValueError("With monotone, estimator must be a regressor, not a classifier.")
        fits = [partial(_regressor, constrained(one, directions), X, splitter) for one in learners]
        folds = inner_folds(splitter)
        tested, by_learner, blocks = out_of_fold(
            fits, lambda block, test: block(X[test]), folds, splitter.rows, n_jobs=self.n_jobs
        )
        regressor = Average.of(blocks) if len(blocks) > 1 else blocks[0]
        rows, predictions = for_calibration(
            ranks, tested, np.mean(by_learner, axis=0).ravel(), lambda at: regressor(X[at]).ravel()
        )
        loss, weight = LIKELIHOODS[self.link], subset_of(splitter.weight, rows)
        calibrate = partial(_calibrate, loss, predictions, ranks[rows], weight)
        ((self.thresholds_, self.noise_),) = spread([calibrate], n_jobs=1)
        self.model_ = RegressorThresholds(
            n_features=self.n_features_in_,
            n_classes=len(self.classes_),
            present=present,
            regressor=regressor,
            thresholds=self.thresholds_,
            noise=self.noise_,
            link=self.link,
        )
        return self


def _regressor(learner: Any, X: Matrix, splitter: Splitter, rows: Indices) -> Block:
    fitted = fit_rows(learner, X, splitter, rows)
    block = freeze(fitted, X[rows])
    if not is_classifier(fitted):
        return block
    return Chain(steps=[block, Layer(weights=fitted.classes_[:, None], bias=np.zeros(1))])


def _calibrate(
    loss: Loss, predictions: Vector, ranks: Indices, weight: Vector | None
) -> tuple[Vector, float]:
    """The thresholds and the noise: a threshold model whose only feature is the prediction."""
    weight = np.ones(len(ranks)) if weight is None else weight / weight.mean()
    (slope,), thresholds, _ = solve(loss, predictions[:, None], ranks, weight, PENALTY)
    if slope > 1 / MAX_NOISE:
        return thresholds / slope, 1 / slope
    # No better than chance. Reading the regressor upside down would only fit the folds' noise.
    _, thresholds, _ = solve(loss, np.zeros((len(ranks), 1)), ranks, weight, PENALTY)
    return thresholds * MAX_NOISE, MAX_NOISE
