import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from ordsel.frozen import Layer, pool_of
from ordsel.frozen.networks import Networks
from ordsel.kernels.networks import BLOCK, exponentiate
from ordsel.selection.static import subset

FORMULAS = {
    "identity": lambda scores: scores,
    "relu": lambda scores: scores.clip(0),
    "tanh": np.tanh,
    "logistic": expit,
    "sigmoid_shares": lambda scores: expit(scores) / expit(scores).sum(axis=1, keepdims=True),
}


def layer(inputs, outputs, seed=0, **fields):
    rng = np.random.default_rng(seed)
    return Layer(
        weights=rng.normal(size=(inputs, outputs)), bias=rng.normal(size=outputs), **fields
    )


def by_formula(X, layers):
    for one in layers:
        X = FORMULAS[one.activation](X @ one.weights + one.bias)
    return softmax(X, axis=1) if layers[-1].link == "softmax" else X


@pytest.mark.parametrize("activation", FORMULAS)
@pytest.mark.parametrize(("inputs", "outputs"), [(5, 1), (5, 7), (5, 8), (5, 21), (99, 3)])
def test_a_layer_is_its_formula_at_every_edge_of_a_tile(inputs, outputs, activation):
    one = layer(inputs, outputs, activation=activation)
    X = np.random.default_rng(1).normal(size=(BLOCK + 7, inputs))
    answer = one(X)
    assert_allclose(answer[:, 0], by_formula(X, [one]), atol=1e-13)
    for rows in 0, 1, 4, 7:
        assert_array_equal(one(X[rows : 2 * rows]), answer[rows : 2 * rows])


def test_networks_have_the_same_bits_in_a_pool_as_alone():
    members = [
        [layer(6, 50, 1, activation="relu"), layer(50, 2, 2, link="softmax")],
        [layer(6, 9, 3, activation="tanh"), layer(9, 3, 4), layer(3, 2, 5, link="softmax")],
        [layer(6, 2, 6, link="softmax")],
    ]
    pool = pool_of([Networks(networks=[member]) for member in members])
    X = np.random.default_rng(1).normal(size=(2 * BLOCK + 1, 6))
    assert len(pool.networks) == 3
    for i, member in enumerate(members):
        assert_allclose(pool(X)[:, i], by_formula(X, member), atol=1e-13)
        assert_array_equal(pool(X)[:, [i]], subset(pool, np.arange(3) == i)(X))


@pytest.mark.parametrize(
    "networks",
    [[], [[]], [[layer(2, 3), layer(4, 2)]], [[layer(2, 3)], [layer(5, 3)]]],
)
def test_layers_that_do_not_fit_together_are_refused(networks):
    with pytest.raises(ValueError, match="do not fit"):
        Networks(networks=networks)


def test_the_exponential_is_good_to_the_last_places():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.uniform(-707, 709, 5000), rng.normal(size=5000), [-707, 709]])
    expected = np.exp(values)
    exponentiate(values)
    assert_allclose(values, expected, rtol=5e-16)
    exponentiate(edges := np.array([0, -800, -1e300, -np.inf, 800, 1e300, np.inf, np.nan]))
    assert_array_equal(edges, [1, 0, 0, 0, np.inf, np.inf, np.inf, np.nan])
