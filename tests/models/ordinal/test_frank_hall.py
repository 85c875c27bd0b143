import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ordsel import (
    FHLabelBinarizer,
    FrankAndHallClassifier,
    FrankAndHallMonotoneClassifier,
    FrankAndHallTreeClassifier,
    QTree,
)
from ordsel.ordinal.qtree import binary_kld

RULES = [FrankAndHallClassifier, FrankAndHallMonotoneClassifier, FrankAndHallTreeClassifier]
X = np.random.default_rng(0).normal(size=(150, 3))
y = np.digitize(X[:, 0] + X[:, 1] / 2, [-1, 0, 1])


class Says(ClassifierMixin, BaseEstimator):
    def __init__(self, L=0.5):
        self.L = L

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.tile([1 - self.L, self.L], (len(X), 1))


def with_cuts(rule, L, **options):
    labels = np.arange(30 * (len(L) + 1)) % (len(L) + 1)
    model = rule(Says(), params_fit=[{"L": value} for value in L], **options)
    return model.fit(X[: len(labels)], labels)


@pytest.mark.parametrize(
    ("rule", "L", "expected"),
    [
        (FrankAndHallClassifier, (0.3, 0.2, 0.6), (0.3, 0.14, 0.48, 0.4)),
        (FrankAndHallMonotoneClassifier, (0.3, 0.2, 0.6), (0.25, 0, 0.35, 0.4)),
        (FrankAndHallMonotoneClassifier, (0.9, 0.1, 0.5), (0.5, 0, 0.2, 0.3)),
    ],
)
def test_worked_examples(rule, L, expected):
    model = with_cuts(rule, L)
    assert model.predict_proba(X[:1])[0] == pytest.approx(expected)
    assert model.predict(X[:1]) == np.argmax(expected)


def test_normalize_rescales_the_scores():
    model = with_cuts(FrankAndHallClassifier, (0.3, 0.2, 0.6), normalize=True)
    assert model.predict_proba(X[:1])[0] == pytest.approx(np.array([0.3, 0.14, 0.48, 0.4]) / 1.32)


def test_tree_worked_example():
    ratings = {0.9: 1, 0.4: 2, 0.2: 0, 0.7: 3}
    model = with_cuts(
        FrankAndHallTreeClassifier, ratings, performance_measure=lambda _, L: ratings[round(L, 6)]
    )
    left = QTree(0, QTree(0), QTree(1, QTree(1), QTree(2)))
    assert model.tree_ == QTree(2, left, QTree(3, QTree(3), QTree(4)))
    assert model.tree_.left.left.is_leaf()
    assert model.predict_proba(X[:1])[0] == pytest.approx((0.18, 0.008, 0.012, 0.56, 0.24))


@pytest.mark.parametrize("measure", ["binary_kld", "l1", "l2"])
def test_the_root_is_the_cut_whose_mean_matches_its_lower_group(measure):
    model = with_cuts(FrankAndHallTreeClassifier, (0.75, 0.3, 0.75), performance_measure=measure)
    assert model.tree_.pos_estimator == 2


def test_tied_ratings_give_the_most_even_split():
    assert QTree.grow([0.1] * 5).pos_estimator == 2


def test_cuts_are_rated_out_of_fold():
    noise = np.random.default_rng(1).integers(4, size=len(X))
    model = FrankAndHallTreeClassifier(DecisionTreeClassifier(random_state=0)).fit(X, noise)
    assert max(model.model_.ratings) > 1e-5


def test_smoothed_divergence():
    p, q = 0.05 / 1.1, 0.55 / 1.1
    expected = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))
    assert binary_kld(0, 0.5, rows=10) == pytest.approx(expected)


@pytest.mark.parametrize("sparse_output", [False, True])
def test_binarizer(sparse_output):
    binarizer = FHLabelBinarizer(sparse_output=sparse_output)
    Y = binarizer.fit_transform([5, 3, 7])
    assert sparse.issparse(Y) == sparse_output
    assert sparse.csr_matrix(Y).toarray().tolist() == [[0, 1, 1], [1, 1, 1], [0, 0, 1]]
    assert binarizer.inverse_transform(Y).tolist() == [5, 3, 7]
    assert FHLabelBinarizer(-1, 2).fit_transform([2, 1]).tolist() == [[-1, 2], [2, 2]]


@pytest.mark.parametrize("rule", RULES)
def test_columns_are_sorted_while_cuts_follow_the_order(rule):
    order = ["none", "low", "unseen", "good", "best"]
    labels = np.array(["none", "low", "good", "best"])[y]
    named = rule(LogisticRegression(), class_order=order).fit(X, labels)
    numbered = rule(LogisticRegression()).fit(X, y)
    assert named.classes_.tolist() == sorted(order)
    assert named.class_order_.tolist() == order
    np.testing.assert_array_equal(named.predict_proba(X)[:, 3::-1], numbered.predict_proba(X))
    assert not named.predict_proba(X)[:, 4].any()


def test_numbers_as_text_and_ordered_categories_order_themselves():
    model = FrankAndHallClassifier(LogisticRegression())
    order = ["1", "2", "9", "10"]
    assert model.fit(X, np.array(order)[y]).class_order_.tolist() == order
    grades = pd.Series(pd.Categorical.from_codes(y, list("dbca"), ordered=True))
    assert model.fit(X, grades).class_order_.tolist() == list("dbca")


@pytest.mark.parametrize("rule", RULES)
def test_sparse_rows_give_the_dense_answer(rule):
    dense = rule(LogisticRegression(tol=1e-8)).fit(X, y).predict_proba(X)
    model = rule(LogisticRegression(tol=1e-8)).fit(sparse.csr_matrix(X), y)
    np.testing.assert_allclose(model.predict_proba(sparse.csc_matrix(X)), dense, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X), dense, atol=1e-6)


def test_the_learner_gets_what_only_it_understands():
    frame = pd.DataFrame({"grade": np.array(list("wxyz"))[y]})
    encoded = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["grade"])), LogisticRegression()
    )
    assert FrankAndHallTreeClassifier(encoded).fit(frame, y).score(frame, y) == 1
    holes = np.where(X > 2, np.nan, X)
    boosted = FrankAndHallMonotoneClassifier(HistGradientBoostingClassifier(max_iter=20))
    assert boosted.fit(X, y).score(holes, y) > 0.8


def test_a_learner_without_probabilities_gives_zero_or_one():
    probabilities = FrankAndHallClassifier(RidgeClassifier()).fit(X, y).predict_proba(X)
    assert set(probabilities.ravel()) == {0, 1}


@pytest.mark.parametrize("rule", RULES)
def test_grid_search_in_a_pipeline(rule):
    pipeline = make_pipeline(StandardScaler(), rule(LogisticRegression(), n_jobs=2))
    name = f"{rule.__name__.lower()}__estimator__alpha"
    assert GridSearchCV(pipeline, {name: [1e6, 1]}, cv=3).fit(X, y).best_params_ == {name: 1}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FrankAndHallClassifier(), "estimator"),
        (FrankAndHallClassifier(Says(), params_fit=[{}]), "1 entries, but there are 3 cuts"),
        (FrankAndHallClassifier(Says(), class_order=[0, 1, 2]), r"\[3\] are not among"),
        (FrankAndHallTreeClassifier(Says(), performance_measure="l3"), "performance_measure"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
