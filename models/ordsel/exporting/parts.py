"""The Ordsel estimator inside whatever a caller exports, and the steps that come before it."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ordsel.auto_estimator import Auto
from ordsel.core.arrays import Array
from ordsel.core.validation import any_table, check_fitted
from ordsel.prevalence_estimator import PrevalenceEstimator


class Parts(NamedTuple):
    """The `whole` is the Ordsel estimator that comes `last`, after any named `steps`."""

    whole: Any
    steps: list[tuple[str, Any]]
    last: Any

    @property
    def first(self) -> Any:
        return self.steps[0][1] if self.steps else self.last

    @property
    def has_model(self) -> bool:
        """`Auto` makes the very model that the service would."""
        return isinstance(self.first, Auto)

    @property
    def order(self) -> Array:
        return np.asarray(getattr(self.last, "class_order_", self.last.classes_))

    def table(self, X: Any) -> Any:
        if self.has_model and hasattr(X, "columns"):  # it finds its columns by name
            return X
        return any_table(self.first, X, reset=False, accept_sparse="csr")


def parts_of(estimator: Any) -> Parts:
    if isinstance(estimator, PrevalenceEstimator):
        check_fitted(estimator)
        return parts_of(estimator.estimator_)
    if isinstance(estimator, FrozenEstimator):
        return parts_of(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return parts_of(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        inner = parts_of(estimator[-1])
        steps = [one for one in estimator.steps[:-1] if one[1] not in (None, "passthrough")]
        return Parts(estimator, [*steps, *inner.steps], inner.last)
    if not hasattr(type(estimator), "predictor_for"):
        raise TypeError(
            f"{type(estimator).__name__} is not an Ordsel estimator. To serve one fitted "
            "classifier, export SingleBest([classifier]).fit(X, y)."
        )
    check_fitted(estimator)
    return Parts(estimator, [], estimator)
