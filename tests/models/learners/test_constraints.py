"""`monotone` on the Python estimators, and the linear learners that it brings."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordsel
from ordsel.learners.constraints import constrained

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)) * [1, 30, 1] + 5, columns=["debt", "income", "age"])
SCORE = X.debt + X.income / 30 - X.age + RNG.normal(size=200)
y = np.digitize(SCORE, SCORE.quantile([0.3, 0.7]))
WEIGHT = RNG.random(200) * 2
# The second is contradicted.
MONOTONE, DIRECTIONS = {"debt": 1, "income": -1}, [1, -1, 0]


def test_a_contradicted_column_drops_out_of_a_logistic_regression():
    plain = LogisticRegression(alpha=10, class_weight="balanced", tol=1e-10, max_iter=1000)
    own = constrained(plain, DIRECTIONS).fit(X, y > 0)
    plain.fit(rest := X.drop(columns="income"), y > 0)
    assert own.predict_proba(X) == pytest.approx(plain.predict_proba(rest), abs=1e-5)


def test_a_logistic_regressions_C_is_still_followed():
    old, new = (
        constrained(LogisticRegression(**strength), DIRECTIONS).fit(X, y > 0).predict_proba(X)
        for strength in ({"C": 0.1}, {"alpha": 10})
    )
    assert old == pytest.approx(new)


def test_ridge_agrees_with_bounded_least_squares():
    own = constrained(Ridge(alpha=20), DIRECTIONS).fit(X.to_numpy(), y, WEIGHT)
    root = np.sqrt(WEIGHT)
    design = np.vstack([X.assign(one=1) * root[:, None], np.sqrt(20) * np.eye(3, 4)])
    bounds = [0, -np.inf, -np.inf, -np.inf], [np.inf, 0, np.inf, np.inf]
    best = lsq_linear(design, np.append(y * root, np.zeros(3)), bounds, "bvls").x
    assert [*own.coef_, own.intercept_] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("monotone", [MONOTONE, {0: 1, 1: -1}, np.int8(DIRECTIONS)])
def test_a_threshold_model_is_the_best_that_keeps_them(monotone):
    model = ordsel.ProportionalOdds(monotone=monotone).fit(X, y, WEIGHT)
    debt, age = ordsel.ProportionalOdds().fit(X[["debt", "age"]], y, WEIGHT).coef_
    assert model.coef_ == pytest.approx([debt, 0, age], abs=1e-5)


@pytest.mark.parametrize(
    ("learner", "form"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), np.asarray),
        (LogisticRegression(), csr_array),
        (DecisionTreeClassifier(), lambda rows: np.where([0, 0, 1] * (rows > 5), np.nan, rows)),
    ],
)
def test_a_decomposition(learner, form):
    model = ordsel.FrankAndHallMonotoneClassifier(learner, monotone=DIRECTIONS)
    before = model.fit(form(X), y).predict_cumulative(form(X))
    for step in [0.3, 0, 0], [0, -20, 0], [1e9, -1e9, 0]:
        assert (model.predict_cumulative(form(X + step)) <= before + 1e-12).all()
    assert (model.predict_cumulative(form(X.assign(debt=9))) < before - 0.1).any()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (ordsel.FrankAndHallClassifier(LogisticRegression()), "MonotoneClassifier"),
        (ordsel.ContinuationRatio(KNeighborsClassifier()), "These can"),
        (ordsel.ContinuationRatio(make_pipeline(PCA(), LogisticRegression())), "These can"),
        (ordsel.ContinuationRatio(LogisticRegression(l1_ratio=1)), "L2 penalty"),
        (ordsel.ContinuationRatio(HistGradientBoostingClassifier(monotonic_cst=[1] * 3)), "both"),
        (ordsel.ThresholdRegression(DecisionTreeClassifier()), "must be a regressor"),
    ],
)
def test_what_cannot_keep_them_says_so(model, words):
    with pytest.raises(ValueError, match=words):
        model.set_params(monotone=MONOTONE).fit(X, y)


@pytest.mark.parametrize("monotone", [{"dept": 1}, {3: 1}, {"debt": 2}, [1, 0], "debt", 1])
@pytest.mark.parametrize("estimator", [ordsel.AllThreshold, ordsel.Auto])
def test_a_faulty_monotone_is_named(estimator, monotone):
    with pytest.raises(ValueError, match=r"^monotone "):
        estimator(monotone=monotone).fit(X, y)


def test_the_label_is_the_median():
    model = ordsel.FrankAndHallMonotoneClassifier(LogisticRegression(), monotone={"debt": 1})
    few = np.digitize(SCORE, SCORE.quantile([0.47, 0.53]))
    labels = model.set_params(class_order=[2, 1, 0]).fit(X, 2 - few).predict(X)
    assert labels.tolist() == (2 - (model.predict_cumulative(X) < 0.5).sum(axis=1)).tolist()
    assert 1 in labels
    assert 1 not in model.predict_proba(X).argmax(axis=1)


def test_auto():
    model = ordsel.Auto(metric="accuracy", time_budget=1, monotone=MONOTONE, n_jobs=1)
    with pytest.warns(UserWarning, match="time budget|against the constraints on 'income'"):
        model.fit(X, y)
    assert (model.search_.family, model.model_.decision) == ("ordinal", "median")
    raised = X.assign(income=X.income + 30)
    assert (model.predict_proba(raised)[:, 0] >= model.predict_proba(X)[:, 0] - 1e-12).all()
