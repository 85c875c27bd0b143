import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from ordsel import Auto, PrevalenceEstimator, ProportionalOdds

ORDER = ["low", "medium", "high"]


def table(counts, seed):
    positions = np.repeat(np.arange(3), counts)
    X = np.random.default_rng(seed).normal(1.5 * positions[:, None], size=(len(positions), 2))
    return pd.DataFrame(X, columns=["a", "b"]), np.array(ORDER)[positions]


X, y = table([300, 200, 100], 0)
BATCH = table([100, 200, 700], 1)[0]
SHARES = {"low": 0.1, "medium": 0.2, "high": 0.7}


def recovers(found):
    true = [SHARES[label] for label in found.classes]
    assert found.prevalence == pytest.approx(true, abs=0.06)
    assert ((found.intervals[:, 0] <= true) & (true <= found.intervals[:, 1])).all()
    return found.classes.tolist()


def test_an_ordinal_estimator_lends_its_order():
    estimator = ProportionalOdds(class_order=ORDER, class_weight="balanced")
    fitted = PrevalenceEstimator(estimator).fit(X, y, groups=np.arange(600) // 2)
    assert recovers(fitted.prevalence(BATCH)) == ORDER
    assert fitted.model_.ordered


def test_any_classifier_will_do_fitted_or_not():
    plain = PrevalenceEstimator(GaussianNB()).fit(X.to_numpy().tolist(), y.tolist())
    assert recovers(plain.prevalence(BATCH.to_numpy())) == sorted(ORDER)
    assert not plain.model_.ordered
    frozen = FrozenEstimator(LogisticRegression().fit(*table([20, 20, 20], 2)))
    assert recovers(PrevalenceEstimator(frozen, ORDER).fit(X, y).prevalence(BATCH)) == ORDER


@pytest.mark.filterwarnings("ignore:The time budget")
def test_auto_needs_no_further_fit():
    assert recovers(Auto(ORDER, time_budget=1).fit(X, y).prevalence(BATCH)) == ORDER


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="no predict_proba"):
        PrevalenceEstimator(LinearSVC()).fit(X, y)
    with pytest.raises(ValueError, match="at most 200 classes"):
        PrevalenceEstimator(GaussianNB()).fit(X, np.arange(600) % 201)
    with pytest.raises(NotFittedError):
        PrevalenceEstimator(GaussianNB()).prevalence(X)
    with pytest.raises(ValueError, match="no rows"):
        PrevalenceEstimator(GaussianNB()).fit(X, y).prevalence(X[:0])
