from copy import copy

import numpy as np
import pytest
import sklearn
from sklearn import ensemble, svm, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ordsel import FrankAndHallMonotoneClassifier
from ordsel.core.errors import Refusal
from ordsel.core.training import Outline, Training
from ordsel.frozen import Block, Layer, Opaque, freeze, pool_of
from ordsel.frozen.freeze import FREEZERS
from ordsel.learners.calibrated import Calibrated
from ordsel.learners.catalogue import SINGLE_LEARNERS, default_cut_learner
from ordsel.learners.nonlinear import Mlp
from ordsel.methods.ordinal import SPECS as METHODS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SPECS = [*(learner() for learner in SINGLE_LEARNERS), default_cut_learner()]
CLASSIFIERS = [
    *(spec.resolve(Outline((100, 100), 6)).build(0) for spec in SPECS),
    *(Calibrated(svm.SVC(kernel=kernel, coef0=0.5)) for kernel in ("linear", "poly", "sigmoid")),
    *(MLPClassifier([5, 4], name, max_iter=20) for name in ("tanh", "logistic", "identity")),
    Mlp(solver="annealed", hidden_layer_sizes=[5, 4], max_iter=5).build(0),
    CalibratedClassifierCV(Perceptron(), cv=2),
    CalibratedClassifierCV(LogisticRegression(), cv=2),
    CalibratedClassifierCV(ensemble.RandomForestClassifier(5), cv=2),
    CalibratedClassifierCV(svm.SVC(), ensemble=False),
    KNeighborsClassifier(weights="distance", p=1),
    make_pipeline(StandardScaler(), DecisionTreeClassifier(min_samples_leaf=4)),
]
TREES = [
    DecisionTreeClassifier(random_state=0),
    ensemble.ExtraTreesClassifier(5, random_state=0),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
]


def data(classes):
    X, y = make_classification(400, 6, n_informative=4, n_classes=classes, random_state=0)
    return X[:200], y[:200], X[200:]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("learner", CLASSIFIERS, ids=lambda learner: type(learner).__name__)
def test_matches_its_source_after_storage_in_any_batch(learner, classes):
    X, y, new = data(classes)
    learner = clone(learner).fit(X, y)
    block = Block.load(freeze(learner, X).dump())
    together = block(new)
    np.testing.assert_allclose(together[:, 0], learner.predict_proba(new), atol=1e-9)
    np.testing.assert_array_equal(together[:20], [block(row[None])[0] for row in new[:20]])
    assert np.isfinite(block(new * 1e149)).all()


@pytest.mark.parametrize(
    "learner",
    [
        Ridge(),
        svm.SVR(),
        svm.SVR(kernel="linear", epsilon=1e6),  # with no support vectors
        ensemble.RandomForestRegressor(5),
        ensemble.HistGradientBoostingRegressor(max_iter=5),
    ],
)
def test_regressors_match(learner):
    X, y, new = data(4)
    block = Block.load(freeze(learner.fit(X, y), X).dump())
    np.testing.assert_allclose(block(new).ravel(), learner.predict(new), atol=1e-9)


@pytest.mark.parametrize("learner", TREES)
def test_values_at_and_around_a_threshold_go_the_same_way(learner):
    X, y, new = data(3)
    block = freeze(learner.fit(X, y), X)
    frozen = block.splits["threshold"]
    single = frozen.astype(np.float32)
    edges = [frozen, single, np.nextafter(single, np.inf), np.nextafter(single, -np.inf)]
    edges += [np.nextafter(frozen, np.inf), np.nextafter(frozen, -np.inf)]
    if hasattr(learner, "tree_"):
        edges.append(learner.tree_.threshold[learner.tree_.children_left >= 0])
    for values in edges:
        rows = new[np.arange(10 * len(values)) % len(new)]
        rows[np.arange(len(rows)), np.tile(block.splits["feature"], 10)] = np.tile(values, 10)
        np.testing.assert_allclose(block(rows)[:, 0], learner.predict_proba(rows), atol=1e-9)


