"""scikit-learn's checks, on every estimator that `models` exports."""

import warnings

import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import ordsel
from ordsel.auto import search
from ordsel.auto.candidates import candidates
from ordsel.catalogue import METHODS

CLASSES = [name for name in ordsel.__all__ if isinstance(getattr(ordsel, name), type)]
ESTIMATORS = [name for name in CLASSES if issubclass(getattr(ordsel, name), BaseEstimator)]

FOLDS = "Repeating a row moves rows between the folds, while weighting it does not."
BY_FOLDS = {
    "check_sample_weight_equivalence_on_dense_data": FOLDS,
    "check_sample_weight_equivalence_on_sparse_data": FOLDS,
}
EXPECTED_FAILURES = {
    "Auto": {"check_sample_weight_equivalence_on_dense_data": FOLDS},
    "FrankAndHallTreeClassifier": BY_FOLDS,
    "ThresholdRegression": BY_FOLDS,
    "OrdinalSelection": BY_FOLDS,
}


def tiny(name):
    estimator = getattr(ordsel, name)()
    # The check of class weights expects leaves that are too coarse to isolate light rows.
    tree = DecisionTreeClassifier(max_depth=4, min_weight_fraction_leaf=0.01, random_state=0)
    quick = {
        "estimator": Ridge() if name == "ThresholdRegression" else LogisticRegression(),
        "pool_classifiers": [tree, LogisticRegression()] if name == "OrdinalSelection" else [tree],
        # The original rule's scores do not sum to 1, by definition.
        "normalize": True,
    }
    return estimator.set_params(**{key: quick[key] for key in quick if hasattr(estimator, key)})


@pytest.mark.slow
@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator_checks(name, monkeypatch):
    # The checks fit over a hundred times, so a search gets only its first candidate.
    monkeypatch.setattr(search, "candidates", lambda *given: candidates(*given)[:1])
    with warnings.catch_warnings():
        # The checks feed in odd data on purpose, and skip those that need an array library.
        warnings.simplefilter("ignore")
        results = check_estimator(tiny(name), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == EXPECTED_FAILURES.get(name, {}).keys(), failed
    assert any(result["status"] == "passed" for result in results)


def test_every_estimator_behind_a_method_is_exported():
    behind = {method.estimator for method in METHODS.values() if hasattr(method, "estimator")}
    assert behind <= {getattr(ordsel, name) for name in ESTIMATORS}
