import numpy as np
import pytest
from scipy.special import expit

from ordsel.learners.nonlinear import Mlp


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_falling_rate_settles_nearer_to_the_true_probabilities():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    truth = expit(X[:, 0] - X[:, 1])
    y = random.random(2000) < truth

    def error(solver):
        spec = Mlp(solver=solver, hidden_layer_sizes=[8], learning_rate_init=0.2, max_iter=12)
        fits = (spec.build(seed).fit(X, y) for seed in range(3))
        return np.mean([(one.predict_proba(X)[:, 1] - truth) ** 2 for one in fits])

    assert error("annealed") < error("adam") / 2
