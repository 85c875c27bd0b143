"""From a fitted scikit-learn learner to its frozen form."""

import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import sklearn
from scipy.sparse import issparse
from sklearn import ensemble, linear_model, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ordsel.core.arrays import Matrix, sample_of
from ordsel.frozen import layers, trees
from ordsel.frozen.block import Average, Block, Chain
from ordsel.frozen.expansion import from_svm
from ordsel.frozen.knn import NeighbourVote, from_knn
from ordsel.frozen.layers import Layer
from ordsel.frozen.opaque import Opaque, ask, named

TOLERANCE = 1e-6
SAMPLE_ROWS = 32


def freeze(learner: Any, X: Matrix) -> Block:
    """The learner as plain arrays, or as `Opaque` if it has no form or its form disagrees.

    The two are compared on rows of `X`, so that a library upgrade cannot silently change answers.
    """
    try:
        block = form_of(learner)
    except AttributeError as error:
        # Some forms are read from private attributes, which any release may rename.
        reason = (
            f"{type(learner).__name__} cannot be frozen with scikit-learn {sklearn.__version__}, "
            f"which has no attribute {error.name}. Install a version that Ordsel supports."
        )
        warnings.warn(f"{reason} Until then it runs slowly.", stacklevel=2)
        return Opaque(learner=learner, n_features=X.shape[1], reason=reason)
    if block is not None and block.shape.features == X.shape[1]:
        sample = np.array(sample_of(X, SAMPLE_ROWS), np.float64, order="C")
        if _matches(block, learner, sample):
            return block
        warnings.warn(f"{learner!r} differs from its frozen form, so it runs slowly", stacklevel=2)
    return Opaque(learner=learner, n_features=X.shape[1])


def _matches(block: Block, learner: Any, X: Matrix) -> bool:
    """Neighbours are compared only where they are not tied, alone or inside another learner."""
    for part in block.parts():
        if isinstance(part, NeighbourVote) and part.shape.features == X.shape[1]:
            X = X[part.comparable(X)]
    if not len(X):
        return True
    return np.allclose(block(X)[:, 0], ask(learner, named(learner, X)), TOLERANCE, TOLERANCE)


def form_of(learner: Any) -> Block | None:
    """Ordsel's own learners give their `frozen_form()`.

    The others are looked up by exact type, since a subclass may predict in its own way.
    """
    if hasattr(learner, "frozen_form"):
        return cast(Block | None, learner.frozen_form())
    freezer = FREEZERS.get(type(learner))
    fitted_on_sparse = any(issparse(value) for value in getattr(learner, "__dict__", {}).values())
    return freezer(learner) if freezer and not fitted_on_sparse else None


def _all(blocks: list[Block | None], build: Callable[[list[Block]], Block]) -> Block | None:
    found = [block for block in blocks if block is not None]
    return build(found) if len(found) == len(blocks) else None


def chain_of(*steps: Block | None) -> Block | None:
    return _all(list(steps), lambda found: Chain(steps=found))


def form_of_scores(model: Any) -> Block | None:
    """A classifier's `decision_function`."""
    if type(model) is svm.SVC:
        return from_svm(model) if model.decision_function_shape == "ovr" else None
    online = linear_model.Perceptron, linear_model.SGDClassifier
    linear = *online, linear_model.LogisticRegression, svm.LinearSVC
    return layers.from_linear_scores(model) if type(model) in linear else None


def _from_platt(model: Any) -> Block | None:
    """scikit-learn's sigmoid calibration: one sigmoid per class, rescaled to sum to 1."""
    if model.method != "sigmoid":
        return None
    folds = []
    for fold in model.calibrated_classifiers_:
        if len(fold.estimator.classes_) != len(model.classes_):
            return None
        weights = -np.diag([sigmoid.a_ for sigmoid in fold.calibrators])
        bias = -np.array([sigmoid.b_ for sigmoid in fold.calibrators])
        shares = Layer(weights=weights, bias=bias, activation="sigmoid_shares")
        head = Layer.classifier(weights, bias) if len(bias) == 1 else shares
        folds.append(chain_of(form_of_scores(fold.estimator), head))
    return _all(folds, Average.of)


def _from_voting(model: Any) -> Block | None:
    if model.voting != "soft" or len(model.estimators_) != len(model.estimators):
        return None
    parts = [form_of(part) for part in model.estimators_]
    return _all(parts, lambda found: Average.of(found, model.weights))


FREEZERS: dict[type, Callable[[Any], Block | None]] = {
    tree.DecisionTreeClassifier: trees.from_forest,
    tree.DecisionTreeRegressor: trees.from_forest,
    tree.ExtraTreeClassifier: trees.from_forest,
    ensemble.RandomForestClassifier: trees.from_forest,
    ensemble.RandomForestRegressor: trees.from_forest,
    ensemble.ExtraTreesClassifier: trees.from_forest,
    ensemble.ExtraTreesRegressor: trees.from_forest,
    ensemble.HistGradientBoostingClassifier: trees.from_boosting,
    ensemble.HistGradientBoostingRegressor: trees.from_boosting,
    ensemble.VotingClassifier: _from_voting,
    linear_model.LogisticRegression: layers.from_linear_classifier,
    linear_model.LinearRegression: layers.from_linear_scores,
    linear_model.Ridge: layers.from_linear_scores,
    LinearDiscriminantAnalysis: layers.from_linear_classifier,
    neural_network.MLPClassifier: layers.from_mlp,
    neural_network.MLPRegressor: layers.from_mlp,
    svm.SVR: from_svm,
    GaussianNB: layers.from_naive_bayes,
    KNeighborsClassifier: from_knn,
    DummyClassifier: layers.from_dummy,
    StandardScaler: layers.from_scaler,
    Pipeline: lambda model: chain_of(*(form_of(step) for _, step in model.steps)),
    CalibratedClassifierCV: _from_platt,
}
