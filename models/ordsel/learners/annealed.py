"""A network that is trained in long steps and then in ever shorter ones."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ordsel.core.arrays import Array, Matrix, Vector
from ordsel.frozen import Block
from ordsel.frozen.layers import from_mlp
from ordsel.learners.estimator import Classifier

# Each stage's share of the epochs, and its learning rate as a share of the first.
STAGES = (0.6, 1), (0.25, 0.25), (0.15, 0.04)


class Annealed(Classifier):
    """`estimator` is an `MLPClassifier`, whose Adam keeps one rate and so never settles.

    It trains in single precision, which is about twice as fast, and predicts in double.
    """

    estimator: Any

    def fit(self, X: Matrix, y: Array, sample_weight: Vector | None = None) -> Self:
        epochs, rate = self.estimator.max_iter, self.estimator.learning_rate_init
        network = clone(self.estimator).set_params(warm_start=True, n_iter_no_change=epochs)
        single = X.astype(np.float32)
        for share, factor in STAGES:
            stage = {"max_iter": max(round(share * epochs), 1), "learning_rate_init": factor * rate}
            network.set_params(**stage).fit(single, y, sample_weight)
        for arrays in network.coefs_, network.intercepts_:
            arrays[:] = [one.astype(np.float64) for one in arrays]
        self.estimator_, self.classes_ = network, network.classes_
        return self

    def predict_proba(self, X: Matrix) -> Matrix:
        return np.asarray(self.estimator_.predict_proba(X))

    def frozen_form(self) -> Block | None:
        return from_mlp(self.estimator_)
