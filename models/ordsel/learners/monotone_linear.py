"""Linear learners whose coefficients have given signs, which scikit-learn does not offer.

As in its trees, `monotonic_cst` has 1, -1 or 0 for each column, and a classifier's is about the
second of two classes.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import validate_data

from ordsel.core.arrays import Matrix, Vector
from ordsel.frozen.layers import from_linear_classifier, from_linear_scores
from ordsel.frozen.networks import Layer
from ordsel.learners.estimator import Classifier
from ordsel.learners.thresholds import all_threshold, centred, sign_limits, solve


class MonotoneLogistic(Classifier):
    """Logistic regression for two classes, which is a threshold model with one threshold."""

    alpha: Any = 1.0
    max_iter: Any = 1000
    class_weight: Any = None
    monotonic_cst: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        self.classes_, ranks = np.unique(y, return_inverse=True)
        weight = compute_sample_weight(self.class_weight, y)
        weight = weight if sample_weight is None else weight * sample_weight
        self.coef_, thresholds, self.n_iter_ = solve(
            all_threshold, X, ranks, weight, self.alpha, self.max_iter, self.monotonic_cst
        )
        self.intercept_ = -thresholds
        return self

    def predict_proba(self, X: Any) -> Matrix:
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return np.asarray(expit(np.outer(X @ self.coef_ + self.intercept_, [-1, 1])))

    def frozen_form(self) -> Layer:
        return from_linear_classifier(self)


@dataclass(eq=False, repr=False)
class MonotoneRidge(RegressorMixin, BaseEstimator):
    alpha: float = 1.0
    monotonic_cst: Any = None

    def fit(self, X: Matrix, y: Vector, sample_weight: Vector | None = None) -> Self:
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        share, alpha = weight / weight.sum(), self.alpha / weight.sum()
        X, mean, variance = centred(X, share)
        # As for the threshold models, the search runs on standardised columns.
        unit = np.sqrt(variance + alpha)
        unit[unit == 0] = 1
        gram = ((X.T * share) @ X + alpha * np.eye(len(unit))) / np.outer(unit, unit)
        products = (share * (y - share @ y)) @ X / unit

        def objective(point: Vector) -> tuple[float, Vector]:
            slope = gram @ point - products
            return point @ (slope - products) / 2, slope

        start, bounds = np.zeros(len(unit)), Bounds(*sign_limits(self.monotonic_cst).T)
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
        self.coef_ = best.x / unit
        self.intercept_ = share @ y - mean @ self.coef_
        return self

    def predict(self, X: Matrix) -> Vector:
        return np.asarray(X @ self.coef_ + self.intercept_)

    def frozen_form(self) -> Layer:
        return from_linear_scores(self)
