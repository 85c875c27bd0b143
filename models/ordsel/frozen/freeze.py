"""From a fitted learner to its frozen form."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import sklearn
from sklearn import ensemble, linear_model, model_selection, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from ordsel.core.arrays import Indices, Matrix, sample_of
from ordsel.core.cells import has_float32
from ordsel.core.storable import Storable
from ordsel.frozen import forests, layers
from ordsel.frozen.block import Average, Block, Chain
from ordsel.frozen.expansion import from_svm
from ordsel.frozen.inputs import Inputs, Unfrozen, chained, inside
from ordsel.frozen.knn import NeighbourVote, from_knn
from ordsel.frozen.layers import Label
from ordsel.frozen.lightgbm import from_lightgbm
from ordsel.frozen.networks import Layer
from ordsel.frozen.opaque import Opaque, ask, named
from ordsel.frozen.predictor import PredictorBlock
from ordsel.frozen.scalers import logits
from ordsel.frozen.transformers import NO_FORM, steps_of
from ordsel.frozen.xgboost import from_xgboost

Freezer = Callable[[Any, Inputs], Block]

TOLERANCE = 1e-6
SAMPLE_ROWS = 32


def freeze(learner: Any, X: Matrix, table: Any = None) -> Block:
    """The learner as plain arrays, or as `Opaque` if it has no form or its form disagrees.

    The two are compared on rows of `X`, so that a library upgrade cannot silently change answers.
    If the caller's own `table` has float32, that may be what the learner's steps compute in.
    """
    dtype = np.float32 if has_float32(table) else np.float64
    try:
        block = form_of(learner, Inputs.finite(X.shape[1], dtype))
    except Unfrozen:
        return Opaque(learner=learner, n_features=X.shape[1])
    except AttributeError as error:
        # Some forms are read from private attributes, which any release may rename.
        reason = (
            f"{type(learner).__name__} cannot be frozen with scikit-learn {sklearn.__version__}, "
            f"which has no attribute {error.name}. Install a version that Ordsel supports."
        )
        warnings.warn(f"{reason} Until then it runs slowly.", stacklevel=2)
        return Opaque(learner=learner, n_features=X.shape[1], reason=reason)
    if block.shape.features == X.shape[1]:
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


def form_of(learner: Any, inputs: Inputs) -> Block:
    """Ordsel's own learners give their `frozen_form()`, and its estimators their predictor.

    The others are looked up by exact type, since a subclass may predict in its own way.
    """
    if hasattr(type(learner), "frozen_form"):
        return _numeric(type(learner).frozen_form)(learner, inputs)
    if hasattr(type(learner), "predictor_for"):
        return _from_estimator(learner, inputs)
    package = type(learner).__module__.partition(".")[0]
    freezer = FREEZERS.get(type(learner)) or OPTIONAL.get(package)
    if freezer is None:
        raise Unfrozen(NO_FORM)
    return freezer(learner, inputs)


def form_of_part(learner: Any, inputs: Inputs, features: Indices | None) -> Block:
    """A member of an ensemble, which may read a random subspace."""
    if features is None or np.array_equal(features, np.arange(len(inputs))):
        return form_of(learner, inputs)
    return form_of(learner, inputs.take(features)).reading(features, len(inputs))


def frozen_throughout[S: Storable](model: S) -> S:
    """The model with a frozen form in place of each `Opaque`, which reads finite numbers."""

    def frozen(part: Any) -> Any:
        if isinstance(part, Opaque):
            with inside("learner", part.learner):
                return form_of(part.learner, replace(Inputs.finite(part.n_features), raw=True))
        if isinstance(part, list):
            return [*map(frozen, part)]
        if isinstance(part, Storable) and any(isinstance(one, Opaque) for one in part.parts()):
            return part.but(
                **{name: frozen(getattr(part, name)) for name in type(part).model_fields}
            )
        return part

    return cast(S, frozen(model))


def _all(blocks: list[Block | None], build: Callable[[list[Block]], Block]) -> Block | None:
    found = [block for block in blocks if block is not None]
    return build(found) if len(found) == len(blocks) else None


def chain_of(*steps: Block | None) -> Block | None:
    return _all(list(steps), lambda found: Chain(steps=found))


def form_of_scores(model: Any) -> Block | None:
    """A classifier's `decision_function`."""
    if type(model) is svm.SVC:
        return from_svm(model) if model.decision_function_shape == "ovr" else None
    return layers.from_linear_scores(model) if type(model) in _LINEAR else None


