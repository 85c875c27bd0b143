"""Fit one scikit-learn learner as a cut or a member."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from ordsel.core.arrays import Array, Indices, Matrix
from ordsel.core.errors import Refusal
from ordsel.core.splits import Splitter
from ordsel.core.storable import Storable
from ordsel.frozen import Block, Opaque, freeze
from ordsel.learners.estimator import SplittingLearner

_OVERFLOW = "intercepts are not finite", "non-finite parameter weights", "overflow occurred"
_REMEDY = "Leave scale on, drop columns with extreme values, or choose another learner."


def fit_learner(learner: Any, X: Any, splitter: Splitter) -> Any:
    """A fitted clone. A constant stands in if the rows hold one class.

    The splitter has the rows' classes, weights, groups and times.
    """
    y = splitter.y
    if (y == y[0]).all():
        return DummyClassifier().fit(X, y)
    learner = clone(learner)
    for part in _parts(learner):
        _suit(part, X, y)
    _relate(learner, splitter)
    try:
        return learner.fit(X, y, **fit_arguments(learner, splitter))
    except ValueError as error:
        if type(error) is not ValueError or not any(sign in str(error) for sign in _OVERFLOW):
            raise
        raise Refusal(f"The learner overflowed on this data. {_REMEDY}") from error


def fit_rows(learner: Any, X: Any, splitter: Splitter, rows: Indices) -> Any:
    return fit_learner(learner, _safe_indexing(X, rows), splitter.subset(rows))


def fit_arguments(learner: Any, splitter: Splitter) -> dict[str, Any]:
    """What its `fit` is given beside X and y. Ordsel's estimators take groups and times."""
    if isinstance(learner, Pipeline):
        step, last = learner.steps[-1]
        return {f"{step}__{name}": each for name, each in fit_arguments(last, splitter).items()}
    arguments: dict[str, Any] = {}
    if splitter.weight is not None:
        arguments["sample_weight"] = splitter.weight
    if has_fit_parameter(learner, "groups") and has_fit_parameter(learner, "time"):
        arguments["groups"] = False if splitter.groups is None else splitter.groups
        arguments["time"] = splitter.time
    return arguments


def last_step(learner: Any) -> Any:
    return last_step(learner.steps[-1][1]) if isinstance(learner, Pipeline) else learner


def _relate(learner: Any, splitter: Splitter) -> None:
    """Give the rows' groups and times to the parts that will split them."""
    learner = last_step(learner)
    if isinstance(learner, SplittingLearner):
        learner.groups, learner.time = splitter.groups, splitter.time
    elif isinstance(learner, VotingClassifier):
        for part in _parts(learner):
            _relate(part, splitter)


def _parts(learner: Any) -> list[Any]:
    voters = isinstance(learner, VotingClassifier)
    return [part for _, part in learner.estimators] if voters else [learner]


def _suit(learner: Any, X: Any, y: Array) -> None:
    """Folds and late cuts can have few rows, on which some learners crash or give NaN."""
    if isinstance(learner, KNeighborsClassifier):
        learner.n_neighbors = min(learner.n_neighbors, len(y))
    if not isinstance(X, np.ndarray):
        return
    if isinstance(learner, GaussianNB) and _alike(X, X[0]):
        raise Refusal(
            f"naive_bayes needs a column that varies, but the {len(y)} rows that it got are all "
            "alike. Add features, or choose another learner."
        )
    if isinstance(learner, LinearDiscriminantAnalysis):
        _, firsts, classes = np.unique(y, return_index=True, return_inverse=True)
        if _alike(X, X[firsts[classes]]):
            raise Refusal(
                f"lda needs rows that differ within a class, and the {len(y)} that it got do not. "
                "Add rows or features, or choose another learner."
            )


def _alike(X: Array, others: Array) -> bool:
    """Differences below 1e-150 vanish when they are squared."""
    return X.dtype.kind == "f" and np.allclose(X, others, rtol=0, atol=1e-150)


def fit_frozen(learner: Any, X: Matrix, splitter: Splitter, n_classes: int) -> Block:
    """A fitted, frozen classifier with a column for every class position."""
    fitted = fit_learner(learner, X, splitter)
    return freeze(fitted, X).widened(np.asarray(fitted.classes_), n_classes)


def require_frozen[P: Storable](model: P) -> P:
    """The model, unless one of its learners could not be frozen."""
    for part in model.parts():
        if isinstance(part, Opaque):
            unstable = f"{type(part.learner).__name__} gives no stable probabilities on this data."
            raise Refusal(part.reason or f"{unstable} {_REMEDY}")
    return model
