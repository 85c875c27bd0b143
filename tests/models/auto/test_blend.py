import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from ordsel.auto.weights import SHRINKAGE_ROWS, error_products, least_error, worth_serving
from ordsel.core.errors import Refusal
from ordsel.core.splits import Splitter
from ordsel.core.training import Outline
from ordsel.methods.blend import Blend, OrdinalBlend


@pytest.mark.parametrize("kind", [Blend, OrdinalBlend])
def test_a_blend_is_the_weighted_mean(table, kind):
    training = table()
    X, y = training.X, training.y
    of = [{"member": "logistic_regression", "weight": 3}, {"member": "naive_bayes"}]
    model = kind(of=of).resolve(training.outline()).fit(training)
    linear, bayes = (m.fit(X, y).predict_proba(X) for m in (LogisticRegression(), GaussianNB()))
    assert np.allclose(model.predict(X)["probabilities"], 0.75 * linear + 0.25 * bayes, atol=1e-6)


def test_row_limits_apply_to_the_sample():
    outline = Outline((60_000, 0, 1, 39_999), 3)
    Blend(of=[{"member": "gaussian_process", "rows": 5000}]).resolve(outline)
    with pytest.raises(Refusal, match="5,001"):
        Blend(of=[{"member": "gaussian_process", "rows": 5001}]).resolve(outline)


def test_every_run_of_the_order_is_stratified():
    y = np.repeat([0, 1, 3], [700, 299, 1])
    order = Splitter(y).sample_order()
    assert sorted(order) == list(range(1000))
    assert set(y[order[:3]]) == {0, 1, 3}
    assert np.abs((y[order] == 0).reshape(10, -1).sum(axis=1) - 70).max() <= 2


@pytest.mark.parametrize("ordered", [False, True])
def test_weights_minimise_the_penalised_score(ordered):
    rng = np.random.default_rng(0)
    y, weight = rng.integers(3, size=200), rng.random(200)
    truth = np.eye(3)[y]
    said = [s * truth + (1 - s) * rng.dirichlet([0.3] * 3, 200) for s in (0.4, 0.3, 0.25, 0)]

    def loss(shares):
        errors = np.tensordot(shares, said, 1) - truth
        return weight @ ((errors.cumsum(axis=1) if ordered else errors) ** 2).sum(axis=1)

    best = min(map(loss, np.eye(4)))
    expected = minimize(
        lambda shares: loss(shares) / best + SHRINKAGE_ROWS / 200 * shares @ shares,
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
    ).x
    found = least_error(error_products(said, y, weight, ordered), 200)
    assert np.allclose(found, expected, atol=0.02)


@pytest.mark.parametrize(
    ("likeness", "rows", "shares"),
    [(0.99, 500, [1, 0]), (0.5, 500, [0.5, 0.5]), (0.99, 10**6, [0.5, 0.5])],
    ids=["a faint gain", "a large gain", "a faint but sure gain"],
)
def test_a_dear_member_must_earn_its_place(likeness, rows, shares):
    """Two members are equally good, so their mean scores (1 + likeness) / 2 of either."""
    products = np.array([[1, likeness], [likeness, 1]])
    assert worth_serving(products, rows, np.array([1e-6, 1e-4])).tolist() == shares