def _numeric(freezer: Callable[[Any], Block | None]) -> Freezer:
    """For a learner that takes only finite numbers."""

    def form(model: Any, inputs: Inputs) -> Block:
        if (block := freezer(model)) is None:
            raise Unfrozen("Ordsel has no frozen form for it with these parameters")
        return inputs.for_numbers(block)

    return form


def _from_estimator(model: Any, inputs: Inputs) -> Block:
    inputs.require_raw()
    if not getattr(model, "normalize", True):
        raise Unfrozen("its scores do not sum to 1. Set normalize=True")
    block = PredictorBlock(predictor=model.predictor_for(inputs))
    order = getattr(model, "class_order_", model.classes_).tolist()
    return block.widened(np.array([*map(model.classes_.tolist().index, order)]), len(order))


def _from_labels(model: Any) -> Block | None:
    """A classifier that has no probabilities."""
    if hasattr(model, "predict_proba"):
        raise Unfrozen("its own probabilities have no frozen form. Use CalibratedClassifierCV")
    if (scores := form_of_scores(model)) is None:
        return None
    duels = type(model) is svm.SVC and not model.break_ties
    return Chain(steps=[scores, Label(n_scores=scores.shape.width, duels=duels)])


def _from_sgd(model: Any) -> Block | None:
    if model.loss != "log_loss":
        return _from_labels(model)
    scores = layers.from_linear_scores(model)
    return _sigmoids(scores.weights, scores.bias)


def _sigmoids(weights: Matrix, bias: Any) -> Layer:
    """One sigmoid per class, rescaled to sum to 1."""
    if len(bias) == 1:
        return Layer.classifier(weights, bias)
    return Layer(weights=weights, bias=bias, activation="sigmoid_shares")


def _from_platt(model: Any, inputs: Inputs) -> Block:
    """scikit-learn's sigmoid calibration."""
    if model.method != "sigmoid":
        raise Unfrozen(f'its method is "{model.method}", and only "sigmoid" is known')
    folds = []
    for fold in model.calibrated_classifiers_:
        if len(fold.estimator.classes_) != len(model.classes_):
            raise Unfrozen("one of its folds lacks a class")
        weights = -np.diag([sigmoid.a_ for sigmoid in fold.calibrators])
        bias = -np.array([sigmoid.b_ for sigmoid in fold.calibrators])
        with inside("estimator", fold.estimator):
            folds.append(chained([_calibrated(fold.estimator, inputs), _sigmoids(weights, bias)]))
    return Average.of(folds)


def _calibrated(model: Any, inputs: Inputs) -> Block:
    """What calibration reads: the logits of a classifier's probabilities, or else its scores."""
    if type(model) is FrozenEstimator:
        return _calibrated(model.estimator, inputs)
    if type(model) is Pipeline:
        return _from_pipeline(model, inputs, _calibrated)
    if not hasattr(model, "predict_proba"):
        return _numeric(form_of_scores)(model, inputs)
    if inputs.single or type(model).__module__.startswith("xgboost"):
        raise Unfrozen("calibration magnifies the rounding errors of its float32 probabilities")
    block = form_of(model, inputs)
    return chained([block, logits(block.shape.width)])


def _from_voting(model: Any, inputs: Inputs) -> Block:
    if model.voting != "soft" or len(model.estimators_) != len(model.estimators):
        raise Unfrozen("it votes by labels, or has dropped an estimator")
    parts = []
    for name, part in model.named_estimators_.items():
        with inside(f"estimator {name!r}", part):
            parts.append(form_of(part, inputs))
    return Average.of(parts, model.weights)


def _from_bagging(model: Any, inputs: Inputs) -> Block:
    """A classifier's members know the classes by their positions, and may have missed some."""
    with inside("estimator", model.estimator_):
        pairs = zip(model.estimators_, model.estimators_features_, strict=True)
        parts = [form_of_part(part, inputs, features) for part, features in pairs]
    if hasattr(model, "classes_"):
        classes = (part.classes_.astype(np.int64) for part in model.estimators_)
        parts = [
            one.widened(own, model.n_classes_) for one, own in zip(parts, classes, strict=True)
        ]
    return Average.of(parts)


