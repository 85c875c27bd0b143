"""Linear threshold models: P(class <= i) = F(thresholds_[i] - X @ coef_).

They minimise the summed loss + alpha / 2 * |coef_|^2, in at most `max_iter` steps of L-BFGS.

- `class_order`: the labels from low to high. Numbers order themselves.
- `class_weight`: "balanced", or a weight for each label.
- `monotone`: for some columns, the sign that the coefficient must have unless it is 0.
"""

from abc import abstractmethod
from dataclasses import field
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from ordsel.core.arrays import Matrix
from ordsel.core.parallel import spread
from ordsel.core.validation import monotone_of
from ordsel.frozen.thresholds import LinearThresholds, Link
from ordsel.learners.estimator import RequestLimit
from ordsel.learners.thresholds import (
    LIKELIHOODS,
    Loss,
    all_threshold,
    immediate_threshold,
    probit,
    solve,
)
from ordsel.ordinal.estimator import OneScoreClassifier


class ThresholdModel(OneScoreClassifier):
    alpha: Annotated[
        float, Field(ge=0, description="The L2 penalty on the coefficients."), RequestLimit(1e9)
    ] = 1.0
    max_iter: Annotated[int, Field(ge=1), RequestLimit(10_000)] = 1000
    class_order: Any = None
    class_weight: Any = None
    monotone: Any = field(default=None, kw_only=True)
    model_: LinearThresholds = field(init=False)

    @abstractmethod
    def _loss(self) -> Loss: ...

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit `coef_`, and `thresholds_` between the classes that have rows."""
        X, splitter = self._rows(X, y, sample_weight, groups, time)
        present, ranks = np.unique(splitter.y, return_inverse=True)
        weight = np.ones(len(ranks)) if splitter.weight is None else splitter.weight
        loss, signs = self._loss(), monotone_of(self)
        task = partial(solve, loss, X, ranks, weight, self.alpha, self.max_iter, signs)
        ((self.coef_, self.thresholds_, self.n_iter_),) = spread([task], n_jobs=1)
        self.model_ = LinearThresholds(
            n_features=self.n_features_in_,
            n_classes=len(self.classes_),
            present=present,
            coefficients=self.coef_,
            thresholds=self.thresholds_,
            link="probit" if loss is probit else "logit",
        )
        return self

    def _sparse_output(self, X: Any, name: str) -> Matrix:
        return self.model_.complete(self.model_.steps(X @ self.coef_), (name,))[name]


class ProportionalOdds(ThresholdModel, kind="proportional_odds"):
    """One linear score cut by thresholds, fitted by maximum likelihood.

    The model is that of McCullagh (1980), with `link` "logit" or "probit".
    """

    link: Link = "logit"

    def _loss(self) -> Loss:
        return LIKELIHOODS[self.link]


class AllThreshold(ThresholdModel, kind="all_threshold"):
    """One linear score cut by thresholds; a row pays for every threshold that it crosses.

    The loss is that of Rennie and Srebro (2005).
    """

    def _loss(self) -> Loss:
        return all_threshold


class ImmediateThreshold(ThresholdModel, kind="immediate_threshold"):
    """One linear score cut by thresholds; a row pays only for the two around its class.

    The loss is that of Rennie and Srebro (2005).
    """

    def _loss(self) -> Loss:
        return immediate_threshold
