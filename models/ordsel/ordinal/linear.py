"""Linear threshold models: P(class <= i) = F(thresholds_[i] - X @ coef_).

They minimise the summed loss + alpha / 2 * |coef_|^2, in at most `max_iter` steps of L-BFGS.

- `class_order`: the labels from low to high. Numbers order themselves.
- `class_weight`: "balanced", or a weight for each label.
- `monotone`: for some columns, the sign that the coefficient must have unless it is 0.
- `frequency_weights`: whether, for standard errors, a row of weight 3 counts as three rows.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from ordsel.coefficients.design import Design
from ordsel.coefficients.schemas import CoefficientTable
from ordsel.coefficients.table import tabulate
from ordsel.coefficients.terms import Terms
from ordsel.coefficients.uncertainty import LinearFit
from ordsel.core.arrays import Matrix
from ordsel.core.parallel import spread
from ordsel.core.splits import Splitter
from ordsel.core.validation import feature_names, monotone_of, splitter_of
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
    frequency_weights: Annotated[
        bool, Field(description="For standard errors, a row of weight 3 counts as three rows.")
    ] = field(default=False, kw_only=True)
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
        self.coefficient_table_: CoefficientTable | None = None
        return self

    def fit_coefficients(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> CoefficientTable:
        """Fit, and give the coefficients with their standard errors and Brant's test.

        With `groups`, the errors allow for rows of one subject. The table is kept as
        `coefficient_table_`.
        """
        self.fit(X, y, sample_weight, groups)
        rows = splitter_of(*self._targets(y, sample_weight), groups, None)
        X = self._table(X, reset=False)
        fit = self.linear_fit(self.model_, X, rows, sample_weight, monotone_of(self))
        classes = self.class_order_[self.model_.present].tolist()
        self.coefficient_table_ = tabulate(fit, Terms.of_names(feature_names(self)), classes)
        return self.coefficient_table_

    def linear_fit(
        self,
        model: LinearThresholds,
        X: Any,
        rows: Splitter,
        sample_weight: Any,
        signs: Sequence[int],
    ) -> LinearFit:
        """`model`, as these parameters fitted it. The weights of `rows` include the classes'."""
        counts = sample_weight if self.frequency_weights else None
        held = np.zeros(model.n_features, bool)
        held[np.flatnonzero(signs)] = True
        held &= model.coefficients == 0
        design = Design.of(X, rows, counts)
        return LinearFit(
            design, self._loss(), self.alpha, model.coefficients, model.thresholds, held
        )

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
