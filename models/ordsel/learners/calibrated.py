"""Probabilities for a classifier that only gives scores."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ordsel.core.arrays import Array, Indices, Matrix, Vector
from ordsel.frozen import Block
from ordsel.frozen.freeze import chain_of, form_of, form_of_scores
from ordsel.frozen.inputs import Inputs
from ordsel.learners.estimator import SplittingLearner
from ordsel.learners.out_of_fold import for_calibration, inner_folds, out_of_fold, with_every_class


class Calibrated(SplittingLearner):
    """A logistic regression on the estimator's out-of-fold `decision_function`.

    Unlike `CalibratedClassifierCV` it accepts classes with fewer rows than folds.
    """

    estimator: Any
    random_state: int = 0

    def fit(self, X: Matrix, y: Array, sample_weight: Vector | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        splitter = self.splitter(codes, self.random_state)

        def fit(train: Indices) -> Any:
            rows, fold = with_every_class(splitter, train)
            labels = self.classes_[fold.y]
            return clone(self.estimator).fit(X[rows], labels, sample_weight=weight[rows])

        def scores_of(model: Any, rows: Indices) -> Matrix:
            return _scores(model, X[rows])

        folds = inner_folds(splitter)
        rows, (scores,), (self.estimator_,) = out_of_fold(
            [fit], scores_of, folds, splitter.rows, n_jobs=1
        )
        if not splitter.independent:
            # A score says nothing of a class that its model met only through a stand-in.
            met = np.concatenate([np.isin(codes[test], codes[train]) for train, test in folds])
            rows, scores = rows[met], scores[met]
        rows, scores = for_calibration(codes, rows, scores, partial(scores_of, self.estimator_))
        self.calibrator_ = make_pipeline(
            StandardScaler(), LogisticRegression(alpha=0.1, max_iter=1000)
        )
        self.calibrator_.fit(scores, y[rows], logisticregression__sample_weight=weight[rows])
        return self

    def predict_proba(self, X: Matrix) -> Matrix:
        return np.asarray(self.calibrator_.predict_proba(_scores(self.estimator_, X)))

    def frozen_form(self) -> Block | None:
        head = form_of(self.calibrator_, Inputs.finite(self.calibrator_.n_features_in_))
        return chain_of(form_of_scores(self.estimator_), head)


def _scores(model: Any, X: Matrix) -> Matrix:
    return np.asarray(model.decision_function(X)).reshape(len(X), -1)
