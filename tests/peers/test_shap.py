import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.data import graded
from ordsel import KNORAU, FrankAndHallMonotoneClassifier
from tests.models.reasons.brute_force import as_matrix

# Importing shap calls a function that Matplotlib is about to drop.
pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")]


def exact(worth, model, rows):
    import shap

    found = shap.ExactExplainer(worth, model.typical_rows_)(rows, silent=True)
    return np.column_stack([found.base_values, worth(rows), found.values])


@pytest.mark.parametrize(("features", "error"), [(6, 1e-9), (12, 0.05)])
def test_the_expected_position(features, error):
    X, y = graded(300, features, 3)
    forest = RandomForestClassifier(10, min_samples_leaf=5, random_state=0)
    model = FrankAndHallMonotoneClassifier(forest).fit(X, y)
    expected = exact(lambda rows: model.predict_proba(rows) @ [0.0, 1, 2], model, X[:3])
    found = as_matrix(model.reasons(X[:3]))
    np.testing.assert_allclose(found[:, :2], expected[:, :2], atol=1e-9)
    assert np.linalg.norm(found - expected) < error * np.linalg.norm(expected[:, 2:])


def test_the_probability_of_a_selections_label():
    X, y = graded(300, 5, 3)
    pool = [LogisticRegression(alpha=alpha).fit(X[:100], y[:100]) for alpha in (100, 1, 0.01)]
    model = KNORAU(pool, voting="soft").fit(X[100:], y[100:])
    (label,) = model.predict(X[:1])
    expected = exact(lambda rows: model.predict_proba(rows)[:, label], model, X[:1])
    np.testing.assert_allclose(as_matrix(model.reasons(X[:1])), expected, atol=1e-9)
