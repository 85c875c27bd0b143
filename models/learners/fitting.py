"""Fit one scikit-learn learner as a cut or a member."""

from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from models.arrays import Array, Indices, Matrix, Vector
from models.frozen import Block, Opaque, freeze
from models.plain import Plain
from models.training import Refusal

P = TypeVar("P", bound=Plain)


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


def storable(model: P) -> P:
    """The model, unless one of its learners could not be frozen."""
    for part in model.parts():
        if isinstance(part, Opaque):
            raise Refusal(
                f"{type(part.learner).__name__} gives no stable probabilities on this data. "
                "Leave scale on, drop columns with extreme values, or choose another learner."
            )
    return model


def weights_of(weight: Vector | None, rows: Array) -> Vector | None:
    return None if weight is None else weight[rows]