def test_a_merged_pool_keeps_its_members_apart_and_in_order():
    X, y, new = data(3)
    stump = DecisionTreeClassifier(min_samples_split=1000)
    kinds = [
        TREES[0],
        stump,
        TREES[1],
        LogisticRegression(),
        LogisticRegression(alpha=100),
        TREES[2],
    ]
    members = [clone(learner).fit(X, y) for learner in kinds]
    pool = pool_of([freeze(member, X) for member in members])
    expected = np.stack([member.predict_proba(new) for member in members], axis=1)
    assert len(pool.blocks) == 3
    np.testing.assert_allclose(pool(new), expected, atol=1e-12)


@pytest.mark.parametrize(
    "source",
    [tree.DecisionTreeClassifier, ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier],
)
def test_trees_that_split_on_categories_are_asked_themselves(source):
    X, _, new = data(2)
    X[:, 0], new[:, 0] = np.arange(len(X)) % 5, np.arange(len(new)) % 6
    learner = source(categorical_features=[0], random_state=0).fit(X, X[:, 0] % 2)
    block = freeze(learner, X)
    assert isinstance(block, Opaque)
    np.testing.assert_array_equal(block(new)[:, 0], learner.predict_proba(new))


def test_a_form_that_disagrees_with_its_source_is_not_used(monkeypatch):
    X, y, new = data(2)
    learner = LogisticRegression().fit(X, y)
    monkeypatch.setitem(FREEZERS, LogisticRegression, lambda *_: Layer.constant(np.ones(2) / 2, 6))
    with pytest.warns(UserWarning, match="differs from its frozen form"):
        block = freeze(learner, X)
    assert isinstance(block, Opaque)
    np.testing.assert_array_equal(block(new)[:, 0], learner.predict_proba(new))


@pytest.mark.parametrize(
    ("kind", "source", "attribute"),
    [
        ("gradient_boosting", ensemble.HistGradientBoostingClassifier, "_predictors"),
        ("knn", KNeighborsClassifier, "_fit_X"),
    ],
)
def test_a_renamed_private_attribute_is_slow_in_python_and_refused_in_a_request(
    monkeypatch, kind, source, attribute
):
    X, y, new = data(2)
    freezer = FREEZERS[source]

    def without_attribute(model, inputs):
        renamed = copy(model)
        delattr(renamed, attribute)
        return freezer(renamed, inputs)

    monkeypatch.setitem(FREEZERS, source, without_attribute)
    cause = f"scikit-learn {sklearn.__version__}, which has no attribute {attribute}"
    learner = source().fit(X, y)
    with pytest.warns(UserWarning, match=cause):
        block = freeze(learner, X)
    np.testing.assert_array_equal(block(new)[:, 0], learner.predict_proba(new))
    with pytest.warns(UserWarning, match=cause), pytest.raises(Refusal, match=cause):
        METHODS["frank_hall"](learner=kind).fit(Training(X, y, 2))


@pytest.mark.parametrize(
    ("field", "value"), [("feature", 6), ("children", 0), ("children", 10**6), ("children", -999)]
)
def test_a_tree_that_points_outside_itself_or_loops_does_not_load(field, value):
    X, y, _ = data(2)
    state = freeze(clone(TREES[0]).fit(X, y), X).dump()
    state["splits"][field][1] = value
    with pytest.raises(ValueError, match="do not fit together"):
        Block.load(state)


def test_the_layout_of_rows_in_memory_does_not_matter():
    X = np.random.default_rng(0).normal(size=(60, 4))
    model = FrankAndHallMonotoneClassifier(DecisionTreeClassifier()).fit(X, X.argmax(axis=1)).model_
    for other in (np.asfortranarray(X), np.hstack([X, X])[:, :4]):
        assert np.array_equal(*(model.predict(rows)["probabilities"] for rows in (X, other)))
