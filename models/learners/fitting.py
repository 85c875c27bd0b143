"""Fit one scikit-learn learner as a cut or a member."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from models.arrays import Array, Indices, Matrix, Vector
from models.frozen import Block, freeze


def fit_learner(learner: Any, X: Any, y: Array, weight: Vector | None = None) -> Any:
    """A fitted clone. A constant stands in if the rows hold one class."""
    if (y == y[0]).all():
        return DummyClassifier().fit(X, y)
    if weight is None:
        return clone(learner).fit(X, y)
    step = f"{learner.steps[-1][0]}__" if isinstance(learner, Pipeline) else ""
    return clone(learner).fit(X, y, **{f"{step}sample_weight": weight})


def fit_frozen(learner: Any, X: Matrix, y: Indices, weight: Vector | None, n_classes: int) -> Block:
    """A fitted, frozen classifier with a column for every class position."""
    fitted = fit_learner(learner, X, y, weight)
    return freeze(fitted, X).widened(np.asarray(fitted.classes_), n_classes)


def weights_of(weight: Vector | None, rows: Array) -> Vector | None:
    return None if weight is None else weight[rows]