def _from_adaboost(model: Any, inputs: Inputs) -> Block:
    """The softmax of its members' weighted votes."""
    count, votes = model.n_classes_, []
    with inside("estimator", model.estimator_):
        for part in model.estimators_:
            votes.append(chained([form_of(part, inputs), Label(n_scores=count)]))
    shares = Average.of(votes, model.estimator_weights_[: len(votes)])
    head = Layer.classifier(np.eye(count) * count / (count - 1) ** 2, np.zeros(count))
    return Chain(steps=[shares, head])


def _from_pipeline(model: Any, inputs: Inputs, last_form: Freezer = form_of) -> Block:
    *steps, (name, last) = model.steps
    before = steps_of(steps, inputs)
    with inside(f"step {name!r}", last):
        return chained([before.block, last_form(last, before.outputs)])


def _from_search(model: Any, inputs: Inputs) -> Block:
    with inside("best estimator", model.best_estimator_):
        return form_of(model.best_estimator_, inputs)


_LINEAR = (
    linear_model.Perceptron,
    linear_model.LogisticRegression,
    linear_model.RidgeClassifier,
    linear_model.SGDClassifier,
    svm.LinearSVC,
)
_NUMERIC: dict[type, Callable[[Any], Block | None]] = {
    linear_model.LogisticRegression: layers.from_linear_classifier,
    linear_model.LogisticRegressionCV: layers.from_linear_classifier,
    linear_model.LinearRegression: layers.from_linear_scores,
    linear_model.Ridge: layers.from_linear_scores,
    linear_model.RidgeCV: layers.from_linear_scores,
    linear_model.Lasso: layers.from_linear_scores,
    linear_model.ElasticNet: layers.from_linear_scores,
    linear_model.SGDClassifier: _from_sgd,
    linear_model.Perceptron: _from_labels,
    linear_model.RidgeClassifier: _from_labels,
    LinearDiscriminantAnalysis: layers.from_linear_classifier,
    neural_network.MLPClassifier: layers.from_mlp,
    neural_network.MLPRegressor: layers.from_mlp,
    svm.LinearSVC: _from_labels,
    svm.SVC: _from_labels,
    svm.SVR: from_svm,
    GaussianNB: layers.from_naive_bayes,
    KNeighborsClassifier: from_knn,
}
FREEZERS: dict[type, Freezer] = {
    **{learner: _numeric(freezer) for learner, freezer in _NUMERIC.items()},
    tree.DecisionTreeClassifier: forests.from_forest,
    tree.DecisionTreeRegressor: forests.from_forest,
    tree.ExtraTreeClassifier: forests.from_forest,
    ensemble.RandomForestClassifier: forests.from_forest,
    ensemble.RandomForestRegressor: forests.from_forest,
    ensemble.ExtraTreesClassifier: forests.from_forest,
    ensemble.ExtraTreesRegressor: forests.from_forest,
    ensemble.GradientBoostingClassifier: forests.from_gradient_boosting,
    ensemble.GradientBoostingRegressor: forests.from_gradient_boosting,
    ensemble.HistGradientBoostingClassifier: forests.from_histogram_boosting,
    ensemble.HistGradientBoostingRegressor: forests.from_histogram_boosting,
    ensemble.AdaBoostClassifier: _from_adaboost,
    ensemble.BaggingClassifier: _from_bagging,
    ensemble.BaggingRegressor: _from_bagging,
    ensemble.VotingClassifier: _from_voting,
    DummyClassifier: layers.from_dummy,
    Pipeline: _from_pipeline,
    CalibratedClassifierCV: _from_platt,
    FrozenEstimator: lambda model, inputs: form_of(model.estimator, inputs),
    model_selection.GridSearchCV: _from_search,
    model_selection.RandomizedSearchCV: _from_search,
}
# By the package that defines the class, since Ordsel does not import these.
OPTIONAL: dict[str, Freezer] = {"xgboost": from_xgboost, "lightgbm": from_lightgbm}
