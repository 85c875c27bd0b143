"""The reasons of an estimator that was fitted in Python, on whatever table it takes."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from ordsel.core.arrays import Matrix
from ordsel.core.validation import check_fitted, feature_names
from ordsel.frozen import Opaque
from ordsel.learners.estimator import Classifier
from ordsel.reasons import Reasons, Reference, find_reasons
from ordsel.reasons.typical import as_numbers, stacked


class WithReasons(Classifier):
    """Its `fit` leaves a frozen `model_`, and the table's `Typical` rows in `_typical`."""

    @property
    def typical_rows_(self) -> Any:
        """What `reasons` compares a row with."""
        check_fitted(self)
        cells, numbers = self._typical
        opaque = any(isinstance(part, Opaque) for part in self.model_.parts())
        return cells if opaque or numbers is None else numbers

    def reasons(self, X: Any) -> Reasons:
        """What each feature adds to each row's expected position in `class_order_` or, if the
        classes have no order, to the probability of the row's label."""
        typical, table = self.typical_rows_, self._table(X, reset=False)
        table = X if hasattr(X, "columns") else table.toarray() if issparse(table) else table
        numbers, as_table = as_numbers(stacked(typical, table))
        return find_reasons(
            lambda rows: self._in_class_order(as_table(rows)),
            numbers[len(typical) :],
            Reference(rows=numbers[: len(typical)], owners=np.arange(numbers.shape[1])),
            feature_names(self),
            ordered=hasattr(self, "class_order_"),
        )

    def _in_class_order(self, X: Any) -> Matrix:
        """The probabilities."""
        return np.asarray(self.predict_proba(X))
