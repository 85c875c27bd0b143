"""What the ordinal estimators share: class order, weights, and sorted output columns."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from models.arrays import Array, Indices, Matrix, Vector
from models.ordinal.order import order_of, positions_in
from models.predictor import Predictor
from models.validation import query_matrix


class OrdinalClassifier(ClassifierMixin, BaseEstimator):
    """`classes_` and the columns of `predict_proba` are sorted, as scikit-learn's scorers assume.

    `class_order_` runs from low to high, and so do the outputs of the frozen `model_`.
    """

    class_order: Any
    class_weight: Any
    model_: Predictor

    def predict_proba(self, X: Any) -> Matrix:
        """Rows x `classes_`."""
        return self._output(X, "probabilities").take(self._sorting, axis=1)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _output(self, X: Any, name: str) -> Matrix:
        X = query_matrix(self, X)
        return self.model_.predict(X, (name,))[name]

    def _targets(self, y: Any, sample_weight: Any) -> tuple[Indices, Vector | None]:
        """Learn the classes. Returns each row's class position, and its weight if rows differ."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        labels = column_or_1d(
            check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        check_classification_targets(labels)
        self.class_order_ = order_of(y if hasattr(y, "dtype") else labels, self.class_order)
        self._sorting = np.argsort(self.class_order_)
        self.classes_ = self.class_order_[self._sorting]
        positions = positions_in(self.class_order_, labels)

        weight = None
        if sample_weight is not None:
            weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64)
            if weight.shape != labels.shape or weight.min() < 0 or not weight.any():
                raise ValueError(
                    "sample_weight needs one weight per row: none below zero, not all zero"
                )
        if self.class_weight is not None:
            by_class = compute_sample_weight(self.class_weight, labels)
            weight = by_class if weight is None else by_class * weight
        if len(np.unique(positions if weight is None else positions[weight > 0])) < 2:
            raise ValueError("The rows hold only one class; at least two are needed")
        return positions, weight
