"""Class shares in new batches, from any classifier that gives probabilities."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, column_or_1d, indexable
from sklearn.utils.validation import has_fit_parameter

from ordsel.core.arrays import Matrix
from ordsel.core.parallel import spread
from ordsel.core.splits import Split, Splitter, tested
from ordsel.core.validation import check_fitted, checked_weights, splitter_of, with_copies
from ordsel.evaluation.held_out import HeldOut, validation_folds
from ordsel.evaluation.prevalence.quantifier import Prevalence, Quantifier, check_classes, sampled
from ordsel.ordinal.classes import order_of, positions_in, row_weights


@dataclass(eq=False)
class PrevalenceEstimator:
    """Estimates each class's share of a batch, which counting predicted labels gets wrong.

    `fit` fits a copy of `estimator` as `estimator_`, and five more to see how it answers rows that
    it has not learnt from. For one that is fitted already, pass `FrozenEstimator(estimator)` and
    labelled rows that are new to it.

    `class_order` has the labels from low to high. By default it is that of an ordinal estimator or
    of an ordered categorical y, and other classes have no order.
    """

    estimator: Any
    class_order: Any = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """`groups` and `time` have a value for each row, and say how rows are held out."""
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"{type(self.estimator).__name__} has no predict_proba.")
        X, y = indexable(np.asarray(X) if isinstance(X, list) else X, y)
        self.estimator_ = self._fitted(X, y, sample_weight, groups, time)
        order = self.class_order
        order = getattr(self.estimator_, "class_order_", None) if order is None else order
        ordered = order is not None or bool(getattr(getattr(y, "dtype", None), "ordered", False))
        self.classes_ = order_of(y, order) if ordered else np.asarray(self.estimator_.classes_)
        check_classes(len(self.classes_))
        positions = positions_in(self.classes_, column_or_1d(y))
        weight = row_weights(positions, checked_weights(sample_weight, len(positions)), None)
        splitter = with_copies(splitter_of(positions, weight, groups, time), X, groups)
        folds = validation_folds(splitter)
        answers = spread([partial(self._answer_fold, X, y, splitter, fold) for fold in folds])
        held_out = HeldOut.of(splitter, tested(folds), np.concatenate(answers), "mode", ordered)
        self.model_ = Quantifier.fit(held_out, positions, weight)
        return self

    def prevalence(self, X: Any) -> Prevalence:
        """The shares of `classes_` among the rows, with 95% intervals."""
        check_fitted(self)
        assert self.model_
        if not (rows := np.shape(X)[0]):
            raise ValueError("X has no rows.")
        sample = _safe_indexing(X, sampled(rows, len(self.classes_)))
        return self.model_.estimate(self.classes_, self._answer(self.estimator_, sample), rows)

    def _fitted(self, X: Any, y: Any, weight: Any, groups: Any, time: Any) -> Any:
        given = {} if weight is None else {"sample_weight": weight}
        for name, values in ("groups", groups), ("time", time):
            if values is not None and has_fit_parameter(self.estimator, name):
                given[name] = values
        return clone(self.estimator).fit(X, y, **given)

    def _answer_fold(self, X: Any, y: Any, splitter: Splitter, fold: Split) -> Matrix:
        own = splitter.subset(fold.train)
        if np.ptp(own.y) == 0:  # the other classes lie in the tested groups or period
            return np.eye(len(self.classes_))[own.y[:1]].repeat(len(fold.test), axis=0)
        rows, labels = (_safe_indexing(one, fold.train) for one in (X, y))
        estimator = self._fitted(rows, labels, own.weight, own.groups, own.time)
        return self._answer(estimator, _safe_indexing(X, fold.test))

    def _answer(self, estimator: Any, X: Any) -> Matrix:
        own = estimator.predict_proba(X)
        probabilities = np.zeros((len(own), len(self.classes_)))
        probabilities[:, positions_in(self.classes_, np.asarray(estimator.classes_))] = own
        return probabilities
