"""What the ordinal estimators share: class order, weights, and sorted output columns."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from ordsel.core.arrays import Array, Indices, Matrix, Vector
from ordsel.core.decision import decide
from ordsel.core.sketch import Sketch
from ordsel.core.splits import Splitter
from ordsel.core.validation import (
    as_matrix,
    checked_weights,
    decision_of,
    dense,
    splitter_of,
)
from ordsel.frozen.freeze import frozen_throughout
from ordsel.frozen.inputs import Inputs
from ordsel.frozen.predictor import Predictor
from ordsel.frozen.prepared import Prepared
from ordsel.learners.reasons import WithReasons
from ordsel.ordinal.classes import ClassWeight, order_of, positions_in, row_weights
from ordsel.reasons.typical import Typical

# Sparse rows are made dense this many cells at a time.
DENSE_CELLS = 1 << 22


class OrdinalClassifier(WithReasons):
    """`classes_` and the columns of `predict_proba` are sorted, as scikit-learn's scorers assume.

    `class_order_` runs from low to high, and so do the outputs of the frozen `model_`.

    Every split inside `fit` keeps each of the `groups` on one side, and tests rows of a later
    `time` than it learns from. Given neither, a row's copies are its group; `groups=False` says
    that the rows are independent.

    `monotone` maps columns, by name or position, to 1 or -1. With 1, raising that column alone
    never raises any cumulative probability.
    """

    model_: Predictor = field(init=False)

    @classmethod
    def build(cls, seed: int, **parameters: Any) -> Self:
        """The estimator for a request's parameters, in which a `learner` is a resolved spec."""
        return cls(**parameters)

    def predict_proba(self, X: Any) -> Matrix:
        """Rows x `classes_`."""
        probabilities = self._output(X, "probabilities")
        return probabilities if self._is_sorted else probabilities.take(self._sorting, axis=1)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row or, with `monotone` constraints, the median."""
        if decision_of(self) == "mode":
            return super().predict(X)
        positions = decide(self._in_class_order(X), "median")
        return np.asarray(self.class_order_[positions])

    def predict_cumulative(self, X: Any) -> Matrix:
        """Rows x `class_order_`: the probability of each class or a lower one."""
        return self._output(X, "cumulative")

    def _in_class_order(self, X: Any) -> Matrix:
        return self._output(X, "probabilities")

    def predictor_for(self, inputs: Inputs) -> Predictor:
        """`model_` as an export serves it: it takes missing values, and needs no Python object."""
        inputs = inputs.seen_in(self._sketch.table)
        inputs.require_numbers()
        return Prepared.of(inputs.fill, frozen_throughout(self.model_))

    def _output(self, X: Any, name: str) -> Matrix:
        if not self._is_ready(X):
            X = self._table(X, reset=False)
            if issparse(X):
                return self._sparse_output(X, name)
            X = as_matrix(X)
        return self.model_.predict(X, (name,))[name]

    def _sparse_output(self, X: Any, name: str) -> Matrix:
        batches = gen_batches(X.shape[0], max(DENSE_CELLS // X.shape[1], 1))
        return np.concatenate([self.model_.predict(dense(X[b]), (name,))[name] for b in batches])

    def _targets(self, y: Any, sample_weight: Any) -> tuple[Indices, Vector | None]:
        """Check the parameters and learn the classes. Returns rows' positions and weights."""
        self._check_parameters()
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        labels = column_or_1d(
            check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        check_classification_targets(labels)
        self.class_order_ = order_of(y if hasattr(y, "dtype") else labels, self.class_order)
        self._sorting = np.argsort(self.class_order_)
        self.classes_ = self.class_order_[self._sorting]
        self._is_sorted = np.array_equal(self.classes_, self.class_order_)
        positions = positions_in(self.class_order_, labels)
        weight = checked_weights(sample_weight, len(labels))
        return positions, row_weights(positions, weight, self._class_weights())

    def _class_weights(self) -> ClassWeight:
        """`class_weight` by position. A label that it leaves out weighs 1."""
        weights, labels = self.class_weight, self.class_order_.tolist()
        if weights is None or (isinstance(weights, str) and weights == "balanced"):
            return None if weights is None else "balanced"
        if not isinstance(weights, Mapping) or not all(0 <= w < np.inf for w in weights.values()):
            raise ValueError('class_weight must be "balanced", or map labels to weights from 0')
        # As in scikit-learn, spare labels are let through: a fold may lack one of the classes.
        if (unknown := set(weights) - set(labels)) and not set(labels) <= set(weights):
            raise ValueError(f"class_weight names {list(unknown)}, but the classes are {labels}")
        return [weights.get(label, 1) for label in labels]

    def _rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> tuple[Any, Splitter]:
        """The rows and their splitter, less the rows that weigh 0."""
        X, given = self._table(X, reset=True), X
        positions, weight = self._targets(y, sample_weight)
        check_consistent_length(X, positions)
        self._sketch = Sketch.of(given, X, y)
        splitter = splitter_of(positions, weight, groups, time)
        if len(kept := splitter.rows) < len(positions):
            X, splitter = _safe_indexing(X, kept), splitter.subset(kept)
        self._typical = Typical.of(X)
        return X, splitter

    def _table(self, X: Any, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class OneScoreClassifier(OrdinalClassifier):
    """Cuts one score into classes, so it does poorly on those that have no order."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
