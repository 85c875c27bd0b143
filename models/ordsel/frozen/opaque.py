"""A learner with no frozen form, asked through its own methods. It cannot be stored."""

from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import polars as pl

from ordsel.core.arrays import Cube, Matrix
from ordsel.frozen.block import Block, Shape


def ask(learner: Any, X: Any) -> Matrix:
    """A learner's probabilities: 0 or 1 if it has only `predict`. A regressor gives one column."""
    if hasattr(learner, "predict_proba"):
        return np.asarray(learner.predict_proba(X), np.float64)
    predictions = np.asarray(learner.predict(X)).reshape(-1, 1)
    if hasattr(learner, "classes_"):
        predictions = predictions == learner.classes_
    return np.asarray(predictions, np.float64)


def named(learner: Any, X: Any) -> Any:
    """An array as a data frame, for a learner that was fitted on one."""
    if isinstance(X, np.ndarray) and hasattr(learner, "feature_names_in_"):
        try:
            import pandas  # type: ignore[import-untyped]
        except ImportError:
            return pl.DataFrame(X, [*map(str, learner.feature_names_in_)], orient="row")
        return pandas.DataFrame(X, columns=learner.feature_names_in_)
    return X


class Opaque(Block):
    learner: Any
    n_features: int
    reason: str = ""  # why it has no form, if the data is not to blame

    @property
    def shape(self) -> Shape:
        return Shape(self.n_features, 1, len(getattr(self.learner, "classes_", [0])))

    @cached_property
    def cost(self) -> float:
        """Nothing, so that it stays on the caller's thread: it may not be safe on others."""
        return -np.inf

    def __call__(self, X: Matrix) -> Cube:
        return np.ascontiguousarray(ask(self.learner, named(self.learner, X)))[:, None]

    def dump(self) -> NoReturn:
        raise TypeError(f"{type(self.learner).__name__} has no frozen form that matches it")
